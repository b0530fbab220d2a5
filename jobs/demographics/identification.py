"""How much the units' totals can say about each group, whatever the optimiser returns."""

import numpy as np
import pandas as pd

from electorate.jobs.demographics.votes import Votes
from electorate.kernels.arrays import Floats

# Above this, under a tenth of a group's share is its own, and not a mix of the other groups' shares.
MAX_INFLATION = 100
MIN_EFFECTIVE_UNITS = 10
_BOUNDS_SLACK = 0.005


def duncan_davis_bounds(votes: Votes) -> tuple[Floats, Floats]:
    """The least and greatest support of each group that every unit's totals allow."""
    rep_votes = votes.two_party.sum(axis=0) - votes.dem_votes
    least = np.maximum(votes.two_party - rep_votes, 0).sum(axis=1)
    greatest = np.minimum(votes.two_party, votes.dem_votes).sum(axis=1)
    everyone = votes.two_party.sum(axis=1)
    return np.minimum(least, greatest) / everyone, greatest / everyone


def _beyond_bounds(groups: pd.DataFrame) -> "pd.Series[bool]":
    # A `previous` fit from the first release has the likelihood's own estimate in `support`.
    best = groups.get("likelihood_support", groups["support"])
    return (best - best.clip(groups["bound_low"], groups["bound_high"])).abs() > _BOUNDS_SLACK


def bounds_only(groups: pd.DataFrame) -> "pd.Series[bool]":
    """The groups about which resampling and regression cannot be trusted."""
    few = groups["effective_units"] < MIN_EFFECTIVE_UNITS
    return few | (groups["variance_inflation"] > MAX_INFLATION) | _beyond_bounds(groups)


def headline_interval(groups: pd.DataFrame) -> tuple[Floats, Floats]:
    """The span of the bootstrap's and the regression's intervals, inside the bounds."""
    bounds = groups[["bound_low", "bound_high"]].to_numpy().T
    span = (
        groups[["bootstrap_low", "regression_low"]].min(axis=1),
        groups[["bootstrap_high", "regression_high"]].max(axis=1),
    )
    low, high = np.where(bounds_only(groups), bounds, np.clip(span, *bounds))
    return low, high


def effective_units(votes: Votes) -> Floats:
    """How many equal units would hold each group as thinly (Kish's formula)."""
    spread: Floats = votes.two_party.sum(axis=1) ** 2 / (votes.two_party**2).sum(axis=1)
    return spread


def cautions(groups: pd.DataFrame) -> list[str]:
    """Why some intervals of the `groups` table are wide."""
    checks = {
        "These groups are too collinear to separate: {}. Their shares rise and fall together across units, "
        "so their estimates come mostly from the model's form, and their intervals are the Duncan-Davis "
        "bounds. Merge similar groups, or use smaller units.": groups["variance_inflation"] > MAX_INFLATION,
        f"These groups live in effectively fewer than {MIN_EFFECTIVE_UNITS} units, so their intervals are "
        "the Duncan-Davis bounds: {}.": groups["effective_units"] < MIN_EFFECTIVE_UNITS,
        "These groups cannot have voted alike in every unit, so their support is the nearest that the "
        "Duncan-Davis bounds allow, and their intervals are those bounds: {}.": _beyond_bounds(groups),
    }
    return [
        sentence.format(", ".join(groups["group"][failed]))
        for sentence, failed in checks.items()
        if failed.any()
    ]
