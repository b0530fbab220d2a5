"""The 2010 source's model: the plain mean of one Beta variable for each pollster."""

import numpy as np
import pandas as pd
from scipy import stats

from electorate.jobs.intervals import TAILS
from electorate.jobs.polls.outlook import Outlook, calendar, days_left
from electorate.jobs.polls.settings import Settings

_DAYS_PER_MONTH = 365.25 / 12


def beta_outlook(polls: pd.DataFrame, settings: Settings) -> Outlook:
    half_lives = days_left(polls["end_date"], settings) / _DAYS_PER_MONTH / settings.half_life_months
    weight = 0.5**half_lives * polls["new_fieldwork"].to_numpy()
    respondents = polls[["rep", "dem"]].mul(weight * polls["sample_size"], axis=0)
    counts = respondents.groupby(polls["pollster"]).cumsum() + np.array(settings.prior)
    total = counts["rep"] + counts["dem"]
    own_mean = counts["rep"] / total
    own_variance = own_mean * (1 - own_mean) / (total + 1)

    days, latest = calendar(polls, settings)
    pollsters = (~polls["pollster"].duplicated()).cumsum().to_numpy()[latest]
    mean = _sum_over_pollsters(own_mean, polls).to_numpy()[latest] / pollsters
    variance = _sum_over_pollsters(own_variance, polls).to_numpy()[latest] / pollsters**2
    # A mean of Beta variables has no closed form, so it gets the Beta with the same mean and variance.
    size = mean * (1 - mean) / variance - 1
    shapes = {"a": mean * size, "b": (1 - mean) * size}

    final = counts.groupby(polls["pollster"]).last().rename(columns={"rep": "alpha", "dem": "beta"})
    low, high = (stats.beta.ppf(tail, final["alpha"], final["beta"]) for tail in TAILS)
    posteriors = pd.DataFrame({"rep_share": final["alpha"] / final.sum(axis=1), "low": low, "high": high})
    return Outlook(
        days,
        share=stats.beta(**shapes),
        seats=stats.beta(**shapes, loc=settings.seat_bonus, scale=settings.seat_slope),
        pollsters=posteriors.join(final),
        polls={"weight": weight},
    )


def _sum_over_pollsters(values: "pd.Series[float]", polls: pd.DataFrame) -> "pd.Series[float]":
    """After each poll, the sum of every pollster's latest value."""
    return values.groupby(polls["pollster"]).diff().fillna(values).cumsum()
