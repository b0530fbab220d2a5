"""Polls to result tables."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import chance, counted, percent
from electorate.jobs.inputs.problems import about, reject
from electorate.jobs.polls.beta import beta_forecast
from electorate.jobs.polls.constants import constants_table
from electorate.jobs.polls.daily import DailyForecast
from electorate.jobs.polls.load import PollData
from electorate.jobs.polls.pooled import PollFilter, pooled_forecast
from electorate.jobs.polls.sampling import draws_table
from electorate.jobs.polls.settings import Settings

_STALE_DAYS = 60
_FEW_POLLSTERS = 3
# Beyond this share of the polls, outliers are more likely a real change, or a fault in the file, than typos.
_MANY_OUTLIERS = 0.05
_MOST_OUTLIERS = 1 / 3


def fit(data: PollData, settings: Settings, context: Context) -> Result:
    with context.stage("forecast"):
        tables = context.tasks.run(_tables, data, settings, context.random("draws"))
    summary, polls = tables["summary"].iloc[0], tables["polls"]
    diagnostics = {
        "polls": float(summary["polls"]),
        "pollsters": float(summary["pollsters"]),
        "days_since_last_poll": float((summary["as_of"] - polls["end_date"].max()).days),
    }
    if settings.method == "pooled":
        diagnostics["rms_surprise"] = float(np.sqrt(np.mean(polls["surprise"] ** 2)))
    doubts, remarks = _doubts(polls, diagnostics, settings), _remarks(polls, settings)
    return Result(
        tables,
        findings=_findings(summary, list(doubts), settings.level),
        estimates={
            "Republican two-party share": float(summary["rep_share"]),
            "Republican seats": float(summary["rep_seats"]),
            "Chance of a Republican majority": float(summary["rep_majority"]),
        },
        diagnostics=diagnostics,
        warnings=[*doubts.values(), *remarks],
        remarks=remarks,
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


def _tables(data: PollData, settings: Settings, random: np.random.Generator) -> dict[str, pd.DataFrame]:
    polls, daily = data.polls, forecast(data, settings)
    trend, seats = daily.trend(settings.level), daily.seats_distribution()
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
        "draws": draws_table(daily, random),
        **daily.tables,
    }


def _findings(summary: "pd.Series[Any]", caveats: list[str], level: float) -> list[str]:
    findings = [
        f"As of {summary['as_of']:%Y-%m-%d}, the chance of a Republican House majority is "
        f"{chance(summary['rep_majority'])}, with {summary['rep_seats']:.0f} seats expected "
        f"({percent(level)} interval {summary['seats_low']} to {summary['seats_high']})",
        f"Republicans are forecast to win {summary['rep_share']:.1%} of the national two-party vote "
        f"({summary['low']:.1%} to {summary['high']:.1%})",
    ]
    if "seats_held" in summary:
        findings.append(
            f"From the {summary['seats_held']} seats that they won last time, the expected change is "
            f"{round(summary['seats_gained']):+} ({summary['gained_low']:+} to {summary['gained_high']:+})"
        )
    caveat = f", but {' and '.join(caveats)}" if caveats else ""
    return [f"{finding}{caveat}." for finding in findings]


def _outliers(polls: pd.DataFrame) -> pd.DataFrame:
    return polls[polls["wild_chance"] > 0.5]


def _about_outliers(polls: pd.DataFrame) -> str:
    problem = "this poll is so far from the others that it counts for little or nothing."
    return about(_outliers(polls), f"{problem} Check it for a typo.")


def _doubts(polls: pd.DataFrame, diagnostics: dict[str, float], settings: Settings) -> dict[str, str]:
    """Each grave warning, by the caveat that it adds to a finding."""
    doubts = {}
    if settings.sampling_error_only:
        doubts["that allows for sampling error alone"] = (
            "The intervals and chances allow for sampling error alone, so they are far too sure for a "
            "forecast. Remove sampling_error_only to allow for the errors that polls really make."
        )
    if (age := int(diagnostics["days_since_last_poll"])) > _STALE_DAYS:
        doubts[f"the last poll is {age:,} days old"] = (
            f"The last poll ended on {polls['end_date'].max():%Y-%m-%d}, so the forecast misses whatever "
            f"has happened in the {age:,} days since. Add newer polls."
        )
    if (pollsters := int(diagnostics["pollsters"])) < _FEW_POLLSTERS:
        doubts[f"the polls come from only {counted(pollsters, 'pollster')}"] = (
            f"With only {counted(pollsters, 'pollster')}, a pollster's lean cannot be told from the "
            "national mood. The intervals allow for a lean of the usual size."
        )
    if (outliers := len(_outliers(polls))) > _MANY_OUTLIERS * len(polls):
        doubts[f"that discounts {outliers:,} of the {len(polls):,} polls as outliers"] = _about_outliers(
            polls
        )
    return doubts


def _remarks(polls: pd.DataFrame, settings: Settings) -> list[str]:
    remarks = []
    if settings.method == "pooled" and settings.seats_held is None:
        remarks.append(
            "Seats follow from the vote alone. For a narrower interval, give the seats that Republicans won "
            "last time as seats_held."
        )
    if 0 < len(_outliers(polls)) <= _MANY_OUTLIERS * len(polls):
        remarks.append(_about_outliers(polls))
    return remarks
