"""How well scores tell swing voters from the others, under any weighting of the respondents."""

import numpy as np
from numpy.typing import NDArray

from electorate.kernels.arrays import Floats
from electorate.kernels.swing_metrics import tally

METRICS = ("auc", "brier_skill", "mcc", "cross_entropy", "sensitivity", "specificity")


def _sums(
    scores: Floats, threshold: float, swung: Floats, weight: Floats, resamples: NDArray[np.uint8]
) -> Floats:
    sums, sample = np.empty((7, 1 + len(resamples))), (np.ascontiguousarray(scores), swung, weight)
    tally(scores.argsort(), sample, threshold, np.ascontiguousarray(resamples), sums)
    return sums


def auc(scores: Floats, swung: Floats, weight: Floats) -> float:
    swing, steady, _, _, pairs, _, _ = _sums(scores, 0.0, swung, weight, np.empty((0, 0), np.uint8))[:, 0]
    return float(pairs / (swing * steady))


def matthews(hits: Floats, false_alarms: Floats, swing: Floats, steady: Floats) -> Floats:
    """The correlation of calls with outcomes. It is 0 when everyone gets the same call."""
    everyone = swing + steady
    called = (hits + false_alarms) / everyone
    covariance = (hits * steady - false_alarms * swing) / everyone**2
    variances = called * (1 - called) * swing * steady / everyone**2
    return np.asarray(covariance / np.sqrt(np.maximum(variances, 1e-14)))


def measure(
    scores: Floats, threshold: float, swung: Floats, weight: Floats, resamples: NDArray[np.uint8]
) -> Floats:
    """The `METRICS` of the respondents themselves, then a row for each resample.

    Brier skill is against giving everyone the swing rate of these same respondents.
    """
    sums = _sums(scores, threshold, swung, weight, resamples)
    swing, steady, hits, false_alarms, pairs, squares, entropy = sums
    return np.array(
        [
            pairs / (swing * steady),
            1 - squares / swing - squares / steady,
            matthews(hits, false_alarms, swing, steady),
            entropy / (swing + steady),
            hits / swing,
            1 - false_alarms / steady,
        ]
    ).T
