"""Forecast past elections as a user would have, and score both methods."""

from collections.abc import Sequence
from typing import get_args

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.polls.calibrate import calibrate
from electorate.jobs.polls.constants import constants_for
from electorate.jobs.polls.fit import forecast
from electorate.jobs.polls.history import PastCycles
from electorate.jobs.polls.load import PollData
from electorate.jobs.polls.settings import Method

_FORECAST = ["rep_share", "low", "high", "rep_seats", "seats_low", "seats_high"]


def backtest(history: PastCycles, horizons: Sequence[int], level: float) -> pd.DataFrame:
    """One row for each method, number of days before an election, and election that had polls by then."""
    if not history.polled_years(min(horizons)):
        raise InputError(
            f"No election had a poll {min(horizons)} days before it. Check the dates and --days."
        )
    sets = calibrate(history, history.polled_years())
    cycles = {
        (days, year): PollData(history.polls(history.settings(year, days)), constants_for(year, sets))
        for days in sorted(set(horizons), reverse=True)
        for year in history.polled_years(days)
    }
    forecasts = []
    for method in get_args(Method):
        for (days, year), data in cycles.items():
            latest = forecast(data, history.settings(year, days, method)).trend(level).iloc[-1]
            case = {"method": method, "days_before": days, "year": year, "polls": len(data.polls)}
            forecasts.append(case | latest[_FORECAST].to_dict())
    table = pd.DataFrame(forecasts)
    return table.assign(
        actual_share=table["year"].map(history.elections["rep_share"]),
        actual_seats=table["year"].map(history.elections["rep_seats"]).astype(int),
    )


def scores(forecasts: pd.DataFrame) -> pd.DataFrame:
    """Mean absolute errors, in points of share and in seats, and how many results the intervals held."""
    share, seats = forecasts["actual_share"], forecasts["actual_seats"]
    each = forecasts.assign(
        share_error=100 * (forecasts["rep_share"] - share).abs(),
        seat_error=(forecasts["rep_seats"] - seats).abs(),
        shares_covered=share.between(forecasts["low"], forecasts["high"]),
        seats_covered=seats.between(forecasts["seats_low"], forecasts["seats_high"]),
        seats_width=forecasts["seats_high"] - forecasts["seats_low"],
    )
    return each.groupby(["method", "days_before"], sort=False, as_index=False).agg(
        elections=("year", "size"),
        share_error=("share_error", "mean"),
        seat_error=("seat_error", "mean"),
        shares_covered=("shares_covered", "sum"),
        seats_covered=("seats_covered", "sum"),
        seats_width=("seats_width", "mean"),
    )
