"""EM for the spatial mixture, accelerated by L-BFGS, which climbs from any point to the mode above it.

An EM step is the gradient times the inverse of the complete-data information. L-BFGS starts from that
matrix, and learns from its latest steps how much flatter the real posterior is.
"""

import math
from typing import NamedTuple

import numpy as np

from electorate.kernels.arrays import Flags, Floats, Integers, Singles
from electorate.kernels.compiler import helper, inlined, kernel
from electorate.kernels.lanes import (
    Lanes,
    broadcast,
    if_less,
    load,
    scratch,
    single_scratch,
    store,
    to_double,
    to_single,
    total,
)
from electorate.kernels.spatial_density import (
    INTERCEPT,
    LOG_WEIGHT,
    MEAN_PRIOR_VARIANCE,
    SLOPE,
    fill_scores,
    log_posterior,
    normalise_weights,
    with_prior,
)
from electorate.kernels.spatial_layout import Votes
from electorate.kernels.special import LN2, LOG2_E, log, normal_tails, single_decay

MAX_PASSES = 3000
_MEMORY = 8
_SHORTEST = 1e-9
# A step that meets less than this share of the curvature expected teaches nothing, and is doubled instead.
_FLATTEST = 0.02
# A climb is hopeless when so many steps, each as good as the best of its last three, would still fall short.
_PATIENCE = 30
# An emptied cluster keeps this many precincts, so that its log weight stays finite.
_FEWEST_PRECINCTS = 1e-10
# As shares of the log-posterior: how far single precision blurs it, and the gain that a step promises.
_VALUE_NOISE, _GAIN_NOISE = 1e-7, 1e-13
_PRECINCTS, _LEFT, _RIGHT = range(3)
_MEMBERS, _PULL, _PULL_SLOPE, _BEND, _BEND_MIXED, _BEND_SLOPE = range(6)
_CROSS = 3


class _Point(NamedTuple):
    """`inverse` has EM's matrix: its diagonal in three rows, then the terms between intercepts and slopes."""

    mixture: Floats
    value: float
    gradient: Floats
    inverse: Floats


@helper
def _add(sums: Floats | Singles, row: int, lanes: Lanes) -> None:
    store(sums, row, load(sums, row) + lanes)


@helper
def _expectations(votes: Votes, mixture: Floats) -> tuple[float, Floats]:
    """The E step: the log-likelihood, and six sums for each cluster's probit regression on the midpoint."""
    left, right, starts, midpoints, all_copies, precincts = votes
    clusters = mixture.shape[1]
    terms, odds, counts = single_scratch(3 * clusters), single_scratch(clusters), single_scratch(3 * clusters)
    hazards, sums = scratch(2 * clusters), scratch(6 * clusters)
    for at in range(6 * clusters):
        store(sums, at, 0.0)
    likelihood = broadcast(0.0)
    for panel in range(len(starts) - 1):
        midpoint, copies = load(midpoints, panel), load(all_copies, panel)
        for cluster in range(clusters):
            z = mixture[INTERCEPT, cluster] + mixture[SLOPE, cluster] * midpoint
            log_left, log_right, left_hazard, right_hazard = normal_tails(z)
            store(terms, 3 * cluster, mixture[LOG_WEIGHT, cluster] * LOG2_E)
            store(terms, 3 * cluster + 1, to_single(log_left * LOG2_E))
            store(terms, 3 * cluster + 2, to_single(log_right * LOG2_E))
            store(hazards, 2 * cluster, left_hazard)
            store(hazards, 2 * cluster + 1, right_hazard)
        for at in range(3 * clusters):
            store(counts, at, 0.0)

        peaks, product, filled = broadcast(0.0), broadcast(1.0), to_single(load(precincts, panel))
        for row in range(starts[panel], starts[panel + 1]):
            left_votes, right_votes = to_single(load(left, row)), to_single(load(right, row))
            peak = fill_scores(odds, terms, 0, left_votes, right_votes)
            summed = to_single(broadcast(0.0))
            for cluster in range(clusters):
                store(odds, cluster, single_decay(load(odds, cluster) - peak))
                summed += load(odds, cluster)
            peaks, product = peaks + to_double(peak), product * to_double(summed)
            each = if_less(row - starts[panel], filled, 1.0 / summed, 0.0)
            each_left, each_right = each * left_votes, each * right_votes
            for cluster in range(clusters):
                relative = load(odds, cluster)
                _add(counts, 3 * cluster + _PRECINCTS, relative * each)
                _add(counts, 3 * cluster + _LEFT, relative * each_left)
                _add(counts, 3 * cluster + _RIGHT, relative * each_right)
        likelihood += copies * (peaks * LN2 + log(product))

        for cluster in range(clusters):
            z, at = mixture[INTERCEPT, cluster] + mixture[SLOPE, cluster] * midpoint, 6 * cluster
            left_hazard, right_hazard = load(hazards, 2 * cluster), load(hazards, 2 * cluster + 1)
            left_pull = copies * to_double(load(counts, 3 * cluster + _LEFT)) * left_hazard
            right_pull = copies * to_double(load(counts, 3 * cluster + _RIGHT)) * right_hazard
            bend = left_pull * (left_hazard + z) + right_pull * (right_hazard - z)
            _add(sums, at + _MEMBERS, copies * to_double(load(counts, 3 * cluster + _PRECINCTS)))
            _add(sums, at + _PULL, left_pull - right_pull)
            _add(sums, at + _PULL_SLOPE, (left_pull - right_pull) * midpoint)
            _add(sums, at + _BEND, bend)
            _add(sums, at + _BEND_MIXED, bend * midpoint)
            _add(sums, at + _BEND_SLOPE, bend * midpoint * midpoint)
    totals = np.empty((clusters, 6))
    for at in range(6 * clusters):
        totals[at // 6, at % 6] = total(load(sums, at))
    return total(likelihood), totals


@kernel
def _evaluated(votes: Votes, mixture: Floats) -> _Point:
    """One pass over the precincts."""
    likelihood, sums = _expectations(votes, mixture)
    clusters, precincts = mixture.shape[1], 0.0
    for cluster in range(clusters):
        precincts += sums[cluster, _MEMBERS]
    gradient, inverse = np.empty((3, clusters)), np.empty((4, clusters))
    for cluster in range(clusters):
        members = max(sums[cluster, _MEMBERS], _FEWEST_PRECINCTS)
        # EM multiplies the weight by the ratio of members to those that the weight leads one to expect.
        log_ratio = math.log(members / precincts) - mixture[LOG_WEIGHT, cluster]
        excess = -members * math.expm1(-log_ratio)
        gradient[LOG_WEIGHT, cluster] = excess
        inverse[LOG_WEIGHT, cluster] = log_ratio / excess if excess else 1 / members

        intercept, slope = mixture[INTERCEPT, cluster], mixture[SLOPE, cluster]
        mean, stiffness = -intercept / slope, 1 / (MEAN_PRIOR_VARIANCE * slope * slope)
        gradient[INTERCEPT, cluster] = sums[cluster, _PULL] - stiffness * intercept
        gradient[SLOPE, cluster] = (
            sums[cluster, _PULL_SLOPE] - stiffness * intercept * mean + 4 / slope - 2 * slope
        )
        curve = sums[cluster, _BEND] + stiffness
        curve_mixed = sums[cluster, _BEND_MIXED] + 2 * stiffness * mean
        curve_slope = sums[cluster, _BEND_SLOPE] + 3 * stiffness * mean * mean + 4 / (slope * slope) + 2
        if curve * curve_slope <= curve_mixed * curve_mixed:
            # The prior on μ is not concave here. Its Gauss-Newton part is.
            curve_mixed -= stiffness * mean
        determinant = curve * curve_slope - curve_mixed * curve_mixed
        inverse[INTERCEPT, cluster], inverse[SLOPE, cluster] = curve_slope / determinant, curve / determinant
        inverse[_CROSS, cluster] = -curve_mixed / determinant
    return _Point(mixture, with_prior(likelihood, mixture), gradient, inverse)


@kernel
def _dot(first: Floats, second: Floats) -> float:
    product = 0.0
    for row in range(3):
        for cluster in range(first.shape[1]):
            product += first[row, cluster] * second[row, cluster]
    return product


@kernel
def _plus(first: Floats, times: float, second: Floats) -> Floats:
    result = np.empty(first.shape)
    for row in range(3):
        for cluster in range(first.shape[1]):
            result[row, cluster] = first[row, cluster] + times * second[row, cluster]
    return result


@helper
def _direction(point: _Point, steps: Floats, falls: Floats, known: int) -> Floats:
    """L-BFGS's two loops, over the latest steps and the gradient's falls, scaled to a product of 1."""
    oldest, shares, pull = max(known - _MEMORY, 0), np.empty(_MEMORY), point.gradient
    for age in range(known - 1, oldest - 1, -1):
        at = age % _MEMORY
        shares[at] = _dot(steps[at], pull)
        pull = _plus(pull, -shares[at], falls[at])
    direction = np.empty(pull.shape)
    for cluster in range(pull.shape[1]):
        for row in range(3):
            direction[row, cluster] = point.inverse[row, cluster] * pull[row, cluster]
        direction[INTERCEPT, cluster] += point.inverse[_CROSS, cluster] * pull[SLOPE, cluster]
        direction[SLOPE, cluster] += point.inverse[_CROSS, cluster] * pull[INTERCEPT, cluster]
    for age in range(oldest, known):
        at = age % _MEMORY
        direction = _plus(direction, shares[at] - _dot(falls[at], direction), steps[at])
    return direction


@inlined
def _polish(votes: Votes, mixture: Floats, tolerance: float, to_beat: float) -> tuple[Floats, float]:
    """The mode above `mixture` and its log-posterior. Stops when two steps each promise under `tolerance`.

    It stops short of the mode once it is too slow to reach the log-posterior `to_beat`.
    """
    point, clusters = _evaluated(votes, mixture), mixture.shape[1]
    steps, falls = np.empty((_MEMORY, 3, clusters)), np.empty((_MEMORY, 3, clusters))
    known, length, last, before_last = 0, 1.0, math.inf, math.inf
    for _ in range(MAX_PASSES):
        direction = _direction(point, steps, falls, known)
        rise = _dot(point.gradient, direction)
        promise = max(rise / 2, last)
        if not promise > max(tolerance, _GAIN_NOISE * abs(point.value)) or length < _SHORTEST:
            break
        noise = _VALUE_NOISE * abs(point.value)
        if point.value + noise + _PATIENCE * max(promise, before_last) < to_beat:
            return point.mixture, point.value
        last, before_last = rise / 2, last
        for cluster in range(clusters):
            if direction[SLOPE, cluster] < 0:
                length = min(length, -0.75 * point.mixture[SLOPE, cluster] / direction[SLOPE, cluster])
        moved = _plus(point.mixture, length, direction)
        normalise_weights(moved)
        trial = _evaluated(votes, moved)
        fall, gain = _plus(point.gradient, -1.0, trial.gradient), trial.value - point.value
        curvature = length * _dot(direction, fall)
        # The gradients still show a gain that is lost in the values' noise.
        if not (length * rise - curvature / 2 if abs(gain) < noise else gain) > 0:
            # Fall back on EM's own step, and then on halves of it.
            known, length = 0, 1.0 if known else length / 2
            continue
        point = trial
        if curvature < _FLATTEST * length**2 * rise:
            length *= 2
            continue
        at, scale = known % _MEMORY, 1 / math.sqrt(curvature)
        for row in range(3):
            for cluster in range(clusters):
                steps[at, row, cluster] = scale * length * direction[row, cluster]
                falls[at, row, cluster] = scale * fall[row, cluster]
        known, length = known + 1, 1.0
    return point.mixture, log_posterior(votes, point.mixture)


class Moves(NamedTuple):
    """Basin hopping's random numbers. Each array has a first axis of moves and a last of clusters.

    A move replaces the `reseeded` clusters with their `seeds`. It gives the `tilted` ones the slope of their
    `rival` times `factor`, and keeps their shares at the midpoint `pivot`.
    """

    reseeded: Flags
    seeds: Floats
    tilted: Flags
    rival: Integers
    factor: Floats
    pivot: float


@helper
def _moved(mixture: Floats, moves: Moves, move: int) -> Floats:
    moved = np.empty(mixture.shape)
    for cluster in range(mixture.shape[1]):
        source = moves.seeds[move] if moves.reseeded[move, cluster] else mixture
        for row in range(3):
            moved[row, cluster] = source[row, cluster]
        if moves.tilted[move, cluster]:
            moved[SLOPE, cluster] = mixture[SLOPE, moves.rival[move, cluster]] * moves.factor[move, cluster]
            moved[INTERCEPT, cluster] += (mixture[SLOPE, cluster] - moved[SLOPE, cluster]) * moves.pivot
    normalise_weights(moved)
    return moved


@kernel
def climb(
    votes: Votes, starts: Floats, moves: Moves, tolerance: float, hurried: bool
) -> tuple[Floats, Floats]:
    """Polish each of `starts`, and then each move, made from the best mode so far.

    Returns the mixtures and log-posteriors reached. If `hurried`, only those that set a record are modes.
    """
    count, clusters = len(starts) + len(moves.seeds), starts.shape[2]
    reached, heights, best = np.empty((count, 3, clusters)), np.empty(count), 0
    for turn in range(count):
        start = starts[turn] if turn < len(starts) else _moved(reached[best], moves, turn - len(starts))
        mode, height = _polish(votes, start, tolerance, heights[best] if hurried and turn else -math.inf)
        heights[turn] = height
        for row in range(3):
            for cluster in range(clusters):
                reached[turn, row, cluster] = mode[row, cluster]
        if height > heights[best]:
            best = turn
    return reached, heights


_NO_FLAGS = np.empty((0, 0), bool)
_NO_MOVES = Moves(
    _NO_FLAGS, np.empty((0, 0, 0)), _NO_FLAGS, np.empty((0, 0), np.int64), np.empty((0, 0)), 0.0
)


def polish(votes: Votes, mixture: Floats, tolerance: float) -> tuple[Floats, float]:
    """The mode above `mixture`, and its log-posterior."""
    [mode], [height] = climb(votes, mixture[None].copy(), _NO_MOVES, tolerance, False)
    return mode, float(height)
