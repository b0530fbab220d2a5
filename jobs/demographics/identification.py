"""How much the units' totals can say about each group, whatever the optimiser returns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from electorate.jobs.core.intervals import tails
from electorate.jobs.demographics.estimate import GroupVoters
from electorate.kernels.arrays import Floats


class Regression(NamedTuple):
    """`support` may leave [0, 1]; `errors` are its standard errors.

    `variance_inflation` is 1 / (1 − R²) of each group's voters on the other groups', and at most about 10¹².
    R² is uncentred, since the groups' shares add up to the constant. `jackknife` is (groups, units): how
    far leaving each unit out moves `support`.
    """

    support: Floats
    errors: Floats
    variance_inflation: Floats
    jackknife: Floats

    def interval(self, level: float) -> Floats:
        """Cut to [0, 1]."""
        groups, units = self.jackknife.shape
        ends: Floats = self.support + np.outer(stdtrit(units - groups, tails(level)), self.errors)
        return ends.clip(0, 1)


def regress(voters: Floats, dem_votes: Floats) -> Regression:
    """Least squares of units' shares, weighted by their votes, with a jackknife over the units (HC3).

    This is Goodman's ecological regression: a second estimate, free of the likelihood's pull towards the
    middle. Real units stray from the model far more than binomial noise allows. The likelihood then gains by
    raising its variance Σ V p(1 − p), which draws the groups' support together. Every resample shares that
    bias, so resampling cannot reveal it. Least squares has no such term.
    """
    scale = np.sqrt(voters.sum(axis=0))
    design, outcome = voters / scale, dem_votes / scale
    lengths = np.linalg.norm(design, axis=1, keepdims=True)
    normalised = design / lengths
    inverse = np.linalg.inv(normalised @ normalised.T + 1e-12 * np.eye(len(voters)))
    influence = inverse @ normalised / lengths
    support = influence @ outcome
    leverage = (influence * design).sum(axis=0)
    left_out_residual = (outcome - support @ design) / np.maximum(1 - leverage, 1e-12)
    jackknife = influence * left_out_residual
    return Regression(support, np.linalg.norm(jackknife, axis=1), np.diag(inverse), jackknife)


# Above this, under a tenth of a group's share is its own, and not a mix of the other groups' shares.
MAX_INFLATION = 100
MIN_EFFECTIVE_UNITS = 10
_BOUNDS_SLACK = 0.005


def _beyond_bounds(groups: pd.DataFrame) -> "pd.Series[bool]":
    # A `previous` fit from the first release has the likelihood's own estimate in `support`.
    best = groups.get("likelihood_support", groups["support"])
    return (best - best.clip(groups["bound_low"], groups["bound_high"])).abs() > _BOUNDS_SLACK


def bounds_only(groups: pd.DataFrame) -> "pd.Series[bool]":
    """The groups about which resampling and regression cannot be trusted."""
    few = groups["effective_units"] < MIN_EFFECTIVE_UNITS
    return few | (groups["variance_inflation"] > MAX_INFLATION) | _beyond_bounds(groups)


def headline_interval(intervals: Sequence[ArrayLike], bounds: Floats, untrusted: "pd.Series[bool]") -> Floats:
    """The span of the intervals inside the bounds, or else the bounds. Each has a low row and a high one."""
    ends = np.vstack(intervals)
    return np.where(untrusted, bounds, np.clip([ends.min(axis=0), ends.max(axis=0)], *bounds))


def effective_units(votes: GroupVoters) -> Floats:
    """How many equal units would hold each group as thinly (Kish's formula)."""
    spread: Floats = votes.two_party.sum(axis=1) ** 2 / (votes.two_party**2).sum(axis=1)
    return spread


def cautions(groups: pd.DataFrame, area: str) -> list[str]:
    """Why the totals cannot narrow some groups' support. `area` is what to call a unit."""
    collinear = groups["variance_inflation"] > MAX_INFLATION
    concentrated = groups["effective_units"] < MIN_EFFECTIVE_UNITS
    checks = {
        "The totals cannot tell these groups apart, because their numbers rise and fall together from one "
        "{area} to the next: {names}. Their estimates are little more than guesses, and their intervals are "
        "all that the totals allow. Merge similar groups, or use smaller areas.": collinear,
        "These groups live mostly in fewer than {fewest} {area}s, too few to estimate from, so their "
        "intervals are all that the totals allow: {names}.": concentrated,
        "These groups cannot have voted alike in every {area}, as the model assumes: {names}. Their "
        "estimates are moved to the nearest possible value, and their intervals are all that the totals "
        "allow.": _beyond_bounds(groups),
    }
    return [
        sentence.format(area=area, fewest=MIN_EFFECTIVE_UNITS, names=", ".join(groups["group"][failed]))
        for sentence, failed in checks.items()
        if failed.any()
    ]
