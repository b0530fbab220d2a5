"""How well scores tell swing voters from the others, under any weighting of the respondents."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from electorate.kernels.arrays import Floats

METRICS = ("auc", "brier_skill", "mcc", "cross_entropy", "sensitivity", "specificity")


def ranked_auc(swing: NDArray[Any], steady: NDArray[Any]) -> float:
    """AUC from the weight of swing voters and of the others at each score, lowest first. Ties count half."""
    return float(swing @ (steady.cumsum() - steady / 2) / (swing.sum() * steady.sum()))


def auc(scores: Floats, swung: Floats, weight: Floats) -> float:
    rank = np.unique(scores, return_inverse=True)[1]
    return ranked_auc(np.bincount(rank, weight * swung), np.bincount(rank, weight * (1 - swung)))


def matthews(hits: ArrayLike, false_alarms: ArrayLike, swing: float, steady: float) -> Floats:
    """The correlation of calls with outcomes. It is 0 when everyone gets the same call."""
    called = np.add(hits, false_alarms) / (swing + steady)
    covariance = (np.multiply(hits, steady) - np.multiply(false_alarms, swing)) / (swing + steady) ** 2
    variances = called * (1 - called) * swing * steady / (swing + steady) ** 2
    return np.asarray(covariance / np.sqrt(np.maximum(variances, 1e-14)))


class Scorecard:
    """One model's scores, sorted once so that each reweighting takes linear time."""

    def __init__(self, scores: Floats, threshold: float, swung: Floats) -> None:
        values, rank = np.unique(scores, return_inverse=True)
        self._cells = 2 * len(values)
        self._cell = rank + len(values) * swung.astype(int)
        self._first_called = np.searchsorted(values, threshold)
        given = np.concatenate([1 - values, values])
        self._losses = np.array([(1 - given) ** 2, -np.log(np.maximum(given, 1e-15))])

    def measure(self, weight: Floats) -> Floats:
        """The `METRICS`. Brier skill is against giving everyone the swing rate of these same respondents."""
        cells = np.bincount(self._cell, weight, self._cells) / weight.sum()
        steady, swing = cells.reshape(2, -1)
        rate = swing.sum()
        hits, false_alarms = swing[self._first_called :].sum(), steady[self._first_called :].sum()
        brier, cross_entropy = self._losses @ cells
        return np.array(
            [
                ranked_auc(swing, steady),
                1 - brier / (rate * (1 - rate)),
                matthews(hits, false_alarms, rate, 1 - rate),
                cross_entropy,
                hits / rate,
                1 - false_alarms / (1 - rate),
            ]
        )
