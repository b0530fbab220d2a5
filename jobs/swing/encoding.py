"""Answers to the complete, centred columns that learners need."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from electorate.jobs.swing.sample import Sample
from electorate.kernels.arrays import Floats, Integers

MOST_LEVELS = 60
# A rarer level, or a rarer lack of an answer, gets no column of its own.
FEWEST_PER_LEVEL = 5
# Two levels then lie 2 apart, as do the two values of an evenly split, standardised item.
_DUMMY = np.sqrt(2)
# From (rows, columns) to the probabilities at each value of a learner's staged hyperparameter.
Predict = Callable[[Floats], list[Floats]]


class _Column(NamedTuple):
    """With `fill` for no answer: whether the answer is `level`, or without one, the answer within bounds."""

    fill: float
    scale: float = _DUMMY
    level: float = np.nan
    low: float = 0
    high: float = 0


def _number(answers: Floats) -> list[_Column]:
    """A number in units of its spread, with the median and a flag where it is missing."""
    given = np.sort(answers[~np.isnan(answers)])
    flag = [_Column(np.inf, level=np.inf)] if len(answers) - len(given) >= FEWEST_PER_LEVEL else []
    given = given if len(given) else np.zeros(1)
    low, median, high = given[0], (given[len(given) // 2] + given[(len(given) - 1) // 2]) / 2, given[-1]
    # Standardising a rare yes would put it far from everyone else.
    spread = given.std() if ((low < given) & (given < high)).any() else (high - low) / 2
    return [_Column(median, 1 / (spread or 1), low=low, high=high), *flag]


def _category(answers: Floats) -> list[_Column]:
    """A dummy for each common level. No answer is level -1."""
    levels, counts = np.unique(np.nan_to_num(answers, nan=-1), return_counts=True)
    kept = np.clip((counts >= FEWEST_PER_LEVEL).sum(), 1, MOST_LEVELS)
    return [_Column(-1, level=level) for level in np.sort(levels[np.argsort(-counts, kind="stable")[:kept]])]


class Encoder:
    """Learns from one sample alone, so each fold has its own.

    Attributes:
        owner: For each column, the predictor that it comes from.
    """

    def __init__(self, sample: Sample) -> None:
        blocks = [
            _category(answers) if categorical else _number(answers)
            for answers, categorical in zip(sample.answers.T, sample.categorical, strict=True)
        ]
        self.owner: Integers = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        self._fill, self._scale, self._level, self._low, self._high = np.concatenate(blocks).T.copy()
        self._centre = np.dot(sample.weight, self._unscaled(sample.answers)) / sample.weight.sum()

    def _unscaled(self, answers: Floats) -> Floats:
        columns = answers.take(self.owner, axis=1)
        np.copyto(columns, self._fill, where=np.isnan(columns))
        at_level = columns == self._level
        columns.clip(self._low, self._high, out=columns)
        columns += at_level
        return columns

    def __call__(self, answers: Floats) -> Floats:
        """(rows, predictors) to (rows, columns)."""
        columns = self._unscaled(answers)
        columns -= self._centre
        columns *= self._scale
        return columns

    def design(self, sample: Sample) -> Design:
        return Design(self(sample.answers), self.owner, sample.swung, sample.weight, sample.swing_rate)


@dataclass(frozen=True)
class Design:
    """An encoded sample, which is what a learner is fitted to."""

    columns: Floats
    owner: Integers
    swung: Floats
    weight: Floats
    swing_rate: float
