"""Run the forecasts of a plan that name their election's results, blind to those results."""

import pandas as pd

from electorate.cluster.errors import UsageError
from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result
from electorate.jobs.forecast.backtest import scored_districts
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.runner.plan import Plan


def backtest(plan: Plan, seed: int = 0) -> tuple[pd.DataFrame, list[str]]:
    """A row for each district of each forecast that has `actual`, and the warnings of those fits.

    Raises:
        UsageError: There is no such forecast, or one could have seen its own election.
    """
    chosen = {
        name: (planned.settings, planned.settings.actual)
        for name, planned in plan.fits.items()
        if isinstance(planned.settings, Settings) and planned.settings.actual is not None
    }
    if not chosen:
        raise UsageError(
            f"{plan.label} has no forecast with `actual`. Add that key, with the election's results."
        )
    polls: dict[str, Result] = {}
    tables, warnings = [], []
    for name, (settings, actual) in chosen.items():
        if settings.polls is not None:
            if settings.polls not in polls:
                planned = plan.fits[settings.polls]
                polls[planned.name] = planned.model.fit(
                    planned.name, planned.settings, Inputs(plan.base), Context(seed)
                )
            _require_blind_polls(polls[settings.polls], settings, f"{plan.label}, [polls.{settings.polls}]")
        inputs = Inputs(plan.base)
        table = scored_districts(settings, actual, inputs, Context(seed, upstream=polls))
        tables.append(table.assign(fit=name)[["fit", *table.columns]])
        warnings += [f"{name}: {warning}" for warning in inputs.audit.warnings]
    return pd.concat(tables, ignore_index=True), warnings


def _require_blind_polls(polls: Result, settings: Settings, place: str) -> None:
    summary, year = polls["summary"].iloc[0], settings.next_year
    if summary["as_of"] >= summary["election_day"]:
        raise UsageError(f"{place}: a backtest may use only earlier polls. Set as_of before election_day.")
    if str(year) in polls["constants"]["poll_cycles"].iloc[0].split():
        raise UsageError(f"{place}: its constants were estimated on {year}. Give a set that leaves it out.")
