"""Goodman's ecological regression: a second estimate, free of the likelihood's pull towards the middle.

Real units stray from the model far more than binomial noise allows. The likelihood then gains by raising
its variance Σ V p(1 − p), which draws the groups' support together. Every resample shares that bias, so
resampling cannot reveal it. Least squares has no such term.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from electorate.jobs.core.intervals import TAILS
from electorate.kernels.arrays import Floats


class Regression(NamedTuple):
    """`support` may leave [0, 1]; its 90% interval is cut to it.

    `variance_inflation` is 1 / (1 − R²) of each group's voters on the other groups', and at most about 10¹².
    R² is uncentred, since the groups' shares add up to the constant. `jackknife` is (groups, units): how
    far leaving each unit out moves `support`.
    """

    support: Floats
    low: Floats
    high: Floats
    variance_inflation: Floats
    jackknife: Floats


def regress(voters: Floats, dem_votes: Floats) -> Regression:
    """Least squares of units' shares, weighted by their votes, with a jackknife over the units (HC3)."""
    groups, units = voters.shape
    scale = np.sqrt(voters.sum(axis=0))
    design, outcome = voters / scale, dem_votes / scale
    lengths = np.linalg.norm(design, axis=1, keepdims=True)
    normalised = design / lengths
    inverse = np.linalg.inv(normalised @ normalised.T + 1e-12 * np.eye(groups))
    influence = inverse @ normalised / lengths
    support = influence @ outcome
    leverage = (influence * design).sum(axis=0)
    left_out_residual = (outcome - support @ design) / np.maximum(1 - leverage, 1e-12)
    jackknife = influence * left_out_residual
    error = np.linalg.norm(jackknife, axis=1)
    low, high = (support + np.outer(stdtrit(units - groups, TAILS), error)).clip(0, 1)
    return Regression(support, low, high, np.diag(inverse), jackknife)
