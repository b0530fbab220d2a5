"""What a sweep of the blocs model does between its Newton steps: set up each half, and mix the results."""

from typing import NamedTuple

import numpy as np

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.blocs import cholesky_solve
from electorate.kernels.compiler import summing_kernel


class Trends(NamedTuple):
    """A precinct has a coefficient for each power of time and each dimension, in that order.

    Attributes:
        time: (years, powers) What the score and the trend are multiplied by in each year.
        period: (candidates,) Each one's year.
        ridges: (powers,)
    """

    time: Floats
    period: Integers
    ridges: Floats


@summing_kernel
def pose_precincts(
    trends: Trends, precincts: Floats, candidates: Floats, design: Floats, penalty: Floats
) -> float:
    """Fill the precincts' `design` and `penalty`, and give the ridge at this point.

    `candidates` has each one's loadings and then mean.
    """
    (time, period, ridges), dimensions = trends, candidates.shape[1] - 1
    ridge = 0.0
    for candidate in range(len(candidates)):
        design[-1, candidate] = candidates[candidate, dimensions]
    for power in range(len(ridges)):
        first = power * dimensions
        for a in range(dimensions):
            for candidate in range(len(candidates)):
                design[first + a, candidate] = time[period[candidate], power] * candidates[candidate, a]
            for b in range(dimensions):
                loadings = scores = 0.0
                for candidate in range(len(candidates)):
                    loadings += candidates[candidate, a] * candidates[candidate, b]
                for precinct in range(len(precincts)):
                    scores += precincts[precinct, first + a] * precincts[precinct, first + b]
                penalty[first + a, first + b] = ridges[power] * loadings
                ridge += ridges[power] * loadings * scores
    return ridge


@summing_kernel
def pose_candidates(
    trends: Trends, precincts: Floats, candidates: Floats, design: Floats, penalty: Floats
) -> None:
    """Centre the precincts, and fill the scores' part of the candidates' `design` and `penalty`.

    What all precincts share belongs in the candidates' means: the fit is the same, and the ridge is less.
    """
    (time, period, ridges), dimensions = trends, candidates.shape[1] - 1
    count, terms = precincts.shape
    by_term = np.empty((terms, count))
    for term in range(terms):
        (power, a), shared = divmod(term, dimensions), 0.0
        for precinct in range(count):
            shared += precincts[precinct, term] / count
        for precinct in range(count):
            precincts[precinct, term] = by_term[term, precinct] = precincts[precinct, term] - shared
        for candidate in range(len(candidates)):
            candidates[candidate, dimensions] += (
                shared * time[period[candidate], power] * candidates[candidate, a]
            )
        for year in range(len(time)):
            scores, factor = design[a, year * count :], time[year, power]
            for precinct in range(count):
                scores[precinct] = factor * by_term[term, precinct] + (scores[precinct] if power else 0.0)
        for b in range(a + 1):
            product = 0.0
            for precinct in range(count):
                product += by_term[term, precinct] * by_term[term - a + b, precinct]
            penalty[a, b] = penalty[b, a] = ridges[power] * product + (penalty[a, b] if power else 0.0)


@summing_kernel
def mix(
    history: tuple[Floats, Floats, Floats], seen: int, point: Floats, result: Floats, blend: Floats
) -> None:
    """Anderson (1965): fill `blend` with that of the recent sweeps' results whose moves most nearly cancel.

    `history` has the results and moves of the `seen` sweeps before this one, and the moves' inner products.
    """
    results, moves, overlap = history
    slot, count = seen % len(moves), min(seen + 1, len(moves))
    for at in range(len(point)):
        results[slot, at], moves[slot, at], blend[at] = result[at], result[at] - point[at], 0.0
    # Moves shrink as the fit converges, so each is scaled to unit length.
    scale, weights, cosines = np.empty(count), np.empty(count), np.empty((count, count))
    for other in range(count):
        product = 0.0
        for at in range(len(point)):
            product += moves[other, at] * moves[slot, at]
        overlap[slot, other] = overlap[other, slot] = product
        weights[other] = scale[other] = 1 / np.sqrt(overlap[other, other] + 1e-200)
    for a in range(count):
        for b in range(count):
            cosines[a, b] = overlap[a, b] * scale[a] * scale[b]
    total = cholesky_solve(cosines, np.zeros((count, count)), weights)
    for other in range(count):
        share = weights[other] * scale[other] / total
        for at in range(len(point)):
            blend[at] += share * results[other, at]
