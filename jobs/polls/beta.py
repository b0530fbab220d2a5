"""The 2010 source's model: the plain mean of one Beta variable for each pollster."""

import numpy as np
import pandas as pd

from electorate.jobs.core.intervals import tails
from electorate.jobs.polls.constants import Constants, SeatsLine
from electorate.jobs.polls.daily import (
    POLLED_SHARE,
    Beta,
    DailyForecast,
    Distribution,
    States,
    calendar,
    days_left,
    election_day_share,
)
from electorate.jobs.polls.settings import Settings

_DAYS_PER_MONTH = 365.25 / 12


def beta_forecast(polls: pd.DataFrame, settings: Settings, constants: Constants) -> DailyForecast:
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
    share: Distribution
    if settings.sampling_error_only:
        # A mean of Beta variables has no closed form, so it gets the Beta with the same mean and variance.
        size = mean * (1 - mean) / variance - 1
        share, scatter = Beta(mean * size, (1 - mean) * size), 0.0
    else:
        ahead = days_left(polls["end_date"], settings)[latest]
        variance = variance + constants.lean_sd**2 / pollsters
        share, scatter = election_day_share(mean, variance, ahead, constants), constants.vote_only_seats_sd

    final = counts.groupby(polls["pollster"]).last().rename(columns={"rep": "alpha", "dem": "beta"})
    own = Beta(final["alpha"].to_numpy(), final["beta"].to_numpy())
    low, high = map(own.quantile, tails(settings.level))
    return DailyForecast(
        days,
        share,
        SeatsLine(settings.seat_bonus, settings.seat_slope, scatter),
        States([POLLED_SHARE], mean[-1:], variance[-1:, None]),
        pollsters=pd.DataFrame({"rep_share": own.mean, "low": low, "high": high}, final.index).join(final),
        polls=pd.DataFrame({"weight": weight}, polls.index),
    )


def _sum_over_pollsters(values: "pd.Series[float]", polls: pd.DataFrame) -> "pd.Series[float]":
    """After each poll, the sum of every pollster's latest value."""
    return values.groupby(polls["pollster"]).diff().fillna(values).cumsum()
