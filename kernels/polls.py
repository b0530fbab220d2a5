"""The robust Kalman filter of the pooled generic-ballot model."""

import math

import numpy as np

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.compiler import kernel


@kernel
def filter_polls(
    day: Integers,
    share: Floats,
    variance: Floats,
    wild_chance: Floats,
    population: Integers,
    pollster: Integers,
    daily_variance: float,
    lean_variance: float,
    lean_kept: Floats,
    mean: Floats,
    covariance: Floats,
    track: Floats,
) -> None:
    """Take in polls in order of `day`.

    Poll i measures the sum of three states, with an error of `variance[i]`: state 0, the national share,
    which is a random walk; `population[i]`, a fixed effect; and `pollster[i]`, a lean that wanders around
    zero. Leans move independently, so each is brought up to date only when its pollster polls.

    With `wild_chance[i]`, the poll is instead uniform on [0, 1], and measures nothing. The posterior is then
    a mixture of two normals, which is replaced by the one with its moments (assumed density filtering).

    Args:
        lean_kept: (polls,) The correlation of the lean with its value at the pollster's previous poll.
        mean: (states,) The prior, which is overwritten with the posterior.
        covariance: (states, states) Likewise. The prior must be diagonal.
        track: (polls, 5) Receives the national share's mean and variance after each poll, how many standard
            deviations the poll lay from its prediction, its chance of being wild, and the log marginal
            likelihood so far.
    """
    with_poll = np.empty(mean.size)
    log_likelihood = 0.0
    # States that no poll has touched yet are independent of the rest, so the update skips them.
    touched = 0
    for poll in range(day.size):
        group, firm = population[poll], pollster[poll]
        touched = max(touched, group + 1, firm + 1)
        if poll > 0:
            covariance[0, 0] += daily_variance * (day[poll] - day[poll - 1])
        kept = lean_kept[poll]
        mean[firm] *= kept
        for state in range(touched):
            covariance[firm, state] *= kept
            covariance[state, firm] *= kept
        covariance[firm, firm] += (1 - kept * kept) * lean_variance
        for state in range(touched):
            with_poll[state] = covariance[0, state] + covariance[group, state] + covariance[firm, state]
        miss = share[poll] - mean[0] - mean[group] - mean[firm]
        miss_variance = with_poll[0] + with_poll[group] + with_poll[firm] + variance[poll]
        surprise = miss / math.sqrt(miss_variance)
        normal = math.exp(-0.5 * surprise * surprise) / math.sqrt(2 * math.pi * miss_variance)
        # The floor keeps a poll that may not be wild from having no density at all.
        density = (1 - wild_chance[poll]) * max(normal, 1e-300) + wild_chance[poll]
        wild = wild_chance[poll] / density
        for state in range(touched):
            gain = (1 - wild) * with_poll[state] / miss_variance
            mean[state] += gain * miss
            # Doubt about the poll adds the spread between believing it and ignoring it.
            narrowing = gain * (1 - wild * surprise * surprise)
            for other in range(touched):
                covariance[state, other] -= narrowing * with_poll[other]
        log_likelihood += math.log(density)
        track[poll, 0] = mean[0]
        track[poll, 1] = covariance[0, 0]
        track[poll, 2] = surprise
        track[poll, 3] = wild
        track[poll, 4] = log_likelihood
