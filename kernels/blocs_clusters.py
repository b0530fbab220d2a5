"""K-means. SciPy's holds the GIL, and a fit runs it for every start and every bootstrap refit."""

import numpy as np

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.compiler import kernel

_MOST_ROUNDS = 1000


@kernel
def assign(points: Floats, centres: Floats, nearest: Integers, squares: Floats) -> float:
    """Fill each point's nearest centre and squared distance from it, and give the sum of those."""
    total = 0.0
    for point in range(len(points)):
        least, chosen = np.inf, 0
        for centre in range(len(centres)):
            square = 0.0
            for axis in range(points.shape[1]):
                gap = points[point, axis] - centres[centre, axis]
                square += gap * gap
            least, chosen = min(square, least), centre if square < least else chosen
        nearest[point], squares[point] = chosen, least
        total += least
    return total


@kernel
def lloyd(points: Floats, centres: Floats, tolerance: float) -> float:
    """Move `centres` until the sum of squares, which it returns, falls by `tolerance` of itself or less.

    A centre that has no points stays where it is.
    """
    nearest, squares = np.empty(len(points), np.int64), np.empty(len(points))
    before = total = np.inf
    for _ in range(_MOST_ROUNDS):
        before, total = total, assign(points, centres, nearest, squares)
        sums = np.zeros((len(centres), points.shape[1] + 1))
        for point in range(len(points)):
            sums[nearest[point], -1] += 1
            for axis in range(points.shape[1]):
                sums[nearest[point], axis] += points[point, axis]
        for centre in range(len(centres)):
            for axis in range(points.shape[1] if sums[centre, -1] else 0):
                centres[centre, axis] = sums[centre, axis] / sums[centre, -1]
        if before - total <= tolerance * total:
            break
    return total
