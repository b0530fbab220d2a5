"""Answers to the complete, centred columns that learners need."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from electorate.jobs.swing.sample import Sample
from electorate.kernels.arrays import Floats, Integers

MOST_LEVELS = 60
# A rarer level, or a rarer lack of an answer, gets no column of its own.
FEWEST_PER_LEVEL = 5
# Two levels then lie 2 apart, as do the two values of an evenly split, standardised item.
_DUMMY = np.sqrt(2)


@dataclass(frozen=True)
class _Number:
    """A number in units of its spread, with the median and a flag where it is missing."""

    median: float
    least: float
    most: float
    spread: float
    flagged: bool

    @classmethod
    def learn(cls, answers: Floats) -> _Number:
        given = answers[~np.isnan(answers)]
        values = np.unique(given) if len(given) else np.zeros(1)
        # Standardising a rare yes would put it far from everyone else.
        spread = given.std() if len(values) > 2 else np.ptp(values) / 2
        median = np.median(given) if len(given) else 0.0
        flagged = len(answers) - len(given) >= FEWEST_PER_LEVEL
        return cls(float(median), values[0], values[-1], float(spread) or 1.0, flagged)

    def columns(self, answers: Floats) -> list[Floats]:
        absent = np.isnan(answers)
        value = (
            np.where(absent, self.median, answers).clip(self.least, self.most) - self.median
        ) / self.spread
        return [value, _DUMMY * absent] if self.flagged else [value]


@dataclass(frozen=True)
class _Category:
    """A dummy for each common level. No answer is level -1."""

    levels: Floats

    @classmethod
    def learn(cls, answers: Floats) -> _Category:
        levels, counts = np.unique(np.nan_to_num(answers, nan=-1), return_counts=True)
        kept = np.clip((counts >= FEWEST_PER_LEVEL).sum(), 1, MOST_LEVELS)
        return cls(np.sort(levels[np.argsort(-counts, kind="stable")[:kept]]))

    def columns(self, answers: Floats) -> list[Floats]:
        given = np.nan_to_num(answers, nan=-1)
        return [_DUMMY * (given == level) for level in self.levels]


class Encoder:
    """Learns from one sample alone, so each fold has its own.

    Attributes:
        owner: For each column, the predictor that it comes from.
    """

    def __init__(self, sample: Sample) -> None:
        self._codings = [
            _Category.learn(answers) if categorical else _Number.learn(answers)
            for answers, categorical in zip(sample.answers.T, sample.categorical, strict=True)
        ]
        blocks = self._blocks(sample.answers)
        self.owner: Integers = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        self._centre = np.average(np.vstack(blocks), axis=1, weights=sample.weight)

    def _blocks(self, answers: Floats) -> list[list[Floats]]:
        return [coding.columns(given) for coding, given in zip(self._codings, answers.T, strict=True)]

    def __call__(self, answers: Floats) -> Floats:
        """(rows, predictors) to (rows, columns)."""
        return np.ascontiguousarray(np.vstack(self._blocks(answers)).T - self._centre)


@dataclass(frozen=True)
class Design:
    """An encoded sample, which is what a learner is fitted to."""

    columns: Floats
    owner: Integers
    swung: Floats
    weight: Floats
    swing_rate: float


def encode(sample: Sample) -> tuple[Encoder, Design]:
    encoder = Encoder(sample)
    return encoder, Design(
        encoder(sample.answers), encoder.owner, sample.swung, sample.weight, sample.swing_rate
    )
