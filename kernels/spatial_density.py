"""The log-posterior of the mixture of spatial voting models (Nahm 2015).

A mixture is a (3, clusters) array of log weights, intercepts −μ/σ and slopes 1/σ, so that a cluster's left
share is Φ(intercept + slope × midpoint).
"""

import math
from typing import NamedTuple

import numpy as np

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import helper, kernel
from electorate.kernels.lanes import Lanes, broadcast, if_less, load, scratch, store, total
from electorate.kernels.spatial_layout import Votes
from electorate.kernels.special import LN2, LOG2_E, ROOT_TWO_PI, exp2, log, normal_tails
from electorate.kernels.target import density_of

LOG_WEIGHT, INTERCEPT, SLOPE = range(3)
MEAN_PRIOR_VARIANCE = 100.0
_LOG_PRIOR_CONSTANT = -math.log(ROOT_TWO_PI * math.sqrt(MEAN_PRIOR_VARIANCE))


@helper
def log_prior(intercept: float, slope: float) -> float:
    """log Normal(μ; 0, 10) + log InvGamma(σ²; 1, 1) for one cluster."""
    mean = -intercept / slope
    return _LOG_PRIOR_CONSTANT - mean * mean / (2 * MEAN_PRIOR_VARIANCE) + 4 * math.log(slope) - slope * slope


@helper
def fill_terms(terms: Floats, mixture: Floats, midpoint: Lanes) -> None:
    """Three rows for each cluster: log θ, log p and log(1 − p), in base 2, where exp is cheapest."""
    for cluster in range(mixture.shape[1]):
        log_left, log_right, _, _ = normal_tails(
            mixture[INTERCEPT, cluster] + mixture[SLOPE, cluster] * midpoint
        )
        store(terms, 3 * cluster, mixture[LOG_WEIGHT, cluster] * LOG2_E)
        store(terms, 3 * cluster + 1, log_left * LOG2_E)
        store(terms, 3 * cluster + 2, log_right * LOG2_E)


@helper
def score(terms: Floats, cluster: int, left_votes: Lanes, right_votes: Lanes) -> Lanes:
    """log₂ of the chance that a precinct is in this cluster and votes as it did."""
    row = 3 * cluster
    return load(terms, row) + left_votes * load(terms, row + 1) + right_votes * load(terms, row + 2)


@helper
def _peak_score(losers: Floats, terms: Floats, clusters: int, left_votes: Lanes, right_votes: Lanes) -> Lanes:
    """The highest of the clusters' scores. The others go into `losers`."""
    peak = score(terms, 0, left_votes, right_votes)
    for cluster in range(1, clusters):
        rival = score(terms, cluster, left_votes, right_votes)
        store(losers, cluster - 1, if_less(rival, peak, rival, peak))
        peak = if_less(peak, rival, rival, peak)
    return peak


@kernel
def log_posterior(votes: Votes, mixture: Floats) -> float:
    """The log-posterior as it is reported: no binomial coefficient, Dirichlet constant or Jacobian."""
    left, right, starts, midpoint, copies, _ = votes
    clusters = mixture.shape[1]
    prior = 0.0
    for cluster in range(clusters):
        prior += log_prior(mixture[INTERCEPT, cluster], mixture[SLOPE, cluster])
    terms, upper_losers, lower_losers = scratch(3 * clusters), scratch(clusters), scratch(clusters)
    likelihood = broadcast(0.0)
    for panel in range(len(starts) - 1):
        fill_terms(terms, mixture, load(midpoint, panel))
        peaks, product = broadcast(0.0), broadcast(1.0)
        # Two rows at a time give the CPU enough independent work. A peak's own term is 2⁰, and needs no exp.
        for row in range(starts[panel], starts[panel + 1], 2):
            upper_peak = _peak_score(upper_losers, terms, clusters, load(left, row), load(right, row))
            lower_peak = _peak_score(lower_losers, terms, clusters, load(left, row + 1), load(right, row + 1))
            upper_sum = lower_sum = broadcast(1.0)
            for loser in range(clusters - 1):
                upper_sum += exp2(load(upper_losers, loser) - upper_peak)
                lower_sum += exp2(load(lower_losers, loser) - lower_peak)
            peaks += upper_peak + lower_peak
            product *= upper_sum * lower_sum
        likelihood += load(copies, panel) * (peaks * LN2 + log(product))
    value: float = prior + total(likelihood)
    return value if value < math.inf else -math.inf


@helper
def normalise_weights(mixture: Floats) -> None:
    largest, weights = -math.inf, 0.0
    for cluster in range(mixture.shape[1]):
        largest = max(largest, mixture[LOG_WEIGHT, cluster])
    for cluster in range(mixture.shape[1]):
        weights += math.exp(mixture[LOG_WEIGHT, cluster] - largest)
    for cluster in range(mixture.shape[1]):
        mixture[LOG_WEIGHT, cluster] = mixture[LOG_WEIGHT, cluster] - largest - math.log(weights)


class SamplerTarget(NamedTuple):
    """The posterior over log weight ratios to the first cluster, intercepts and slopes: nearly Gaussian."""

    votes: Votes


@density_of(SamplerTarget)
def _sampler_density(target: SamplerTarget, point: Floats) -> float:
    clusters = (len(point) + 1) // 3
    mixture = np.empty((3, clusters))
    for cluster in range(clusters):
        mixture[LOG_WEIGHT, cluster] = point[cluster - 1] if cluster else 0.0
        mixture[INTERCEPT, cluster] = point[clusters + cluster - 1]
        mixture[SLOPE, cluster] = point[2 * clusters + cluster - 1]
        if mixture[SLOPE, cluster] <= 0:
            return -math.inf
    normalise_weights(mixture)
    # The Jacobian is Πθ for the weights, and proportional to slope⁻⁴ for each cluster's (μ, σ²).
    log_jacobian = 0.0
    for cluster in range(clusters):
        log_jacobian += mixture[LOG_WEIGHT, cluster] - 4 * math.log(mixture[SLOPE, cluster])
    return log_posterior(target.votes, mixture) + log_jacobian


class PowellTarget(NamedTuple):
    """The log-posterior over the thesis's unbounded coordinates: softmax scores, means and log sds."""

    votes: Votes


@density_of(PowellTarget)
def _powell_objective(target: PowellTarget, point: Floats) -> float:
    clusters = len(point) // 3
    mixture = np.empty((3, clusters))
    for cluster in range(clusters):
        mixture[LOG_WEIGHT, cluster] = point[cluster]
        mixture[SLOPE, cluster] = math.exp(-point[2 * clusters + cluster])
        mixture[INTERCEPT, cluster] = -point[clusters + cluster] * mixture[SLOPE, cluster]
    normalise_weights(mixture)
    return log_posterior(target.votes, mixture)
