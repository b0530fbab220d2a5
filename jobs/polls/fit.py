"""Polls to result tables."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import chance
from electorate.jobs.inputs.problems import about, reject
from electorate.jobs.polls.beta import beta_forecast
from electorate.jobs.polls.constants import constants_table
from electorate.jobs.polls.daily import DailyForecast
from electorate.jobs.polls.load import PollData
from electorate.jobs.polls.pooled import PollFilter, pooled_forecast
from electorate.jobs.polls.settings import Settings

_STALE_DAYS = 60
_FEW_POLLSTERS = 3


_MOST_OUTLIERS = 1 / 3


def fit(data: PollData, settings: Settings, context: Context) -> Result:
    with context.stage("forecast"):
        tables = context.tasks.run(_tables, data, settings)
    summary, polls = tables["summary"].iloc[0], tables["polls"]
    diagnostics = {
        "polls": float(summary["polls"]),
        "pollsters": float(summary["pollsters"]),
        "days_since_last_poll": float((summary["as_of"] - polls["end_date"].max()).days),
    }
    if settings.method == "pooled":
        diagnostics["rms_surprise"] = float(np.sqrt(np.mean(polls["surprise"] ** 2)))
    return Result(
        tables,
        findings=_findings(summary),
        estimates={
            "Republican two-party share": float(summary["rep_share"]),
            "Republican seats": float(summary["rep_seats"]),
            "Chance of a Republican majority": float(summary["rep_majority"]),
        },
        diagnostics=diagnostics,
        warnings=_warnings(polls, diagnostics, settings),
    )


def forecast(data: PollData, settings: Settings) -> DailyForecast:
    polls, constants = data.polls, data.constants
    posterior = PollFilter(polls)(constants)
    outlier = posterior.outlier_chance > 0.5
    if outlier.mean() > _MOST_OUTLIERS:
        reject(
            polls[outlier],
            f"{outlier.sum():,} of {len(polls):,} polls are far from the others or from any national vote: "
            "too many to tell which are right. Correct dem and rep, or choose polls with where or since.",
        )
    if settings.method == "beta":
        # Its plain mean has no tails to absorb an outlier, so it borrows the filter's verdict.
        daily = beta_forecast(polls[~outlier], settings, constants)
    else:
        daily = pooled_forecast(polls, settings, constants, posterior)
    columns = daily.polls.reindex(polls.index, fill_value=0).assign(wild_chance=posterior.outlier_chance)
    return replace(daily, polls=columns)


def _tables(data: PollData, settings: Settings) -> dict[str, pd.DataFrame]:
    polls, daily = data.polls, forecast(data, settings)
    trend, seats = daily.trend(), daily.seats_distribution()
    pollsters = polls.groupby("pollster").agg(polls=("end_date", "size"), last_poll=("end_date", "max"))
    summary = (
        trend.tail(1)
        .rename(columns={"date": "as_of"})
        .assign(
            method=settings.method,
            election_day=pd.Timestamp(settings.election_day),
            polls=len(polls),
            pollsters=len(pollsters),
        )
    )
    if (held := settings.seats_held) is not None:
        seats["seats_gained"] = seats["rep_seats"] - held
        summary["seats_held"] = held
        summary[["seats_gained", "gained_low", "gained_high"]] = (
            summary[["rep_seats", "seats_low", "seats_high"]] - held
        )
    return {
        "summary": summary,
        "share": daily.share_distribution(),
        "seats": seats,
        "trend": trend,
        "pollsters": pollsters.join(daily.pollsters).reset_index(),
        "polls": polls.join(daily.polls),
        "constants": constants_table([data.constants]),
        **daily.tables,
    }


def _findings(summary: "pd.Series[Any]") -> list[str]:
    findings = [
        f"As of {summary['as_of']:%Y-%m-%d}, Republicans are forecast {summary['rep_share']:.1%} of the "
        f"two-party House vote (90% interval {summary['low']:.1%} to {summary['high']:.1%}).",
        f"That is {summary['rep_seats']:.0f} seats ({summary['seats_low']} to {summary['seats_high']}), with "
        f"a chance of a majority of {chance(summary['rep_majority'])}.",
    ]
    if "seats_held" in summary:
        findings.append(
            f"The change from the {summary['seats_held']} seats that they hold is "
            f"{round(summary['seats_gained']):+} ({summary['gained_low']:+} to {summary['gained_high']:+})."
        )
    return findings


def _warnings(polls: pd.DataFrame, diagnostics: dict[str, float], settings: Settings) -> list[str]:
    warnings = []
    if diagnostics["days_since_last_poll"] > _STALE_DAYS:
        warnings.append(f"The last poll ended on {polls['end_date'].max():%Y-%m-%d}, long before as_of.")
    if diagnostics["pollsters"] < _FEW_POLLSTERS:
        warnings.append(f"With fewer than {_FEW_POLLSTERS} pollsters, their leans widen the intervals.")
    if settings.sampling_error_only:
        warnings.append("With sampling_error_only, the intervals are the source's, and are not a forecast's.")
    if settings.method == "pooled" and settings.seats_held is None:
        warnings.append("Without seats_held, seats follow from the vote alone, and are less certain.")
    if len(outlier := polls[polls["wild_chance"] > 0.5]):
        problem = "this poll is so far from the others that it counts for little or nothing."
        warnings.append(about(outlier, f"{problem} Check it for a typo."))
    return warnings
