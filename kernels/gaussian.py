"""Exact draws from a Gaussian with a sparse precision matrix, by Cholesky's method (Rue 2001).

SciPy has no sparse Cholesky, and a Gibbs sampler factors the same pattern thousands of times.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import kernel

# Unsigned, which spares Numba a test for negative indices at every access.
Indices = NDArray[np.uint32]


class Elimination(NamedTuple):
    """Variable `order[k]` is eliminated k-th, and is then tied to `later[starts[k] : starts[k + 1]]`."""

    order: Indices
    starts: Indices
    later: Indices


def elimination(design: csr_array) -> Elimination:
    """For precisions in which the variables of each row of `design` are tied. The least tied go first."""
    present = csr_array((np.ones(design.nnz), design.indices, design.indptr), design.shape)
    ties = (present.T @ present).tocsr()
    order = np.argsort(np.diff(ties.indptr), kind="stable")
    ties = ties[order][:, order]
    neighbours = np.split(ties.indices, ties.indptr[1:-1])
    later = [np.sort(ranks[ranks > rank]) for rank, ranks in enumerate(neighbours)]
    for ranks in later:
        if len(ranks):
            later[ranks[0]] = np.union1d(later[ranks[0]], ranks[1:])
    starts = np.cumsum([0, *map(len, later)])
    return Elimination(*(part.astype(np.uint32) for part in (order, starts, order[np.concatenate(later)])))


@kernel
def draw_gaussian(
    pattern: Elimination, precision: Floats, shift: Floats, random: np.random.Generator, spread: float = 1.0
) -> Floats:
    """A draw with mean precision⁻¹ shift, and `spread` times its sd. Both arrays are left at zero.

    `precision` is stored densely, but only its pattern is touched. Each pair's entry is the sum of the two
    triangles, so a caller adds it to either one.
    """
    order, starts, later = pattern
    for step, pivot in enumerate(order):
        tied = later[starts[step] : starts[step + 1]]
        root = math.sqrt(precision[pivot, pivot])
        precision[pivot, pivot] = root
        shift[pivot] /= root
        for other in tied:
            precision[pivot, other] = (precision[pivot, other] + precision[other, pivot]) / root
            precision[other, pivot] = 0.0
        for place, other in enumerate(tied):
            factor = precision[pivot, other]
            shift[other] -= factor * shift[pivot]
            for further in tied[place:]:
                precision[other, further] -= factor * precision[pivot, further]
    draw = np.empty(len(order))
    for step in range(len(order) - 1, -1, -1):
        pivot = order[step]
        value = shift[pivot] + spread * random.standard_normal()
        for other in later[starts[step] : starts[step + 1]]:
            value -= precision[pivot, other] * draw[other]
            precision[pivot, other] = 0.0
        draw[pivot] = value / precision[pivot, pivot]
        precision[pivot, pivot] = shift[pivot] = 0.0
    return draw
