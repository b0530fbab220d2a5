"""The log-posterior of the mixture of spatial voting models (Nahm 2015).

A mixture is a (3, clusters) array of log weights, intercepts −μ/σ and slopes 1/σ, so that a cluster's left
share is Φ(intercept + slope × midpoint).
"""

import math

import numpy as np

from electorate.kernels.arrays import Floats, Singles
from electorate.kernels.compiler import helper, kernel
from electorate.kernels.lanes import (
    WIDTH,
    Lanes,
    broadcast,
    if_less,
    load,
    scratch,
    single_scratch,
    store,
    total,
)
from electorate.kernels.spatial_layout import Votes
from electorate.kernels.special import LN2, LOG2_E, ROOT_TWO_PI, exp2, log, normal_tails, single_decay

LOG_WEIGHT, INTERCEPT, SLOPE = range(3)
MEAN_PRIOR_VARIANCE = 100.0
# The odds of so many rows, each at most K = 40, have a product that single precision can hold.
BLOCK = 24
_LOG_PRIOR_CONSTANT = -math.log(ROOT_TWO_PI * math.sqrt(MEAN_PRIOR_VARIANCE))


@kernel
def with_prior(log_likelihood: float, mixture: Floats) -> float:
    """Add log Normal(μ; 0, 10) + log InvGamma(σ²; 1, 1) for each cluster. An overflow gives −inf."""
    value = log_likelihood
    for cluster in range(mixture.shape[1]):
        slope = mixture[SLOPE, cluster]
        mean = -mixture[INTERCEPT, cluster] / slope
        value += (
            _LOG_PRIOR_CONSTANT - mean * mean / (2 * MEAN_PRIOR_VARIANCE) + 4 * math.log(slope) - slope**2
        )
    return value if value < math.inf else -math.inf


@kernel
def normalise_weights(mixture: Floats) -> None:
    largest, weights = -math.inf, 0.0
    for cluster in range(mixture.shape[1]):
        largest = max(largest, mixture[LOG_WEIGHT, cluster])
    for cluster in range(mixture.shape[1]):
        weights += math.exp(mixture[LOG_WEIGHT, cluster] - largest)
    for cluster in range(mixture.shape[1]):
        mixture[LOG_WEIGHT, cluster] = mixture[LOG_WEIGHT, cluster] - largest - math.log(weights)


@kernel
def terms_of(mixture: Floats, midpoints: Floats) -> Floats:
    """Rows of log θ, log p and log(1 − p) by panel and cluster, in base 2, where exp is cheapest."""
    clusters = mixture.shape[1]
    terms = scratch(3 * clusters * len(midpoints))
    for panel in range(len(midpoints)):
        for cluster in range(clusters):
            z = mixture[INTERCEPT, cluster] + mixture[SLOPE, cluster] * load(midpoints, panel)
            log_left, log_right, _, _ = normal_tails(z)
            at = 3 * (panel * clusters + cluster)
            store(terms, at, mixture[LOG_WEIGHT, cluster] * LOG2_E)
            store(terms, at + 1, log_left * LOG2_E)
            store(terms, at + 2, log_right * LOG2_E)
    return terms


@helper
def score(terms: Floats | Singles, cluster: int, left_votes: Lanes, right_votes: Lanes) -> Lanes:
    """log₂ of the chance that a precinct is in this cluster and votes as it did."""
    row = 3 * cluster
    return load(terms, row) + left_votes * load(terms, row + 1) + right_votes * load(terms, row + 2)


@helper
def fill_scores(
    scores: Floats | Singles, terms: Floats | Singles, first: int, left_votes: Lanes, right_votes: Lanes
) -> Lanes:
    """Store the scores of the clusters whose terms begin with number `first`, and return the highest."""
    peak = score(terms, first, left_votes, right_votes)
    store(scores, 0, peak)
    for cluster in range(1, len(scores) // WIDTH):
        rival = score(terms, first + cluster, left_votes, right_votes)
        store(scores, cluster, rival)
        peak = if_less(peak, rival, rival, peak)
    return peak


@kernel
def _log_likelihood(votes: Votes, mixture: Floats, chances: Floats) -> float:
    """Fills in `chances` too, unless it is empty."""
    left, right, starts, midpoint, copies, _ = votes
    clusters = mixture.shape[1]
    terms, odds, likelihood = terms_of(mixture, midpoint), scratch(clusters), broadcast(0.0)
    for panel in range(len(starts) - 1):
        peaks, product = broadcast(0.0), broadcast(1.0)
        for row in range(starts[panel], starts[panel + 1]):
            peak = fill_scores(odds, terms, panel * clusters, load(left, row), load(right, row))
            summed = broadcast(0.0)
            for cluster in range(clusters):
                gap = load(odds, cluster) - peak
                # Stopping at 2⁻⁵⁰⁰ keeps later products clear of subnormal numbers, which are slow.
                store(odds, cluster, exp2(if_less(gap, -500.0, -500.0, gap)))
                summed += load(odds, cluster)
            for cluster in range(len(chances)):
                store(chances, cluster * len(left) + row, load(odds, cluster) * (1.0 / summed))
            peaks, product = peaks + peak, product * summed
        likelihood += load(copies, panel) * (peaks * LN2 + log(product))
    return float(total(likelihood))


def log_likelihood(votes: Votes, mixture: Floats) -> float:
    return _log_likelihood(votes, mixture, np.empty((0, 0, 0)))


@helper
def log_posterior(votes: Votes, mixture: Floats) -> float:
    """The log-posterior as it is reported: no binomial coefficient, Dirichlet constant or Jacobian."""
    return with_prior(_log_likelihood(votes, mixture, np.empty((0, 0, 0))), mixture)


def memberships(votes: Votes, mixture: Floats) -> Floats:
    """The chance that each cell's precinct is in each cluster: (clusters, rows, WIDTH)."""
    chances = np.empty((mixture.shape[1], *votes.left.shape))
    _log_likelihood(votes, mixture, chances)
    return chances


def as_singles(values: Floats | Singles) -> Singles:
    singles = single_scratch(values.size // WIDTH)
    singles[:] = values.ravel()
    return singles


@helper
def added(peak: Lanes, odds: Lanes, rival: Lanes) -> tuple[Lanes, Lanes]:
    """Add 2^rival to a sum that is held as 2^peak × odds."""
    lead = rival - peak
    ratio = single_decay(lead)
    return if_less(peak, rival, rival, peak), if_less(0.0, lead, odds * ratio + 1.0, odds + ratio)
