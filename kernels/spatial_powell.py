"""The spatial posterior as Powell's method sees it.

Single precision blurs it by about 1e-8 of its size, which is far inside Powell's tolerance.
"""

import math
from typing import NamedTuple, cast

import numpy as np

from electorate.kernels.arrays import Floats, Integers, Singles
from electorate.kernels.compiler import helper, kernel
from electorate.kernels.lanes import (
    WIDTH,
    broadcast,
    load,
    single_scratch,
    store,
    to_double,
    to_single,
    total,
)
from electorate.kernels.spatial_density import (
    BLOCK,
    INTERCEPT,
    LOG_WEIGHT,
    SLOPE,
    added,
    as_singles,
    normalise_weights,
    score,
    terms_of,
    with_prior,
)
from electorate.kernels.spatial_layout import Votes
from electorate.kernels.special import LN2, LOG2_E, log
from electorate.kernels.target import density_of, line_of

# No cluster. A plain −1 would be a type of its own to Numba, which would compile a kernel again for it.
_NONE = cast(int, np.int64(-1))


class SingleVotes(NamedTuple):
    """As `Votes`, but `both` has each row of left votes and then its right votes, in single precision."""

    both: Singles
    starts: Integers
    midpoint: Floats
    copies: Floats


def single_votes(votes: Votes) -> SingleVotes:
    both = as_singles(np.stack([votes.left, votes.right], axis=1))
    return SingleVotes(both, votes.starts, votes.midpoint, votes.copies)


@kernel
def _log_likelihood(votes: SingleVotes, terms: Floats, sums: Singles) -> float:
    """Unless it is empty, `sums` gets each row's peak and odds."""
    both, starts, midpoint, copies = votes
    clusters = len(terms) // (3 * midpoint.size)
    own, likelihood = single_scratch(3 * clusters), broadcast(0.0)
    for panel in range(len(starts) - 1):
        for at in range(3 * clusters):
            store(own, at, to_single(load(terms, 3 * clusters * panel + at)))
        all_peaks, all_odds = broadcast(0.0), broadcast(1.0)
        for block in range(starts[panel], starts[panel + 1], BLOCK):
            peaks, product = to_single(broadcast(0.0)), to_single(broadcast(1.0))
            for row in range(block, min(block + BLOCK, starts[panel + 1])):
                left, right = load(both, 2 * row), load(both, 2 * row + 1)
                peak, odds = score(own, 0, left, right), to_single(broadcast(1.0))
                for cluster in range(1, clusters):
                    peak, odds = added(peak, odds, score(own, cluster, left, right))
                if len(sums):
                    store(sums, 2 * row, peak)
                    store(sums, 2 * row + 1, odds)
                peaks, product = peaks + peak, product * odds
            all_peaks, all_odds = all_peaks + to_double(peaks), all_odds * to_double(product)
        likelihood += load(copies, panel) * (all_peaks * LN2 + log(all_odds))
    return float(total(likelihood))


@helper
def _log_likelihood_with(votes: SingleVotes, terms: Floats, sums: Singles, log_share: float) -> float:
    """Of one cluster, together with others whose `sums` are known and who have that share of the weight."""
    both, starts, _, copies = votes
    likelihood = broadcast(0.0)
    for panel in range(len(starts) - 1):
        log_weight, log_left = to_single(load(terms, 3 * panel)), to_single(load(terms, 3 * panel + 1))
        log_right = to_single(load(terms, 3 * panel + 2))
        all_peaks, all_odds = broadcast(0.0), broadcast(1.0)
        for block in range(starts[panel], starts[panel + 1], BLOCK):
            peaks, product = to_single(broadcast(0.0)), to_single(broadcast(1.0))
            for row in range(block, min(block + BLOCK, starts[panel + 1])):
                rival = log_weight + load(both, 2 * row) * log_left + load(both, 2 * row + 1) * log_right
                peak, odds = added(load(sums, 2 * row) + log_share * LOG2_E, load(sums, 2 * row + 1), rival)
                peaks, product = peaks + peak, product * odds
            all_peaks, all_odds = all_peaks + to_double(peaks), all_odds * to_double(product)
        likelihood += load(copies, panel) * (all_peaks * LN2 + log(all_odds))
    return float(total(likelihood))


class PowellTarget(NamedTuple):
    """The log-posterior over the thesis's unbounded coordinates: softmax scores, means and log sds."""

    votes: SingleVotes


class _PowellLine(NamedTuple):
    """Most of Powell's lines move one cluster, so the `sums` of the others are kept. Else it is `_NONE`."""

    votes: SingleVotes
    moving: int
    sums: Singles


@kernel
def _powell_mixture(point: Floats, without: int) -> Floats:
    """With one cluster left out, or `_NONE`."""
    clusters = len(point) // 3
    mixture = np.empty((3, clusters - (without >= 0)))
    for kept in range(mixture.shape[1]):
        cluster = kept + (0 <= without <= kept)
        mixture[LOG_WEIGHT, kept] = point[cluster]
        mixture[SLOPE, kept] = math.exp(-point[2 * clusters + cluster])
        mixture[INTERCEPT, kept] = -point[clusters + cluster] * mixture[SLOPE, kept]
    normalise_weights(mixture)
    return mixture


@line_of(PowellTarget)
def _powell_line(target: PowellTarget, origin: Floats, direction: Floats) -> _PowellLine:
    votes, clusters, moving, axes = target.votes, len(origin) // 3, _NONE, 0
    for axis in range(len(direction)):
        if direction[axis] != 0:
            moving, axes = axis % clusters, axes + 1
    if axes > 1 or clusters == 1:
        moving = _NONE
    sums = single_scratch(len(votes.both) // WIDTH)
    if moving >= 0:
        _log_likelihood(votes, terms_of(_powell_mixture(origin, moving), votes.midpoint), sums)
    return _PowellLine(votes, moving, sums)


@density_of(_PowellLine)
def _powell_objective(line: _PowellLine, point: Floats) -> float:
    votes, moving, sums = line
    mixture = _powell_mixture(point, _NONE)
    if moving < 0:
        return with_prior(_log_likelihood(votes, terms_of(mixture, votes.midpoint), sums[:0]), mixture)
    alone, others = np.empty((3, 1)), 0.0
    for kind in range(3):
        alone[kind, 0] = mixture[kind, moving]
    for cluster in range(mixture.shape[1]):
        others += math.exp(mixture[LOG_WEIGHT, cluster]) if cluster != moving else 0.0
    likelihood = _log_likelihood_with(votes, terms_of(alone, votes.midpoint), sums, math.log(others))
    return with_prior(likelihood, mixture)
