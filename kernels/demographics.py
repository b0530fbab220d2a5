"""Groups' support for the Democrat, from each unit's vote totals (Blue Ripple Politics' preference model).

A unit's Democratic votes are Normal with mean Σ V p and variance Σ V p(1 − p), over its groups' voters V
and their support p.
"""

import math
from typing import NamedTuple

import numpy as np

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import helper, kernel, summing_kernel
from electorate.kernels.special import log
from electorate.kernels.target import density_of

# Support stays this far inside [0, 1], where a unit with only one group would have no variance.
MARGIN = 1e-7
_MAX_STEPS = 500
_LEAST_DAMPING = 1e-9


class Votes(NamedTuple):
    """Two-party `voters` (groups, units), `dem_votes` (units) and how many times each unit counts."""

    voters: Floats
    dem_votes: Floats
    copies: Floats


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


@kernel
def _residuals_and_variances(support: Floats, votes: Votes) -> tuple[Floats, Floats]:
    groups, units = votes.voters.shape
    residual, variance = np.empty(units), np.empty(units)
    for unit in range(units):
        residual[unit], variance[unit] = votes.dem_votes[unit], 0.0
    for group in range(groups):
        share = support[group]
        for unit in range(units):
            residual[unit] -= votes.voters[group, unit] * share
            variance[unit] += votes.voters[group, unit] * (share * (1 - share))
    return residual, variance


@summing_kernel
def log_likelihood(support: Floats, votes: Votes) -> float:
    """The units' Normal log densities, summed; −∞ outside (0, 1)."""
    for share in support:
        if not 0 < share < 1:
            return -math.inf
    residual, variance = _residuals_and_variances(support, votes)
    total = 0.0
    for unit in range(residual.size):
        total += votes.copies[unit] * (
            residual[unit] * residual[unit] / variance[unit] + log(math.tau * variance[unit])
        )
    return -0.5 * total


@summing_kernel
def gradient_and_information(support: Floats, votes: Votes) -> tuple[Floats, Floats]:
    """The log likelihood's gradient, and minus its Hessian.

    Both follow by the chain rule: in p, a unit's mean has slope V, and its variance V(1 − 2p).
    """
    groups, units = votes.voters.shape
    residual, variance = _residuals_and_variances(support, votes)
    by_mean, by_variance = np.empty(units), np.empty(units)
    by_mean_twice, by_both, by_variance_twice = np.empty(units), np.empty(units), np.empty(units)
    for unit in range(units):
        precision = 1 / variance[unit]
        scaled, copies = residual[unit] * precision, votes.copies[unit]
        by_mean[unit] = copies * scaled
        by_variance[unit] = copies * 0.5 * (scaled * scaled - precision)
        by_mean_twice[unit] = copies * precision
        by_both[unit] = copies * precision * scaled
        by_variance_twice[unit] = copies * precision * (scaled * scaled - 0.5 * precision)

    gradient, information = np.empty(groups), np.empty((groups, groups))
    for group in range(groups):
        tilt = 1 - 2 * support[group]
        for other in range(group + 1):
            other_tilt, total = 1 - 2 * support[other], 0.0
            for unit in range(units):
                total += (votes.voters[group, unit] * votes.voters[other, unit]) * (
                    by_mean_twice[unit]
                    + (tilt + other_tilt) * by_both[unit]
                    + (tilt * other_tilt) * by_variance_twice[unit]
                )
            information[group, other] = information[other, group] = total
        through_mean, through_variance = 0.0, 0.0
        for unit in range(units):
            through_mean += votes.voters[group, unit] * by_mean[unit]
            through_variance += votes.voters[group, unit] * by_variance[unit]
        gradient[group] = through_mean + tilt * through_variance
        information[group, group] += 2 * through_variance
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


@helper
def _objective(support: Floats, votes: Votes, jacobian: float) -> float:
    value = log_likelihood(support, votes)
    for share in support:
        value += jacobian * math.log(share * (1 - share))
    return value


@density_of(Votes)
def _log_posterior(target: Votes, point: Floats) -> float:
    """The density of the log odds of support, under a prior that is uniform in support."""
    support = np.empty(point.size)
    for group in range(point.size):
        support[group] = 1 / (1 + math.exp(-point[group]))
    return _objective(support, target, 1.0)


@kernel
def maximise(start: Floats, votes: Votes, jacobian: float) -> tuple[Floats, bool]:
    """The support in [0, 1] that maximises the likelihood, and whether the search converged.

    Projected Newton steps with Levenberg-Marquardt damping. `jacobian` times Σ log p(1 − p) is added to the
    log likelihood: 0 gives its maximum, and 1 the peak of the posterior of the log odds.
    """
    groups = start.size
    support, trial = np.empty(groups), np.empty(groups)
    for group in range(groups):
        support[group] = min(max(start[group], MARGIN), 1 - MARGIN)
    value, damping = _objective(support, votes, jacobian), _LEAST_DAMPING
    for _ in range(_MAX_STEPS):
        gradient, information = gradient_and_information(support, votes)
        for group in range(groups):
            up, down = 1 / support[group], 1 / (1 - support[group])
            gradient[group] += jacobian * (up - down)
            information[group, group] += jacobian * (up * up + down * down)
        while True:
            step = _newton_step(support, gradient, information, damping)
            promised = 0.0
            for group in range(groups):
                promised += gradient[group] * step[group]
                trial[group] = min(max(support[group] + step[group], MARGIN), 1 - MARGIN)
            if promised <= 1e-12 * (1 + abs(value)):
                return support, True
            if not math.isnan(promised):
                trial_value = _objective(trial, votes, jacobian)
                if trial_value > value:
                    break
            if damping > 1e20:
                return support, False
            damping = max(10 * damping, 1e-4)
        support, trial, value = trial, support, trial_value
        damping = max(damping / 30, _LEAST_DAMPING)
    return support, False
