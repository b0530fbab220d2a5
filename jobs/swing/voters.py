"""A voter file, checked and encoded a batch at a time, so that its length costs no memory."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from electorate.cluster.errors import InputError
from electorate.cluster.store.tables import LongTable
from electorate.jobs.inputs.cells import Mask, matching
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.problems import at_row, reject_all
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source
from electorate.jobs.inputs.stray_rows import TOTAL_LABEL, TOTAL_ROW
from electorate.jobs.swing.answers import (
    Predictor,
    Scale,
    answers_in,
    identifiers,
    numbers,
    require_on_scale,
    with_numbers,
)
from electorate.jobs.swing.settings import Settings
from electorate.kernels.arrays import Floats

# The scheduler holds all the answers that have been sent, so they go in waves of this many.
WAVE_ANSWERS = 4_000_000
_MOST_UNSEEN = 0.01
_MOST_EXTRA_GAPS = 0.25


class _Coding:
    """Puts one column on the survey's scale, and keeps count of how well it fits there."""

    def __init__(self, predictor: Predictor, surveyed: Floats, settings: Settings) -> None:
        self._predictor, self._settings = predictor, settings
        self._scale, self._survey_gaps = Scale.learn(surveyed), np.isnan(surveyed).mean()
        self._rows = self._gaps = self._unseen = 0
        self._first_unseen = ("", 0)
        # A batch of a category that happens to look like numbers must still be read as the survey was.
        worded = any(isinstance(level, str) for level in predictor.levels or ())
        self.column = Column(predictor.name, "text" if worded else "auto", blanks=True)

    def says_total(self, frame: pd.DataFrame) -> Mask:
        given = frame[self.column.name]
        if given.dtype == float:
            return np.zeros(len(given), bool)
        levels = self._predictor.levels or ()
        texts = pa.array(
            [text for text in given.dropna().unique() if text.casefold() not in levels], pa.string()
        )
        return given.isin(texts.filter(matching(texts, TOTAL_LABEL)).to_pylist()).to_numpy()

    def values(self, frame: pd.DataFrame) -> Floats:
        name = self.column.name
        given = answers_in(frame, name, self._settings)
        if self._predictor.levels is not None:
            return self._predictor.encode(given)
        values = numbers(frame, name, given, "Code it as the survey does, or list it under `missing`.")
        require_on_scale(frame, name, values, self._scale, self._settings)
        return values

    def usable(self, values: Floats) -> Mask:
        """Which values the ensemble can learn anything from."""
        levels = self._predictor.levels
        return values < (np.inf if levels is None else len(levels))

    def count(self, frame: pd.DataFrame, values: Floats, scored: Mask) -> None:
        levels = self._predictor.levels
        unseen = self._scale.exceeded_by(values) if levels is None else values == len(levels)
        if unseen.any() and not self._unseen:
            self._first_unseen = frame[FILE].iloc[0], frame[ROW].iloc[unseen.argmax()]
        self._rows += int(scored.sum())
        self._gaps += int(np.isnan(values[scored]).sum())
        self._unseen += int(unseen.sum())

    def problems(self, file: str) -> Iterator[str]:
        name = self.column.name
        remedy = f'If it is right as it is, set verified = ["{name}"].'
        if name in self._settings.verified:
            return
        if self._unseen > _MOST_UNSEEN * self._rows:
            problem = f"{name} is unlike any answer in the survey. Code it alike, or list it under `missing`."
            yield at_row(*self._first_unseen, f"{problem} {remedy}", self._unseen)
        if self._gaps > (self._survey_gaps + _MOST_EXTRA_GAPS) * self._rows:
            yield (
                f"{file}: {name} is missing far more often than in the survey ({self._gaps / self._rows:.0%} "
                f"of rows), so the validation would not hold. Drop it from `predictors`. {remedy}"
            )


def _in_waves(frames: Iterable[pd.DataFrame]) -> LongTable:
    table, wave = LongTable(), []
    for frame in frames:
        wave.append(frame)
        if sum(part.size for part in wave) >= WAVE_ANSWERS:
            table.append(pd.concat(wave))
            wave.clear()
    if wave:
        table.append(pd.concat(wave))
    return table


def answer_columns(count: int) -> list[str]:
    """By position, since a predictor may be called "id"."""
    return [f"answer {at}" for at in range(count)]


def read_voters(
    source: Source, predictors: list[Predictor], surveyed: Floats, settings: Settings, inputs: Inputs
) -> LongTable:
    """The file, row, id and `answer_columns` of each person who can be scored."""
    codings = [_Coding(one, given, settings) for one, given in zip(predictors, surveyed.T, strict=True)]
    columns = [coding.column for coding in codings if coding.column.name != settings.id]
    ids = [Column(settings.id, required=False)] if settings.id else []
    file = ""

    def encoded(frame: pd.DataFrame) -> pd.DataFrame:
        nonlocal file
        file = file or frame[FILE].iloc[0]
        if "sums" not in source.accept:
            totals = np.logical_or.reduce([coding.says_total(frame) for coding in codings])
            frame = frame.loc[inputs.audit.exclude(frame[[FILE, ROW]], totals, TOTAL_ROW).index]
        frame = with_numbers(frame, columns, source, settings)
        answers = [coding.values(frame) for coding in codings]
        scored = np.logical_or.reduce(
            [one.usable(given) for one, given in zip(codings, answers, strict=True)]
        )
        for coding, given in zip(codings, answers, strict=True):
            coding.count(frame, given, scored)
        people = inputs.audit.exclude(identifiers(frame, settings), ~scored, "no answers to score")
        named = zip(answer_columns(len(answers)), answers, strict=True)
        return pd.concat(
            [people, pd.DataFrame({name: given[scored] for name, given in named}, people.index)], axis=1
        )

    batches = map(encoded, inputs.batches(source, [*ids, *columns]))
    voters = _in_waves(batch for batch in batches if len(batch))
    reject_all(problem for coding in codings for problem in coding.problems(file))
    if not len(voters):
        raise InputError(f"{file}: no row has an answer to any predictor. Check `columns` and `missing`.")
    return voters
