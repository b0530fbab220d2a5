"""A survey's columns as numbers and categories, and a voter file's in the same terms."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.cells import Mask
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.problems import about, reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import People, Source
from electorate.jobs.swing.encoding import FEWEST_PER_LEVEL, MOST_LEVELS
from electorate.jobs.swing.settings import Codes, Settings
from electorate.kernels.arrays import Floats

# With more distinct numbers than this, a column is a quantity and not a list of choices.
MOST_CHOICES = 12
# 77, 888, 98, 9997 and their like.
_LONG_CODES = [
    code
    for digits in range(2, 10)
    for code in (*(int(digit * digits) for digit in "5678"), *range(10**digits - 5, 10**digits))
]
_CODES = [*_LONG_CODES, *np.negative(_LONG_CODES), *range(-9, 0)]
_SHORT_CODES = (7, 8, 9)
# A count trails off with gaps, whereas a scale's last point is in use.
_LEAST_AT_LAST_POINT = 0.01
Answer = str | float
_YES_AND_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


@dataclass(frozen=True)
class Scale:
    """`points` says whether it is a few whole numbers in a row, such as 1 to 7."""

    least: float
    most: float
    points: bool

    @classmethod
    def learn(cls, answers: Floats) -> Scale:
        given = answers[~np.isnan(answers)]
        distinct = np.unique(given)
        real = distinct[~np.isin(distinct, _CODES)]
        if len(real) < 2:
            return cls(distinct.min(initial=np.inf), distinct.max(initial=-np.inf), points=False)
        # The ANES gives -9 to -1 to any item, age included. On a scale such as -3 to 3, they are answers.
        below = int(np.cumprod(np.isin(-np.arange(1, 10), distinct)).sum())
        if below - 1 <= real[-1] <= 2 * below if real[0] == 0 else real[0] == 1 and real[-1] == below:
            real = np.union1d(real, np.arange(-below, 1))
        count = int(np.cumprod(real == real[0] + np.arange(len(real))).sum())
        short = cls(real[0], real[count - 1], points=True)
        rest = real[count:]
        if (
            2 <= count <= MOST_CHOICES
            and len(rest) <= len(_SHORT_CODES)
            and short.excludes(rest).all()
            and (not len(rest) or np.mean(given == short.most) >= _LEAST_AT_LAST_POINT)
        ):
            return short
        return cls(real[0], real[-1], points=False)

    def _beyond(self, values: Floats, spans: float) -> Mask:
        slack = spans * max(self.most - self.least, 0)
        return (values < self.least - slack) | (values > self.most + slack)

    def excludes(self, values: Floats) -> Mask:
        """Which values cannot be real answers."""
        off = self._beyond(values, 0)
        outside = values[off]
        code = np.isin(outside, _CODES)
        if self.points:
            off[off] = code | np.isin(outside, _SHORT_CODES) | self._beyond(outside, 4)
        else:
            off[off] = code & (self._beyond(outside, 1) | ((outside < 0) & (self.least >= 0)))
        return off

    def exceeded_by(self, values: Floats) -> Mask:
        """Which values lie further out than a larger sample of the same people would reach."""
        return self._beyond(values, 0 if self.points else 0.1)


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


def identifiers(frame: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """All that results may say of a person."""
    people = frame[[FILE, ROW]]
    return people.assign(id=frame[settings.id]) if settings.id and settings.id in frame else people


def with_numbers(
    frame: pd.DataFrame, columns: Iterable[Column], source: Source, settings: Settings
) -> pd.DataFrame:
    """Convert columns again without their `missing` answers, since one "Refused" leaves "2,5" as text too."""
    for column in columns:
        name = column.name
        if column.kind != "auto" or frame[name].dtype == float:
            continue
        answered = frame.loc[answers_in(frame, name, settings).notna(), [ROW, name]]
        if answered.empty:
            continue
        try:
            converted = Inputs().table(People(path=answered, decimal=source.decimal), [column])
        except InputError as error:
            raise InputError(f"{frame[FILE].iloc[0]}: {str(error).partition(': ')[2]}") from None
        frame[name] = converted[name].set_axis(answered.index[converted[ROW] - 2])
    return frame


def numbers(frame: pd.DataFrame, name: str, given: pd.Series, remedy: str) -> Floats:
    if given.dtype != float and (texts := [value for value in given.unique() if isinstance(value, str)]):
        reject(frame[given.isin(texts)], f"{name} is text, where others give a number. {remedy}")
    return given.to_numpy(float)


def require_on_scale(
    frame: pd.DataFrame, name: str, values: Floats, scale: Scale, settings: Settings
) -> None:
    if name not in settings.verified and (off := scale.excludes(values)).any():
        reject(
            frame[off],
            f"{name} is off the scale of the survey's other answers. If it is a code for no answer, list it "
            f'under `missing`. If it is a real answer, set verified = ["{name}"].',
        )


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
    frame: pd.DataFrame, name: str, settings: Settings, audit: Audit
) -> tuple[Predictor, Floats]:
    given = answers_in(frame, name, settings)
    distinct = given.dropna().unique().tolist()
    texts = [value for value in distinct if isinstance(value, str)]
    numeric = len(distinct) - len(texts)
    if len(distinct) + given.hasnans < 2:
        audit.warn(f"The predictor {name} is the same for every respondent, so it predicts nothing.")
    stray_text = numeric > MOST_CHOICES or (numeric > 2 and given.isin(texts).sum() < FEWEST_PER_LEVEL)
    if name not in settings.categorical and (not texts or stray_text):
        values = numbers(frame, name, given, "List that under `missing`, or the column under `categorical`.")
        require_on_scale(frame, name, values, Scale.learn(values), settings)
        return Predictor(name, None), values
    if name not in settings.categorical and numeric > 2:
        problem = (
            f"{name} is text where others give a number, so it is read as categories. "
            "To read it as a number, list the text under `missing`."
        )
        audit.warn(about(frame[given.isin(texts)], problem))
    if len(distinct) > MOST_LEVELS:
        audit.warn(
            f"The predictor {name} has {len(distinct):,} categories, and at most the {MOST_LEVELS} commonest "
            "are told apart. Leave it out if it is an id, a date or free text."
        )
    predictor = Predictor(name, sorted(distinct, key=str))
    return predictor, predictor.encode(given)
