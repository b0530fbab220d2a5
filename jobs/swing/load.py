"""The checked survey and voter file."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.cluster.store.tables import LongTable
from electorate.jobs.inputs.columns import FILE, Column
from electorate.jobs.inputs.problems import library_texts_withheld, reject, reject_all
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.swing.answers import Predictor, identifiers, survey_predictor, with_numbers
from electorate.jobs.swing.encoding import MOST_LEVELS
from electorate.jobs.swing.leaks import leaks
from electorate.jobs.swing.outcome import STEADY, behaviour
from electorate.jobs.swing.sample import Sample, training_size
from electorate.jobs.swing.settings import Settings
from electorate.jobs.swing.voters import read_voters
from electorate.kernels.arrays import Floats

MOST_RESPONDENTS = 500_000
MOST_COLUMNS = 2_000
_FEWEST_PER_FOLD = 2
_FEWEST_TO_VALIDATE = 5


@dataclass(frozen=True)
class Survey:
    """The respondents, in an order that does not depend on the file's.

    Attributes:
        people: Each respondent's file, row, id and behaviour.
        indicators: Each outside sign of swing voting, as 1, 0 or NaN.
        voters: The voter file, as `read_voters` gives it.
    """

    people: pd.DataFrame
    sample: Sample
    predictors: list[Predictor]
    indicators: dict[str, Floats]
    voters: LongTable | None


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


def _read(settings: Settings, inputs: Inputs) -> pd.DataFrame:
    ids = [Column(settings.id)] if settings.id else []
    weights = [Column(settings.weight, "number", blanks=True, minimum=0)] if settings.weight else []
    names = [name for name in settings.answer_columns() if name not in (settings.id, settings.weight)]
    columns = [Column(name, "auto", blanks=True) for name in names]
    frame = inputs.table(settings.survey, [*ids, *weights, *columns])
    if settings.id and (repeated := frame.duplicated(settings.id)).any():
        reject(frame[repeated], f"this {settings.id} is in an earlier row too. Give each respondent one row.")
    return with_numbers(frame, columns, settings.survey, settings)


@library_texts_withheld()
def load(settings: Settings, inputs: Inputs) -> Survey:
    frame = _read(settings, inputs)
    file = frame[FILE].iloc[0]
    kinds = behaviour(frame, settings.votes or str(settings.outcome), settings)
    unknown = "no two-party vote in the first or last wave" if settings.votes else "no outcome"
    people = inputs.audit.exclude(identifiers(frame, settings), kinds.isna(), unknown)
    weight = frame[settings.weight] if settings.weight else pd.Series(1.0, frame.index)
    people = inputs.audit.exclude(people, ~(weight[people.index] > 0), "no survey weight")
    frame, people = frame.loc[people.index], people.assign(behaviour=kinds[people.index])
    swung = _swung(people["behaviour"])
    _require_both_classes(file, swung, settings)

    read = [survey_predictor(frame, name, settings, inputs.audit) for name in settings.predictors]
    predictors = [predictor for predictor, _ in read]
    answers = np.column_stack([values for _, values in read])
    _require_workable(file, answers, predictors)
    indicators = {
        name: _swung(behaviour(frame, columns, settings)) for name, columns in settings.indicators.items()
    }

    weight = weight[people.index]
    keys = [*indicators.values(), pd.factorize(people["behaviour"], sort=True)[0], weight, *answers.T]
    order = np.argsort(people["id"].to_numpy()) if settings.id else np.lexsort(keys)
    categorical = np.array([predictor.levels is not None for predictor in predictors])
    sample = Sample(answers[order], categorical, swung[order], weight.to_numpy(float)[order])
    reject_all(f"{file}: {leak}" for leak in leaks(sample, settings))
    source = settings.voter_file
    return Survey(
        people.iloc[order].reset_index(drop=True),
        sample,
        predictors,
        {name: values[order] for name, values in indicators.items()},
        read_voters(source, predictors, answers, settings, inputs) if source else None,
    )
