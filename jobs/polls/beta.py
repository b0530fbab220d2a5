"""The 2010 source's model: the plain mean of one Beta variable for each pollster."""

import numpy as np
import pandas as pd

from electorate.jobs.core.intervals import TAILS
from electorate.jobs.polls.constants import Constants
from electorate.jobs.polls.daily import (
    Beta,
    DailyForecast,
    Distribution,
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
    seats: Distribution
    if settings.sampling_error_only:
        # A mean of Beta variables has no closed form, so it gets the Beta with the same mean and variance.
        size = mean * (1 - mean) / variance - 1
        share = Beta(mean * size, (1 - mean) * size)
        seats = Beta(share.alpha, share.beta, offset=settings.seat_bonus, slope=settings.seat_slope)
    else:
        ahead = days_left(polls["end_date"], settings)[latest]
        share = election_day_share(mean, variance + constants.lean_sd**2 / pollsters, ahead, constants)
        seats = share.on_line(settings.seat_bonus, settings.seat_slope, constants.vote_only_seats_sd)

    final = counts.groupby(polls["pollster"]).last().rename(columns={"rep": "alpha", "dem": "beta"})
    own = Beta(final["alpha"].to_numpy(), final["beta"].to_numpy())
    low, high = map(own.quantile, TAILS)
    return DailyForecast(
        days,
        share,
        seats,
        pollsters=pd.DataFrame({"rep_share": own.mean, "low": low, "high": high}, final.index).join(final),
        polls=pd.DataFrame({"weight": weight}, polls.index),
    )


def _sum_over_pollsters(values: "pd.Series[float]", polls: pd.DataFrame) -> "pd.Series[float]":
    """After each poll, the sum of every pollster's latest value."""
    return values.groupby(polls["pollster"]).diff().fillna(values).cumsum()
