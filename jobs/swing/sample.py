"""Respondents as arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from electorate.kernels.arrays import Floats


@dataclass(frozen=True)
class Sample:
    """Respondents whose outcome is known.

    Attributes:
        answers: (respondents, predictors). NaN is no answer, and a category is the number of its level.
        categorical: (predictors,) Which predictors hold categories.
        swung: (respondents,) 1 for a swing voter, else 0.
        weight: (respondents,) Survey weights.
    """

    answers: Floats
    categorical: NDArray[np.bool_]
    swung: Floats
    weight: Floats

    def __len__(self) -> int:
        return len(self.swung)

    @property
    def swing_rate(self) -> float:
        return float(np.average(self.swung, weights=self.weight))

    def rows(self, chosen: NDArray[Any]) -> Sample:
        """Some of the respondents, with weights rescaled to a mean of 1, which penalties rely on."""
        weight = self.weight[chosen]
        return Sample(self.answers[chosen], self.categorical, self.swung[chosen], weight / weight.mean())

    def predictors(self, chosen: list[int]) -> Sample:
        return replace(self, answers=self.answers[:, chosen], categorical=self.categorical[chosen])


def training_size(members: int, share: float) -> int:
    """How many of one class go to training. Both classes are split alike."""
    return round(members * share)


def draw_training(swung: Floats, share: float, random: np.random.Generator) -> NDArray[np.bool_]:
    training = np.zeros(len(swung), dtype=bool)
    for outcome in (0, 1):
        members = random.permutation(np.flatnonzero(swung == outcome))
        training[members[: training_size(len(members), share)]] = True
    return training
