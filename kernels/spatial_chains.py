"""The spatial posterior as the chains see it, over log weight ratios, intercepts and slopes: nearly Gaussian.

Chains stay near a mode, and that anchor saves work twice. Scores change little from the anchor's, so single
precision holds the change however many votes there are. And few clusters are likely for any one precinct.
"""

import math
from typing import NamedTuple

import numpy as np

from electorate.kernels.arrays import Flags, Floats, Integers, Singles
from electorate.kernels.compiler import helper, kernel
from electorate.kernels.lanes import (
    WIDTH,
    Lanes,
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
    log_posterior,
    normalise_weights,
    terms_of,
    with_prior,
)
from electorate.kernels.spatial_layout import Votes, spread
from electorate.kernels.special import LN2, log
from electorate.kernels.target import density_of, exact_density_of

# In log₂. Between kept draws, the chains skip a cluster that is less likely than this for a whole row.
_UNLIKELY = -11.0
_IMPOSSIBLE = -1e30


class SamplerTarget(NamedTuple):
    """For chains that may go anywhere."""

    votes: Votes


class Rows(NamedTuple):
    """Rows of sixteen precincts of one race. `votes` has each row's left votes and then its right votes.

    Row r has the entries from `starts[r]` to `starts[r + 1]`, one for each cluster that counts. An entry has
    the place of its `terms`, and its `leads`: the anchor's scores, less each precinct's highest. An empty
    cell belongs to its row's first entry, and `empty` counts those of each cluster.
    """

    votes: Singles
    starts: Integers
    terms: Integers
    leads: Singles
    empty: Floats


class AnchoredTarget(NamedTuple):
    """`terms` are the anchor's, and `peaks` is the sum of its precincts' highest scores."""

    midpoints: Floats
    terms: Floats
    peaks: float
    likely: Rows
    every: Rows


def _rows(votes: Singles, race: Integers, leads: Floats | Singles, counted: Flags) -> Rows:
    """`votes` is (rows, 2, WIDTH), and `leads` (rows, clusters, WIDTH), with NaN in empty cells."""
    # Rows with as many entries follow one another, so that the CPU can predict the loop over them.
    order, clusters = counted.sum(axis=1).argsort(kind="stable"), leads.shape[1]
    row, cluster = np.nonzero(counted[order])
    starts, row = np.searchsorted(row, np.arange(len(order) + 1)), order[row]
    entries, first = leads[row, cluster], starts[:-1]
    empty = np.isnan(entries[first])
    entries[first] = np.where(empty, 0.0, entries[first])
    entries[np.isnan(entries)] = _IMPOSSIBLE
    terms = 3 * WIDTH * (race[row] // WIDTH * clusters + cluster) + race[row] % WIDTH
    by_cluster = np.bincount(cluster[first], empty.sum(axis=1), clusters)
    return Rows(as_singles(votes[order]), starts, terms, as_singles(entries), by_cluster.astype(float))


def anchored_target(
    left: Floats, right: Floats, sizes: Integers, midpoints: Floats, anchor: Floats
) -> AnchoredTarget:
    """From precincts that are sorted by race. `sizes` and `midpoints` are by race."""
    races, clusters = np.arange(len(sizes)), anchor.shape[1]
    race, midpoints = np.repeat(races, sizes), spread(midpoints, races, -(-len(races) // WIDTH))
    terms = terms_of(anchor, midpoints)
    log_weight, log_left, log_right = (
        terms.reshape(-1, clusters, 3, WIDTH).transpose(2, 1, 0, 3).reshape(3, clusters, -1)
    )
    leads = log_weight[:, race] + left * log_left[:, race] + right * log_right[:, race]
    peaks = leads.max(axis=0)
    leads -= peaks

    # Precincts share a row with those that have about as many likely clusters, and a like share.
    order = np.lexsort(((left + 0.5) / (left + right + 1), (leads > _UNLIKELY).sum(axis=0) > 3, race))
    heights = -(-sizes // WIDTH)
    cells = np.arange(len(race)) + ((heights.cumsum() - heights) * WIDTH - (sizes.cumsum() - sizes))[race]
    grid = np.full((heights.sum(), 2 + clusters, WIDTH), np.nan, np.float32)
    grid[cells // WIDTH, :, cells % WIDTH] = np.vstack([left, right, leads]).T[order]
    votes, leads, race = np.nan_to_num(grid[:, :2]), grid[:, 2:], np.repeat(races, heights)
    likely = np.asarray((leads > _UNLIKELY).any(axis=2))
    rows = (_rows(votes, race, leads, counted) for counted in (likely, np.ones_like(likely)))
    return AnchoredTarget(midpoints, terms, LN2 * peaks.sum(), *rows)


@helper
def _mixture_at(point: Floats) -> tuple[Floats, float]:
    """Also the log Jacobian, which is NaN if a slope is negative."""
    clusters = (len(point) + 1) // 3
    mixture = np.empty((3, clusters))
    for cluster in range(clusters):
        mixture[LOG_WEIGHT, cluster] = point[cluster - 1] if cluster else 0.0
        mixture[INTERCEPT, cluster] = point[clusters + cluster - 1]
        mixture[SLOPE, cluster] = point[2 * clusters + cluster - 1]
    normalise_weights(mixture)
    # The Jacobian is Πθ for the weights, and proportional to slope⁻⁴ for each cluster's (μ, σ²).
    log_jacobian = 0.0
    for cluster in range(clusters):
        log_jacobian += mixture[LOG_WEIGHT, cluster] - 4 * math.log(mixture[SLOPE, cluster])
    return mixture, log_jacobian


@density_of(SamplerTarget)
def _sampler_density(target: SamplerTarget, point: Floats) -> float:
    mixture, log_jacobian = _mixture_at(point)
    return log_posterior(target.votes, mixture) + log_jacobian if log_jacobian < math.inf else -math.inf


@helper
def _score(changes: Singles, at: int, lead: Lanes, left: Lanes, right: Lanes) -> Lanes:
    # Unsigned places spare Numba its test for negative ones.
    log_left, log_right = changes[np.uint64(at + WIDTH)], changes[np.uint64(at + 2 * WIDTH)]
    return lead + changes[np.uint64(at)] + left * log_left + right * log_right


@kernel
def _anchored_density(target: AnchoredTarget, point: Floats, rows: Rows) -> float:
    mixture, log_jacobian = _mixture_at(point)
    if not log_jacobian < math.inf:
        return -math.inf
    votes, starts, places, leads, empty = rows
    terms = terms_of(mixture, target.midpoints)
    changes = single_scratch(len(terms) // WIDTH)
    for at in range(len(terms) // WIDTH):
        store(changes, at, to_single(load(terms, at) - load(target.terms, at)))
    likelihood = broadcast(0.0)
    for block in range(0, len(starts) - 1, BLOCK):
        peaks, product = to_single(broadcast(0.0)), to_single(broadcast(1.0))
        for row in range(block, min(block + BLOCK, len(starts) - 1)):
            left, right, first = load(votes, 2 * row), load(votes, 2 * row + 1), np.uint64(starts[row])
            peak = _score(changes, places[first], load(leads, first), left, right)
            odds = to_single(broadcast(1.0))
            for entry in range(np.uint64(starts[row] + 1), np.uint64(starts[row + 1])):
                peak, odds = added(
                    peak, odds, _score(changes, places[entry], load(leads, entry), left, right)
                )
            peaks, product = peaks + peak, product * odds
        likelihood += to_double(peaks) * LN2 + log(to_double(product))
    value = target.peaks + total(likelihood)
    for cluster in range(len(empty)):
        value -= empty[cluster] * changes[3 * WIDTH * cluster] * LN2
    return with_prior(value, mixture) + log_jacobian


@density_of(AnchoredTarget)
def _likely_density(target: AnchoredTarget, point: Floats) -> float:
    return _anchored_density(target, point, target.likely)


@exact_density_of(AnchoredTarget)
def _exact_density(target: AnchoredTarget, point: Floats, approximate: float) -> float:
    return _anchored_density(target, point, target.every)
