"""The Kalman filter of the pooled generic-ballot model."""

import math

import numpy as np

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.compiler import kernel


@kernel
def filter_polls(
    day: Integers,
    share: Floats,
    variance: Floats,
    population: Integers,
    pollster: Integers,
    daily_variance: float,
    lean_variance: float,
    lean_kept: Floats,
    mean: Floats,
    covariance: Floats,
    track: Floats,
) -> float:
    """Take in polls in order of `day`, and return their log marginal likelihood.

    Poll i measures the sum of three states, with an error of `variance[i]`: state 0, the national share,
    which is a random walk; `population[i]`, a fixed effect; and `pollster[i]`, a lean that wanders around
    zero. Leans move independently, so each is brought up to date only when its pollster polls.

    Args:
        lean_kept: (polls,) The correlation of the lean with its value at the pollster's previous poll.
        mean: (states,) The prior, which is overwritten with the posterior.
        covariance: (states, states) Likewise. The prior must be diagonal.
        track: (polls, 3) Receives the national share's mean and variance after each poll, and how many
            standard deviations the poll lay from its prediction.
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
        for state in range(touched):
            gain = with_poll[state] / miss_variance
            mean[state] += gain * miss
            for other in range(touched):
                covariance[state, other] -= gain * with_poll[other]
        surprise = miss / math.sqrt(miss_variance)
        log_likelihood -= 0.5 * (math.log(2 * math.pi * miss_variance) + surprise * surprise)
        track[poll, 0] = mean[0]
        track[poll, 1] = covariance[0, 0]
        track[poll, 2] = surprise
    return log_likelihood
