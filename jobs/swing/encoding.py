"""Answers to the complete, centred columns that learners need."""

from dataclasses import dataclass

import numpy as np

from electorate.jobs.swing.sample import Sample
from electorate.kernels.arrays import Floats, Integers

MOST_LEVELS = 60
# A rarer level, or a rarer lack of an answer, gets no column of its own.
FEWEST_PER_LEVEL = 5
# Two levels then lie 2 apart, as do the two values of an evenly split, standardised item.
_DUMMY = np.sqrt(2)


class _Number:
    """A number in units of its spread, with the median and a flag where it is missing."""

    def __init__(self, answers: Floats) -> None:
        given = answers[~np.isnan(answers)]
        self._flagged = len(answers) - len(given) >= FEWEST_PER_LEVEL
        given = given if len(given) else np.zeros(1)
        self._median, self._range = np.median(given), (given.min(), given.max())
        # Standardising a rare yes would put it far from everyone else.
        self._spread = (given.std() if len(np.unique(given)) > 2 else np.ptp(given) / 2) or 1.0

    def columns(self, answers: Floats) -> list[Floats]:
        absent = np.isnan(answers)
        value = (np.where(absent, self._median, answers).clip(*self._range) - self._median) / self._spread
        return [value, _DUMMY * absent] if self._flagged else [value]


class _Category:
    """A dummy for each common level. No answer is level -1."""

    def __init__(self, answers: Floats) -> None:
        levels, counts = np.unique(np.nan_to_num(answers, nan=-1), return_counts=True)
        kept = np.clip((counts >= FEWEST_PER_LEVEL).sum(), 1, MOST_LEVELS)
        self._levels = np.sort(levels[np.argsort(-counts, kind="stable")[:kept]])

    def columns(self, answers: Floats) -> list[Floats]:
        given = np.nan_to_num(answers, nan=-1)
        return [_DUMMY * (given == level) for level in self._levels]


class Encoder:
    """Learns from one sample alone, so each fold has its own.

    Attributes:
        owner: For each column, the predictor that it comes from.
    """

    def __init__(self, sample: Sample) -> None:
        self._codings = [
            _Category(answers) if categorical else _Number(answers)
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
