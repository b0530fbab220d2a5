"""What a generic-ballot forecast says in words, and what needs attention."""

from typing import Any

import numpy as np
import pandas as pd

from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import chance
from electorate.jobs.inputs.problems import about
from electorate.jobs.polls.settings import Settings

_STALE_DAYS = 60
_FEW_POLLSTERS = 3


def with_findings(tables: dict[str, pd.DataFrame], settings: Settings) -> Result:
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
    if len(wild := polls[polls["wild_chance"] > 0.5]):
        problem = "this poll is so far from the others that it counts for little or nothing."
        warnings.append(about(wild, f"{problem} Check it for a typo."))
    return warnings
