"""The checked survey and voter file."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.reader import Inputs, require_unique
from electorate.jobs.inputs.source import Source
from electorate.jobs.swing.answers import Predictor, answers_in, codes_for, survey_predictor, voter_answers
from electorate.jobs.swing.encoding import MOST_LEVELS
from electorate.jobs.swing.leaks import leak_warnings
from electorate.jobs.swing.outcome import STEADY, behaviour
from electorate.jobs.swing.sample import Sample, training_size
from electorate.jobs.swing.settings import Settings
from electorate.kernels.arrays import Floats

MOST_RESPONDENTS = 500_000
MOST_COLUMNS = 2_000
_FEWEST_PER_FOLD = 2
_FEWEST_TO_VALIDATE = 5


@dataclass(frozen=True)
class Voters:
    """A voter file. `who` has each row's file, row and id, and `answers` an array for each predictor."""

    who: pd.DataFrame
    answers: list[NDArray[np.floating]]


@dataclass(frozen=True)
class Survey:
    """The respondents, in an order that does not depend on the file's.

    Attributes:
        who: Each respondent's file, row, id and behaviour.
        indicators: Each outside sign of swing voting, as 1, 0 or NaN.
    """

    who: pd.DataFrame
    sample: Sample
    predictors: list[Predictor]
    indicators: dict[str, Floats]
    voters: Voters | None


def _read(
    source: Source, names: list[str], others: list[Column], settings: Settings, inputs: Inputs
) -> pd.DataFrame:
    columns = [Column(name, "auto", blanks=True) for name in names if all(name != one.name for one in others)]
    frame = inputs.table(source, [*others, *columns])
    for column in columns:
        if frame[column.name].dtype != float and codes_for(settings.missing, column.name):
            frame[column.name] = _without_refusals(frame, column, source, settings)
    return frame


def _without_refusals(frame: pd.DataFrame, column: Column, source: Source, settings: Settings) -> pd.Series:
    """Convert a column again without its `missing` answers, since one "Refused" leaves "2,5" as text too."""
    answered = frame.loc[answers_in(frame, column.name, settings).notna(), [ROW, column.name]]
    if answered.empty:
        return frame[column.name]
    try:
        converted = Inputs().table(Source(path=answered, decimal=source.decimal), [column])
    except InputError as error:
        raise InputError(f"{frame[FILE].iloc[0]}: {str(error).partition(': ')[2]}") from None
    return converted[column.name].set_axis(answered.index[converted[ROW] - 2]).reindex(frame.index)


def _who(frame: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    who = frame[[FILE, ROW]]
    return who.assign(id=frame[settings.id]) if settings.id and settings.id in frame else who


def _swung(kinds: pd.Series) -> Floats:
    return np.where(kinds.isna(), np.nan, kinds != STEADY)


def _require_both_classes(file: str, swung: Floats, settings: Settings) -> None:
    source = settings.outcome or " and ".join(settings.votes or [])
    if not len(swung):
        raise InputError(
            f"{file}: no respondent has a usable answer to {source}. Check the columns and codes."
        )
    for outcome, people in ((1, "swing voters"), (0, "steady voters")):
        members = int((swung == outcome).sum())
        training = training_size(members, settings.training_share)
        if not members:
            raise InputError(
                f"{file}: the outcome has one class: by {source}, none of the {len(swung):,} respondents are "
                f"{people}. Check the columns and codes."
            )
        if training < _FEWEST_PER_FOLD * settings.folds or members - training < _FEWEST_TO_VALIDATE:
            raise InputError(
                f"{file}: too few {people}: {members} of {len(swung):,} respondents, which leaves "
                f"{training} for training and {members - training} for validation. {settings.folds} folds "
                f"need {_FEWEST_PER_FOLD * settings.folds}, and validation needs {_FEWEST_TO_VALIDATE}. "
                "Add respondents, lower `folds` or change `training_share`."
            )


def _require_workable(file: str, answers: Floats, predictors: list[Predictor]) -> None:
    if len(answers) > MOST_RESPONDENTS:
        raise InputError(
            f"{file}: {len(answers):,} respondents is over the limit of {MOST_RESPONDENTS:,}. "
            "Fit a sample, and name the whole table as `voter_file`."
        )
    columns = sum(min(len(predictor.levels or [0]), MOST_LEVELS) for predictor in predictors)
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{file}: the predictors' categories make {columns:,} columns, over the limit of "
            f"{MOST_COLUMNS:,}. Merge categories, or leave predictors out."
        )
    if all(len(np.unique(given)) < 2 for given in answers.T):
        raise InputError(f"{file}: every predictor is the same for every respondent. Choose others.")


def _compact(values: Floats) -> NDArray[np.floating]:
    """Most answers are small whole numbers, which two bytes hold exactly."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float16)
    return narrow if np.array_equal(narrow, values, equal_nan=True) else values


def _voters(
    source: Source, predictors: list[Predictor], sample: Sample, settings: Settings, inputs: Inputs
) -> Voters:
    ids = [Column(settings.id, required=False)] if settings.id else []
    frame = _read(source, settings.predictors, ids, settings, inputs)
    answers = [
        _compact(voter_answers(frame, predictor, surveyed, settings, inputs))
        for predictor, surveyed in zip(predictors, sample.answers.T, strict=True)
    ]
    return Voters(_who(frame, settings), answers)


def load(settings: Settings, inputs: Inputs) -> Survey:
    ids = [Column(settings.id)] if settings.id else []
    weights = [Column(settings.weight, "number", blanks=True, minimum=0)] if settings.weight else []
    frame = _read(settings.survey, settings.answer_columns(), [*ids, *weights], settings, inputs)
    file = frame[FILE].iloc[0]
    if settings.id:
        require_unique(frame, [settings.id])

    kinds = behaviour(frame, settings.votes or str(settings.outcome), settings)
    unknown = "no two-party vote in the first or last wave" if settings.votes else "no outcome"
    who = inputs.exclude(_who(frame, settings), kinds.isna(), unknown)
    weight = frame[settings.weight] if settings.weight else pd.Series(1.0, frame.index)
    who = inputs.exclude(who, ~(weight[who.index] > 0), "no survey weight")
    frame, who = frame.loc[who.index], who.assign(behaviour=kinds[who.index])
    swung = _swung(who["behaviour"])
    _require_both_classes(file, swung, settings)

    read = [survey_predictor(frame, name, settings, inputs) for name in settings.predictors]
    predictors = [predictor for predictor, _ in read]
    answers = np.column_stack([values for _, values in read])
    _require_workable(file, answers, predictors)
    indicators = {
        name: _swung(behaviour(frame, columns, settings)) for name, columns in settings.indicators.items()
    }

    weight = weight[who.index]
    keys = [*indicators.values(), pd.factorize(who["behaviour"], sort=True)[0], weight, *answers.T]
    order = np.argsort(who["id"].to_numpy()) if settings.id else np.lexsort(keys)
    categorical = np.array([predictor.levels is not None for predictor in predictors])
    sample = Sample(answers[order], categorical, swung[order], weight.to_numpy(float)[order])
    for warning in leak_warnings(sample, settings):
        inputs.warn(warning)
    return Survey(
        who.iloc[order].reset_index(drop=True),
        sample,
        predictors,
        {name: values[order] for name, values in indicators.items()},
        _voters(settings.voter_file, predictors, sample, settings, inputs) if settings.voter_file else None,
    )
