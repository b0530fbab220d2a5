"""EM for the spatial mixture, which climbs from any point to the mode above it."""

import math

import numpy as np

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import helper, kernel
from electorate.kernels.lanes import WIDTH, Lanes, broadcast, if_less, load, scratch, store, total
from electorate.kernels.spatial_density import (
    INTERCEPT,
    LOG_WEIGHT,
    MEAN_PRIOR_VARIANCE,
    SLOPE,
    fill_terms,
    log_posterior,
    log_prior,
    normalise_weights,
    score,
)
from electorate.kernels.spatial_layout import Votes
from electorate.kernels.special import exp2, normal_tails

MAX_CYCLES = 1000
# An emptied cluster keeps this many precincts, so that its log weight stays finite.
_FEWEST_PRECINCTS = 1e-10
_PRECINCTS, _LEFT, _RIGHT = range(3)


@helper
def _fill_odds(odds: Floats, terms: Floats, clusters: int, left_votes: Lanes, right_votes: Lanes) -> Lanes:
    """Each cluster's odds against a precinct's likeliest one. Returns the factor that makes them chances."""
    peak = broadcast(-math.inf)
    for cluster in range(clusters):
        rival = score(terms, cluster, left_votes, right_votes)
        store(odds, cluster, rival)
        peak = if_less(peak, rival, rival, peak)
    summed = broadcast(0.0)
    for cluster in range(clusters):
        gap = load(odds, cluster) - peak
        # Stopping at 2⁻⁵⁰⁰ keeps later products clear of subnormal numbers, which are slow.
        relative = exp2(if_less(gap, -500.0, -500.0, gap))
        store(odds, cluster, relative)
        summed += relative
    return 1.0 / summed


@kernel
def memberships(votes: Votes, mixture: Floats) -> Floats:
    """The chance that each cell's precinct is in each cluster: (clusters, rows, WIDTH)."""
    left, right, starts, midpoint, _, _ = votes
    clusters = mixture.shape[1]
    terms, odds = scratch(3 * clusters), scratch(clusters)
    chances = np.empty((clusters, len(left), WIDTH))
    for panel in range(len(starts) - 1):
        fill_terms(terms, mixture, load(midpoint, panel))
        for row in range(starts[panel], starts[panel + 1]):
            to_chance = _fill_odds(odds, terms, clusters, load(left, row), load(right, row))
            for cluster in range(clusters):
                store(chances, cluster * len(left) + row, load(odds, cluster) * to_chance)
    return chances


@helper
def _expected_counts(votes: Votes, mixture: Floats) -> Floats:
    """The E step: precincts, left votes and right votes, in rows ordered by panel, cluster and kind."""
    left, right, starts, midpoint, _, precincts = votes
    clusters, panels = mixture.shape[1], len(starts) - 1
    terms, odds, counts = scratch(3 * clusters), scratch(clusters), scratch(3 * clusters * panels)
    for panel in range(panels):
        fill_terms(terms, mixture, load(midpoint, panel))
        for at in range(3 * clusters * panel, 3 * clusters * (panel + 1)):
            store(counts, at, 0.0)
        filled = load(precincts, panel)
        for row in range(starts[panel], starts[panel + 1]):
            left_votes, right_votes = load(left, row), load(right, row)
            to_chance = _fill_odds(odds, terms, clusters, left_votes, right_votes)
            to_chance = if_less(row - starts[panel], filled, to_chance, 0.0)
            for cluster in range(clusters):
                chance, at = load(odds, cluster) * to_chance, 3 * (clusters * panel + cluster)
                store(counts, at + _PRECINCTS, load(counts, at + _PRECINCTS) + chance)
                store(counts, at + _LEFT, load(counts, at + _LEFT) + chance * left_votes)
                store(counts, at + _RIGHT, load(counts, at + _RIGHT) + chance * right_votes)
    return counts


@helper
def _newton_step(
    votes: Votes, counts: Floats, cluster: int, clusters: int, intercept: float, slope: float
) -> tuple[float, float, float]:
    """One cluster's share of the EM objective, a probit regression on the midpoint, and the step up it."""
    value = pull = pull_slope = bend = bend_mixed = bend_slope = broadcast(0.0)
    for panel in range(len(votes.midpoint)):
        at, copies = 3 * (clusters * panel + cluster), load(votes.copies, panel)
        left_votes, right_votes = copies * load(counts, at + _LEFT), copies * load(counts, at + _RIGHT)
        midpoint = load(votes.midpoint, panel)
        z = intercept + slope * midpoint
        log_left, log_right, left_hazard, right_hazard = normal_tails(z)
        first = left_votes * left_hazard - right_votes * right_hazard
        second = left_votes * left_hazard * (left_hazard + z) + right_votes * right_hazard * (
            right_hazard - z
        )
        value += left_votes * log_left + right_votes * log_right
        pull += first
        pull_slope += first * midpoint
        bend += second
        bend_mixed += second * midpoint
        bend_slope += second * midpoint * midpoint

    mean, stiffness = -intercept / slope, 1 / (MEAN_PRIOR_VARIANCE * slope * slope)
    up_intercept = total(pull) - stiffness * intercept
    up_slope = total(pull_slope) - stiffness * intercept * mean + 4 / slope - 2 * slope
    curve = total(bend) + stiffness
    curve_mixed = total(bend_mixed) + 2 * stiffness * mean
    curve_slope = total(bend_slope) + 3 * stiffness * mean * mean + 4 / (slope * slope) + 2
    if curve * curve_slope <= curve_mixed * curve_mixed:
        # The prior on μ is not concave here. Its Gauss-Newton part is.
        curve_mixed -= stiffness * mean
    determinant = curve * curve_slope - curve_mixed * curve_mixed
    return (
        total(value) + log_prior(intercept, slope),
        (curve_slope * up_intercept - curve_mixed * up_slope) / determinant,
        (curve * up_slope - curve_mixed * up_intercept) / determinant,
    )


@kernel
def em_step(votes: Votes, mixture: Floats) -> Floats:
    """New weights, and one damped Newton step for each cluster. The log-posterior never falls."""
    counts, clusters = _expected_counts(votes, mixture), mixture.shape[1]
    improved = np.empty((3, clusters))
    for cluster in range(clusters):
        members = broadcast(0.0)
        for panel in range(len(votes.copies)):
            members += load(votes.copies, panel) * load(counts, 3 * (clusters * panel + cluster) + _PRECINCTS)
        improved[LOG_WEIGHT, cluster] = math.log(max(total(members), _FEWEST_PRECINCTS))
        intercept, slope = mixture[INTERCEPT, cluster], mixture[SLOPE, cluster]
        before = intercept_step = slope_step = 0.0
        # The first pass finds the step, and the others halve it until it gains.
        for attempt in range(30):
            trial = _newton_step(
                votes, counts, cluster, clusters, intercept + intercept_step, slope + slope_step
            )
            if attempt == 0:
                before = trial[0] - 1e-13 * abs(trial[0])
                shrink = min(1.0, 0.75 * slope / -trial[2]) if trial[2] < 0 else 1.0
                intercept_step, slope_step = shrink * trial[1], shrink * trial[2]
            elif trial[0] >= before:
                intercept, slope = intercept + intercept_step, slope + slope_step
                break
            else:
                intercept_step, slope_step = intercept_step / 2, slope_step / 2
        improved[INTERCEPT, cluster], improved[SLOPE, cluster] = intercept, slope
    normalise_weights(improved)
    return improved


@helper
def _extrapolated(start: Floats, once: Floats, twice: Floats, longest: float) -> tuple[Floats, float]:
    """SQUAREM's leap along the path of two EM steps (Varadhan and Roland 2008), and its length."""
    speed = turn = 0.0
    for row in range(3):
        for cluster in range(start.shape[1]):
            # A nearly empty cluster wanders far at no gain, and must not set the pace.
            weight = math.exp(twice[LOG_WEIGHT, cluster])
            speed += weight * (once[row, cluster] - start[row, cluster]) ** 2
            turn += weight * (twice[row, cluster] - 2 * once[row, cluster] + start[row, cluster]) ** 2
    length = min(math.sqrt(speed / turn), longest) if speed > turn else 1.0
    leap = np.empty(start.shape)
    for row in range(3):
        for cluster in range(start.shape[1]):
            leap[row, cluster] = (
                (1 - length) ** 2 * start[row, cluster]
                + 2 * length * (1 - length) * once[row, cluster]
                + length**2 * twice[row, cluster]
            )
    normalise_weights(leap)
    return leap, length


@kernel
def polish(votes: Votes, mixture: Floats, tolerance: float) -> tuple[Floats, float]:
    """The mode above `mixture` and its log-posterior. Stops when two cycles each gain under `tolerance`."""
    value, longest, idle = -math.inf, 2.0, 0
    for _ in range(MAX_CYCLES):
        once = em_step(votes, mixture)
        twice = em_step(votes, once)
        mixture, length = _extrapolated(mixture, once, twice, longest)
        mixture = em_step(votes, mixture)
        reached = log_posterior(votes, mixture)
        if reached > value:
            longest *= 2.0 if length == longest else 1.0
        else:
            mixture, reached, longest = twice, log_posterior(votes, twice), max(length / 2, 1.0)
        idle = 0 if reached - value > tolerance else idle + 1
        value = reached
        if idle == 2:
            break
    return mixture, value
