"""Polls to result tables and findings."""

from typing import Any

import numpy as np
import pandas as pd

from electorate.jobs.context import Context
from electorate.jobs.inputs.problems import about
from electorate.jobs.polls.beta import beta_outlook
from electorate.jobs.polls.load import Data
from electorate.jobs.polls.pooled import pooled_outlook
from electorate.jobs.polls.settings import Settings
from electorate.jobs.result import Result

_STALE_DAYS = 60
_FEW_POLLSTERS = 3
_OUTLYING_SDS = 4


def fit(data: Data, settings: Settings, context: Context) -> Result:
    with context.stage("forecast"):
        tables = context.tasks.run(forecast_tables, data, settings)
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


def forecast_tables(data: Data, settings: Settings) -> dict[str, pd.DataFrame]:
    polls = data.polls
    if settings.method == "beta":
        outlook = beta_outlook(polls, settings)
    else:
        outlook = pooled_outlook(polls, settings, data.constants)
    trend, seats = outlook.trend(), outlook.seats_distribution()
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
        "share": outlook.share_distribution(),
        "seats": seats,
        "trend": trend,
        "pollsters": pollsters.join(outlook.pollsters).reset_index(),
        "polls": polls.assign(**outlook.polls),
        **outlook.tables,
    }


def _findings(summary: "pd.Series[Any]") -> list[str]:
    findings = [
        f"As of {summary['as_of']:%Y-%m-%d}, Republicans are forecast {summary['rep_share']:.1%} of the "
        f"two-party House vote (90% interval {summary['low']:.1%} to {summary['high']:.1%}).",
        f"That is {summary['rep_seats']:.0f} seats ({summary['seats_low']} to {summary['seats_high']}), with "
        f"a chance of a majority of {_chance(summary['rep_majority'])}.",
    ]
    if "seats_held" in summary:
        findings.append(
            f"The change from the {summary['seats_held']} seats that they hold is "
            f"{round(summary['seats_gained']):+} ({summary['gained_low']:+} to {summary['gained_high']:+})."
        )
    return findings


def _chance(probability: float) -> str:
    if probability < 0.01:
        return "under 1%"
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def _warnings(polls: pd.DataFrame, diagnostics: dict[str, float], settings: Settings) -> list[str]:
    warnings = []
    if diagnostics["days_since_last_poll"] > _STALE_DAYS:
        warnings.append(f"The last poll ended on {polls['end_date'].max():%Y-%m-%d}, long before as_of.")
    if diagnostics["pollsters"] < _FEW_POLLSTERS:
        warnings.append(f"With fewer than {_FEW_POLLSTERS} pollsters, their leans pass into the forecast.")
    if settings.method == "beta":
        warnings.append(
            "The beta method leaves out the error that all polls share, so close to an election its "
            'intervals are too narrow. method = "pooled" includes it.'
        )
        return warnings
    if settings.seats_held is None:
        warnings.append("Without seats_held, seats follow from the vote alone, and are less certain.")
    outliers = polls[polls["surprise"].abs() > _OUTLYING_SDS]
    if len(outliers):
        problem = f"this poll is over {_OUTLYING_SDS} standard deviations from what earlier ones implied."
        warnings.append(about(outliers, f"{problem} Check it for a typo."))
    return warnings
