"""Polls to result tables."""

from dataclasses import replace

import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result
from electorate.jobs.inputs.problems import reject
from electorate.jobs.polls.beta import beta_outlook
from electorate.jobs.polls.constants import constants_table
from electorate.jobs.polls.findings import with_findings
from electorate.jobs.polls.load import Data
from electorate.jobs.polls.outlook import Outlook
from electorate.jobs.polls.pooled import PollFilter, pooled_outlook
from electorate.jobs.polls.settings import Settings

_MOST_WILD = 1 / 3


def fit(data: Data, settings: Settings, context: Context) -> Result:
    with context.stage("forecast"):
        tables = context.tasks.run(_tables, data, settings)
    return with_findings(tables, settings)


def forecast(data: Data, settings: Settings) -> Outlook:
    polls, constants = data.polls, data.constants
    posterior = PollFilter(polls)(constants)
    wild = posterior.wild_chance > 0.5
    if wild.mean() > _MOST_WILD:
        reject(
            polls[wild],
            f"{wild.sum():,} of {len(polls):,} polls are far from the others or from any national vote: too "
            "many to tell which are right. Correct dem and rep, or choose polls with where or since.",
        )
    if settings.method == "beta":
        # Its plain mean has no tails to absorb a wild poll, so it borrows the filter's verdict.
        outlook = beta_outlook(polls[~wild], settings, constants)
    else:
        outlook = pooled_outlook(polls, settings, constants, posterior)
    columns = outlook.polls.reindex(polls.index, fill_value=0).assign(wild_chance=posterior.wild_chance)
    return replace(outlook, polls=columns)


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
        "polls": polls.join(outlook.polls),
        "constants": constants_table([data.constants]),
        **outlook.tables,
    }
