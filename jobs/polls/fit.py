"""Polls to result tables."""

import pandas as pd

from electorate.jobs.context import Context
from electorate.jobs.polls.beta import beta_outlook
from electorate.jobs.polls.findings import described
from electorate.jobs.polls.load import Data
from electorate.jobs.polls.outlook import Outlook
from electorate.jobs.polls.pooled import pooled_outlook
from electorate.jobs.polls.settings import Settings
from electorate.jobs.result import Result


def fit(data: Data, settings: Settings, context: Context) -> Result:
    with context.stage("forecast"):
        tables = context.tasks.run(_tables, data, settings)
    return described(tables, settings)


def forecast(data: Data, settings: Settings) -> Outlook:
    if settings.method == "beta":
        return beta_outlook(data.polls, settings)
    return pooled_outlook(data.polls, settings, data.constants)


def _tables(data: Data, settings: Settings) -> dict[str, pd.DataFrame]:
    polls, outlook = data.polls, forecast(data, settings)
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
