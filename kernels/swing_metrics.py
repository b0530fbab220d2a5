"""The weighted sums behind a classifier's metrics, for many resamples of the respondents."""

import numpy as np
from numpy.typing import NDArray

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.compiler import kernel


@kernel
def tally(
    order: Integers,
    sample: tuple[Floats, Floats, Floats],
    threshold: float,
    resamples: NDArray[np.uint8],
    sums: Floats,
) -> None:
    """Fill a column of `sums` for the respondents themselves, and then one for each resample.

    Args:
        order: (rows,) From the lowest score to the highest.
        sample: The scores, the 0/1 outcomes and the weights.
        resamples: (resamples, rows) How often each row counts.
        sums: (7, 1 + resamples) The weight of swing voters, of the others, and of each at or above the
            threshold; of pairs in the right order, where ties count half; squared error; and cross-entropy.
    """
    scores, swung, weight = sample
    surprise = np.empty(len(order))
    for row in order:
        surprise[row] = -np.log(max(scores[row] if swung[row] else 1 - scores[row], 1e-15))
    for column in range(1 + len(resamples)):
        swing = steady = hits = false_alarms = pairs = squares = entropy = 0.0
        tied_score, swing_below, steady_below = -np.inf, 0.0, 0.0
        for row in order:
            score, counted = scores[row], weight[row] * (resamples[column - 1, row] if column else 1)
            if score > tied_score:
                pairs += (swing - swing_below) * (steady + steady_below) / 2
                tied_score, swing_below, steady_below = score, swing, steady
            swing += counted * swung[row]
            steady += counted * (1 - swung[row])
            if score >= threshold:
                hits += counted * swung[row]
                false_alarms += counted * (1 - swung[row])
            squares += counted * (score - swung[row]) * (score - swung[row])
            entropy += counted * surprise[row]
        pairs += (swing - swing_below) * (steady + steady_below) / 2
        for at, total in enumerate((swing, steady, hits, false_alarms, pairs, squares, entropy)):
            sums[at, column] = total
