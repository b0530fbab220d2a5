"""A survey's columns as numbers and categories, and a voter file's in the same terms."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.reader import Inputs, reject
from electorate.jobs.swing.encoding import FEWEST_PER_LEVEL, MOST_LEVELS
from electorate.jobs.swing.settings import Codes, Settings
from electorate.kernels.arrays import Floats

Answer = str | float

_YES_AND_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
# With more distinct numbers than this, a column is a quantity and not a list of choices.
_MOST_CHOICES = 12
_USUAL_MISSING_CODES = (-999, -99, -98, *range(-9, 0), 97, 98, 99, 997, 998, 999, 9998, 9999)


def answer(written: Answer) -> Answer:
    """One spelling for each answer, so that files and plans agree: 1, "1.0" and "Yes" are all 1."""
    try:
        return float(written) + 0.0 if math.isfinite(float(written)) else str(written)
    except ValueError:
        text = str(written).strip().casefold().replace("’", "'")
        return _YES_AND_NO.get(text, text)


def codes_for(codes: Codes, column: str) -> list[Answer]:
    return [answer(code) for code in (codes.get(column, []) if isinstance(codes, dict) else codes)]


def answers_in(frame: pd.DataFrame, column: str, settings: Settings) -> pd.Series:
    """A column's answers, with NaN for an empty cell or a `missing` code."""
    given, missing = frame[column], codes_for(settings.missing, column)
    if given.dtype == float:
        return given.mask(given.isin([code for code in missing if isinstance(code, float)]))
    positions, written = pd.factorize(given)
    distinct = pd.Series([*map(answer, written.tolist()), np.nan], dtype=object)
    return pd.Series(distinct.mask(distinct.isin(missing)).to_numpy()[positions], frame.index, dtype=object)


def listed(answers: Iterable[Answer], most: int = 8) -> str:
    ordered = sorted(answers, key=str)
    shown = [f'"{given}"' if isinstance(given, str) else f"{given:g}" for given in ordered[:most]]
    return ", ".join(shown) + (", ..." if len(ordered) > most else "")


def _numbers(frame: pd.DataFrame, name: str, given: pd.Series, remedy: str) -> Floats:
    texts = [value for value in given.unique() if isinstance(value, str)]
    if texts:
        rows = frame[given.isin(texts)]
        reject(rows, f'{name} is "{rows[name].iloc[0]}", where others give a number. {remedy}')
    return given.to_numpy(float)


@dataclass(frozen=True)
class Predictor:
    """`levels` lists a category's answers, and is None for a number."""

    name: str
    levels: list[Answer] | None

    def encode(self, given: pd.Series) -> Floats:
        """Each answer's place among the levels. One that the survey never saw comes after them all."""
        assert self.levels is not None
        places = pd.Index(self.levels, dtype=object).get_indexer(pd.Index(given, dtype=object))
        return np.where(given.isna(), np.nan, np.where(places < 0, len(self.levels), places))


def survey_predictor(
    frame: pd.DataFrame, name: str, settings: Settings, inputs: Inputs
) -> tuple[Predictor, Floats]:
    given = answers_in(frame, name, settings)
    distinct = given.dropna().unique().tolist()
    texts = [value for value in distinct if isinstance(value, str)]
    numbers = len(distinct) - len(texts)
    if len(distinct) + given.hasnans < 2:
        inputs.warn(f"The predictor {name} is the same for every respondent, so it predicts nothing.")
    stray_text = numbers > _MOST_CHOICES or (numbers > 2 and given.isin(texts).sum() < FEWEST_PER_LEVEL)
    if name not in settings.categorical and (not texts or stray_text):
        values = _numbers(frame, name, given, "List that under `missing`, or the column under `categorical`.")
        _warn_of_missing_codes(name, np.array(distinct), inputs)
        return Predictor(name, None), values
    if name not in settings.categorical and numbers > 2:
        inputs.warn(
            f"The predictor {name} mixes numbers with {listed(texts)}, so it is read as categories. "
            "To read it as a number, list the text under `missing`."
        )
    if len(distinct) > MOST_LEVELS:
        inputs.warn(
            f"The predictor {name} has {len(distinct):,} categories, and at most the {MOST_LEVELS} commonest "
            "are told apart. Leave it out if it is an id, a date or free text."
        )
    predictor = Predictor(name, sorted(distinct, key=str))
    return predictor, predictor.encode(given)


def _warn_of_missing_codes(name: str, distinct: Floats, inputs: Inputs) -> None:
    usual = np.isin(distinct, _USUAL_MISSING_CODES)
    scale = distinct[~usual]
    if len(scale) > 1:
        far = np.abs(distinct - (scale.min() + scale.max()) / 2) > 1.5 * np.ptp(scale)
        # The ANES gives -9 to -1 to any item, age included. On a scale such as -3 to 3, they are answers.
        bipolar = scale.min() < 0 or -distinct.min() <= scale.max() <= -2 * distinct.min()
        negative = (distinct < 0) & (not bipolar)
        if len(codes := distinct[usual & (far | negative)]):
            inputs.warn(
                f"The predictor {name} runs from {scale.min():g} to {scale.max():g}, but also has "
                f"{listed(codes)}. If that means no answer, list it under `missing`."
            )


def voter_answers(
    frame: pd.DataFrame, predictor: Predictor, surveyed: Floats, settings: Settings, inputs: Inputs
) -> Floats:
    """A voter file's column on the scale of the survey's, which is `surveyed`."""
    name = predictor.name
    given = answers_in(frame, name, settings)
    if predictor.levels is None:
        values = _numbers(frame, name, given, "Code it as the survey does, or list it under `missing`.")
    else:
        values = predictor.encode(given)
    known = surveyed[~np.isnan(surveyed)]
    strange = (values < known.min(initial=np.inf)) | (values > known.max(initial=-np.inf))
    examples = listed(given[strange].unique()[:100], 4)
    if len(known) and strange.sum() > given.count() / 2:
        reject(
            frame[strange],
            f"most values of {name} are unlike any in the survey: {examples}. Code it as the survey does.",
        )
    if strange.mean() > 0.01:
        inputs.warn(
            f"{frame[FILE].iloc[0]}: {strange.mean():.0%} of the values of {name} are unlike any in the "
            f"survey: {examples}. Check that both files code it alike."
        )
    if given.isna().mean() > np.isnan(surveyed).mean() + 0.25:
        inputs.warn(
            f"{frame[FILE].iloc[0]}: {name} is missing far more often than in the survey "
            f"({given.isna().mean():.0%} of rows), so the validation figures overstate these scores."
        )
    return values
