"""How much the units' totals can say about each group, whatever the optimiser returns."""

import numpy as np
import pandas as pd

from electorate.jobs.demographics.regression import Regression
from electorate.jobs.demographics.votes import Votes
from electorate.kernels.arrays import Floats

# Above this, under a tenth of a group's share is its own, and not a mix of the other groups' shares.
MAX_INFLATION = 100
MIN_EFFECTIVE_UNITS = 10


def duncan_davis_bounds(votes: Votes) -> tuple[Floats, Floats]:
    """The least and greatest support of each group that every unit's totals allow."""
    rep_votes = votes.two_party.sum(axis=0) - votes.dem_votes
    least = np.maximum(votes.two_party - rep_votes, 0).sum(axis=1)
    greatest = np.minimum(votes.two_party, votes.dem_votes).sum(axis=1)
    everyone = votes.two_party.sum(axis=1)
    return np.minimum(least, greatest) / everyone, greatest / everyone


def headline_interval(resampled: tuple[Floats, Floats], regression: Regression) -> tuple[Floats, Floats]:
    """The resampled interval, stretched over the regression's for each group that the units can separate."""
    low, high = resampled
    separable = regression.variance_inflation <= MAX_INFLATION
    return (
        np.where(separable, np.minimum(low, regression.low), low),
        np.where(separable, np.maximum(high, regression.high), high),
    )


def effective_units(votes: Votes) -> Floats:
    """How many equal units would hold each group as thinly (Kish's formula)."""
    spread: Floats = votes.two_party.sum(axis=1) ** 2 / (votes.two_party**2).sum(axis=1)
    return spread


def cautions(groups: pd.DataFrame) -> list[str]:
    """A warning for each way in which the `groups` table should not be taken at face value."""
    outside = (groups["support"] < groups["bound_low"] - 0.005) | (
        groups["support"] > groups["bound_high"] + 0.005
    )
    checks = {
        "These groups are too collinear to separate: {}. Their shares rise and fall together across units, "
        "so the gaps between them come mostly from the model's form, and their intervals are too narrow. "
        "Merge similar groups, or use smaller units.": groups["variance_inflation"] > MAX_INFLATION,
        f"These groups live in effectively fewer than {MIN_EFFECTIVE_UNITS} units, so resampling units "
        "understates their uncertainty: {}.": groups["effective_units"] < MIN_EFFECTIVE_UNITS,
        "Support lies outside the Duncan-Davis bounds for: {}. Groups do not vote alike in every unit, as "
        "the model assumes; trust the bounds.": outside,
    }
    return [
        sentence.format(", ".join(groups["group"][failed]))
        for sentence, failed in checks.items()
        if failed.any()
    ]
