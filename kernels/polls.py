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
    outlier_chance: Floats,
    population: Integers,
    pollster: Integers,
    daily_variance: float,
    lean_variance: float,
    lean_autocorrelation: Floats,
    mean: Floats,
    covariance: Floats,
    track: Floats,
) -> None:
    """Take in polls in order of `day`.

    Poll i measures the sum of three states, with an error of `variance[i]`: state 0, the national share,
    which is a random walk; `population[i]`, a fixed effect; and `pollster[i]`, a lean that wanders around
    zero. Leans move independently, so each is brought up to date only when its pollster polls.

    With `outlier_chance[i]`, the poll is instead uniform on [0, 1], and measures nothing. The posterior is
    then a mixture of two normals, which is replaced by the one with its moments (assumed density filtering).

    Args:
        lean_autocorrelation: (polls,) Of the lean, since the pollster's previous poll.
        mean: (states,) The prior, which is overwritten with the posterior.
        covariance: (states, states) Likewise. The prior must be diagonal.
        track: (polls, 5) Receives the national share's mean and variance after each poll, how many standard
            deviations the poll lay from its prediction, its chance of being an outlier, and the log marginal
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
        kept = lean_autocorrelation[poll]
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
        # The floor keeps a poll that may not be an outlier from having no density at all.
        density = (1 - outlier_chance[poll]) * max(normal, 1e-300) + outlier_chance[poll]
        outlier = outlier_chance[poll] / density
        for state in range(touched):
            gain = (1 - outlier) * with_poll[state] / miss_variance
            mean[state] += gain * miss
            # Doubt about the poll adds the spread between believing it and ignoring it.
            narrowing = gain * (1 - outlier * surprise * surprise)
            for other in range(touched):
                covariance[state, other] -= narrowing * with_poll[other]
        log_likelihood += math.log(density)
        track[poll, 0] = mean[0]
        track[poll, 1] = covariance[0, 0]
        track[poll, 2] = surprise
        track[poll, 3] = outlier
        track[poll, 4] = log_likelihood
