"""Groups' support for the Democrat, from each unit's vote totals (Blue Ripple Politics' preference model).

A unit's Democratic votes are Normal with mean Σ V p and variance Σ V p(1 − p), over its groups' voters V
and their support p.
"""

import math
from typing import NamedTuple

import numpy as np

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.compiler import helper, kernel
from electorate.kernels.lanes import WIDTH, Lanes, broadcast, load, scratch, store, total
from electorate.kernels.special import log
from electorate.kernels.target import density_of

# Support stays this far inside [0, 1], where a unit with only one group would have no variance.
MARGIN = 1e-7
_MAX_STEPS = 500
_LEAST_DAMPING = 1e-9


class PackedVotes(NamedTuple):
    """Two-party `voters` (groups, slots), and by slot `dem_votes` and how many times the unit counts.

    The slots are the units, and then enough that count for nothing to fill a block of lanes.
    """

    voters: Floats
    dem_votes: Floats
    copies: Floats

    @classmethod
    def of(cls, voters: Floats, dem_votes: Floats) -> "PackedVotes":
        """Every unit, counted once."""
        groups, units = voters.shape
        rows = scratch((groups + 2) * -(-units // WIDTH)).reshape(groups + 2, -1)
        rows[:] = 1
        rows[:groups, :units], rows[-2, :units], rows[-1, units:] = voters, dem_votes, 0
        return cls(rows[:groups], rows[-2], rows[-1])


@kernel
def adjusted_voters(people: Floats, turnout: Floats, total_votes: Floats) -> Floats:
    """Voters (groups, units), once each unit's log odds of voting are shifted to give its total votes.

    The shift δ solves Σ N logistic(logit t + δ) = total (Ghitza and Gelman 2013). That sum is concave in
    e^δ, so Newton's method rises to the root from zero and cannot overshoot. Where everyone voted there is
    no root, and the voters are its limit: the people.
    """
    groups, units = people.shape
    voters = np.empty((groups, units))
    for unit in range(units):
        odds_ratio = 0.0
        for _ in range(_MAX_STEPS):
            shortfall, slope = total_votes[unit], 0.0
            for group in range(groups):
                national_odds = turnout[group] / (1 - turnout[group])
                abstaining = 1 / (1 + national_odds * odds_ratio)
                voters[group, unit] = people[group, unit] * national_odds * odds_ratio * abstaining
                shortfall -= voters[group, unit]
                slope += people[group, unit] * national_odds * abstaining * abstaining
            if shortfall <= 1e-13 * total_votes[unit]:
                break
            odds_ratio += shortfall / slope
    return voters


@helper
def _residual_and_variance(support: Floats, votes: PackedVotes, block: int) -> tuple[Lanes, Lanes]:
    blocks = votes.copies.size // WIDTH
    residual, variance = load(votes.dem_votes, block), broadcast(0.0)
    for group in range(support.size):
        voters, share = load(votes.voters, group * blocks + block), support[group]
        residual -= voters * share
        variance += voters * (share * (1 - share))
    return residual, variance


@kernel
def log_likelihood(support: Floats, votes: PackedVotes, jacobian: float) -> float:
    """The units' Normal log densities, summed, plus `jacobian` times Σ log p(1 − p); −∞ outside (0, 1).

    With a `jacobian` of 1, it is the density of the log odds under a prior that is uniform in support.
    """
    prior = 0.0
    for group in range(support.size):
        if not 0 < support[group] < 1:
            return -math.inf
        prior += math.log(support[group] * (1 - support[group]))
    deviance = broadcast(0.0)
    for block in range(votes.copies.size // WIDTH):
        residual, variance = _residual_and_variance(support, votes, block)
        deviance += load(votes.copies, block) * (residual * residual / variance + log(math.tau * variance))
    return float(jacobian * prior - 0.5 * total(deviance))


@kernel
def gradient_and_information(support: Floats, votes: PackedVotes, jacobian: float) -> tuple[Floats, Floats]:
    """The gradient of `log_likelihood`, and minus its Hessian.

    Both follow by the chain rule: in p, a unit's mean has slope V, and its variance V(1 − 2p).
    """
    groups, blocks = support.size, votes.copies.size // WIDTH
    by_mean, by_variance, by_mean_twice, by_both, by_variance_twice = 0, 1, 2, 3, 4
    slopes = scratch(5 * blocks)
    for block in range(blocks):
        residual, variance = _residual_and_variance(support, votes, block)
        precision = 1.0 / variance
        scaled, copies, row = residual * precision, load(votes.copies, block), 5 * block
        store(slopes, row + by_mean, copies * scaled)
        store(slopes, row + by_variance, copies * 0.5 * (scaled * scaled - precision))
        store(slopes, row + by_mean_twice, copies * precision)
        store(slopes, row + by_both, copies * precision * scaled)
        store(slopes, row + by_variance_twice, copies * precision * (scaled * scaled - 0.5 * precision))

    gradient, information = np.empty(groups), np.empty((groups, groups))
    for group in range(groups):
        tilt = 1 - 2 * support[group]
        for other in range(group + 1):
            other_tilt, curvature = 1 - 2 * support[other], broadcast(0.0)
            for block in range(blocks):
                pair = load(votes.voters, group * blocks + block) * load(votes.voters, other * blocks + block)
                curvature += pair * (
                    load(slopes, 5 * block + by_mean_twice)
                    + (tilt + other_tilt) * load(slopes, 5 * block + by_both)
                    + (tilt * other_tilt) * load(slopes, 5 * block + by_variance_twice)
                )
            information[group, other] = information[other, group] = total(curvature)
        through_mean = through_variance = broadcast(0.0)
        for block in range(blocks):
            voters = load(votes.voters, group * blocks + block)
            through_mean += voters * load(slopes, 5 * block + by_mean)
            through_variance += voters * load(slopes, 5 * block + by_variance)
        up, down = 1 / support[group], 1 / (1 - support[group])
        gradient[group] = total(through_mean + tilt * through_variance) + jacobian * (up - down)
        information[group, group] += 2 * total(through_variance) + jacobian * (up * up + down * down)
    return gradient, information


@helper
def _newton_step(support: Floats, gradient: Floats, information: Floats, damping: float) -> Floats:
    """Solve (information + damping × its diagonal) step = gradient, for the groups that no bound holds.

    The step is NaN where that matrix is not positive definite.
    """
    groups = support.size
    system, step = np.empty((groups, groups)), np.empty(groups)
    for group in range(groups):
        held = support[group] <= MARGIN if gradient[group] < 0 else support[group] >= 1 - MARGIN
        for other in range(groups):
            system[group, other] = information[group, other]
        system[group, group] += math.inf if held else damping * (abs(information[group, group]) + 1)
        step[group] = gradient[group]
    for pivot in range(groups):
        if not system[pivot, pivot] > 0:
            step[pivot] = math.nan
        for row in range(pivot + 1, groups):
            factor = system[row, pivot] / system[pivot, pivot]
            step[row] -= factor * step[pivot]
            for column in range(pivot + 1, groups):
                system[row, column] -= factor * system[pivot, column]
    for row in range(groups - 1, -1, -1):
        for column in range(row + 1, groups):
            step[row] -= system[row, column] * step[column]
        step[row] /= system[row, row]
    return step


@density_of(PackedVotes)
def _log_posterior(target: PackedVotes, point: Floats) -> float:
    """The point is the log odds of support."""
    support = np.empty(point.size)
    for group in range(point.size):
        support[group] = 1 / (1 + math.exp(-point[group]))
    return log_likelihood(support, target, 1.0)


@kernel
def maximise(start: Floats, votes: PackedVotes, jacobian: float) -> tuple[Floats, bool]:
    """The support in [0, 1] that maximises `log_likelihood`, and whether the search converged.

    Projected Newton steps with Levenberg-Marquardt damping.
    """
    groups = start.size
    support, trial = np.empty(groups), np.empty(groups)
    for group in range(groups):
        support[group] = min(max(start[group], MARGIN), 1 - MARGIN)
    value, damping = log_likelihood(support, votes, jacobian), _LEAST_DAMPING
    for _ in range(_MAX_STEPS):
        gradient, information = gradient_and_information(support, votes, jacobian)
        while True:
            step = _newton_step(support, gradient, information, damping)
            promised = 0.0
            for group in range(groups):
                promised += gradient[group] * step[group]
                trial[group] = min(max(support[group] + step[group], MARGIN), 1 - MARGIN)
            if promised <= 1e-12 * (1 + abs(value)):
                return support, True
            if not math.isnan(promised):
                trial_value = log_likelihood(trial, votes, jacobian)
                if trial_value > value:
                    break
            if damping > 1e20:
                return support, False
            damping = max(10 * damping, 1e-4)
        support, trial, value = trial, support, trial_value
        damping = max(damping / 30, _LEAST_DAMPING)
    return support, False


@kernel
def refitted(best: Floats, votes: PackedVotes, copies: Integers) -> Floats:
    """The best support (resamples, groups), with the units counted as often as each row of `copies` says.

    It is NaN for a group that a resample lacks.
    """
    (resamples, units), groups = copies.shape, best.size
    supports = np.empty((resamples, groups))
    resample = PackedVotes(votes.voters, votes.dem_votes, votes.copies.copy())
    for row in range(resamples):
        for unit in range(units):
            resample.copies[unit] = copies[row, unit]
        support, _ = maximise(best, resample, 0.0)
        for group in range(groups):
            voters = 0.0
            for unit in range(units):
                voters += votes.voters[group, unit] * resample.copies[unit]
            supports[row, group] = support[group] if voters > 0 else math.nan
    return supports
