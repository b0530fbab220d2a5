"""The sparse (precincts, candidates) matrix A whose SVD is the static blocs model."""

import numpy as np

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.blocs import Groups, counts
from electorate.kernels.compiler import summing_kernel
from electorate.kernels.special import log


@summing_kernel
def _centre(
    starts: Integers, ballots: tuple[Floats, Floats, Integers, Integers], values: Floats, means: Floats
) -> None:
    votes, totals, ballot, candidates = ballots
    for column in range(len(means)):
        cells = slice(starts[column], starts[column + 1])
        own, own_votes, own_totals, own_ballot = values[cells], votes[cells], totals[cells], ballot[cells]
        for cell in range(len(own)):
            own[cell] = candidates[np.uint64(own_ballot[cell])]
        summed = 0.0
        for cell in range(len(own)):
            own[cell] = log((own_votes[cell] + 1) / (own_totals[cell] + own[cell]))
            summed += own[cell]
        means[column] = mean = summed / max(len(own), 1)
        for cell in range(len(own)):
            own[cell] -= mean


def centred_log_shares(
    starts: Integers, votes: Floats, totals: Floats, ballot: Integers
) -> tuple[Floats, Floats]:
    """A's cells, log((votes + 1) / (total + ballot's candidates)) less the column's mean; and the means."""
    values, means = np.empty(len(votes)), np.empty(len(starts) - 1)
    _centre(starts, (votes, totals, ballot, counts(ballot, ballot.max() + 1)), values, means)
    return values, means


@summing_kernel
def products(columns: Groups, values: Floats, weights: Floats, vector: Floats) -> tuple[Floats, Floats]:
    """Aᵀ vector and A diag(weights) Aᵀ vector, in one pass. A run of repeats gathers and scatters once."""
    starts, rows, repeats = columns
    by_column, by_row = np.empty(len(weights)), np.zeros(len(vector))
    gathered, sums = np.empty(len(vector)), np.empty(len(vector))
    for column in range(len(weights)):
        cells = slice(starts[column], starts[column + 1])
        own, own_rows = values[cells], rows[cells]
        if not repeats[column]:
            for cell in range(len(own)):
                gathered[cell], sums[cell] = vector[own_rows[cell]], 0.0
        product = 0.0
        for cell in range(len(own)):
            product += own[cell] * gathered[cell]
        by_column[column], weighted = product, weights[column] * product
        for cell in range(len(own)):
            sums[cell] += weighted * own[cell]
        if column + 1 == len(weights) or not repeats[column + 1]:
            for cell in range(len(own)):
                by_row[own_rows[cell]] += sums[cell]
    return by_column, by_row
