"""Run the forecasts of a plan that name their election's results, blind to those results."""

from collections.abc import Sequence
from datetime import date

import pandas as pd

from electorate.cluster.errors import UsageError
from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result
from electorate.jobs.forecast.backtest import scored_districts
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.runner.plan import Plan


def backtest(plan: Plan, seed: int = 0, days: Sequence[int] = ()) -> tuple[pd.DataFrame, list[str]]:
    """A row for each district of each forecast that has `actual`, and the warnings of those fits.

    Args:
        days: Forecast from each of these numbers of days before the election, in place of `as_of`.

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
    upstream: dict[str, Result] = {}
    tables, warnings = [], []
    for name, (planned_settings, actual) in chosen.items():
        for needed in planned_settings.upstream().keys() - upstream.keys():
            planned = plan.fits[needed]
            upstream[needed] = planned.model.fit(needed, planned.settings, Inputs(plan.base), Context(seed))
        dates: list[date | None] = [
            (planned_settings.day - pd.Timedelta(days=before)).date() for before in days
        ]
        for as_of in dates or [planned_settings.as_of]:
            settings, inputs = planned_settings.model_copy(update={"as_of": as_of}), Inputs(plan.base)
            _require_blind_polls(upstream, settings, plan.label, name)
            table = scored_districts(settings, actual, inputs, Context(seed, upstream=upstream))
            tables.append(table.assign(fit=name)[["fit", *table.columns]])
            warnings += [f"{name}: {warning}" for warning in inputs.audit.warnings]
    return pd.concat(tables, ignore_index=True), list(dict.fromkeys(warnings))


def _require_blind_polls(upstream: dict[str, Result], settings: Settings, label: str, name: str) -> None:
    place, as_of, day = f"{label}, [forecast.{name}]", settings.as_of, settings.day
    if settings.polls is not None:
        polls, place = upstream[settings.polls], f"{label}, [polls.{settings.polls}]"
        summary, year = polls["summary"].iloc[0], settings.next_year
        as_of, day = as_of or summary["as_of"], summary["election_day"]
        if str(year) in polls["constants"]["poll_cycles"].iloc[0].split():
            raise UsageError(
                f"{place}: its constants were estimated on {year}. Give a set that leaves it out."
            )
    elif settings.district_polls is None:
        return
    if as_of is None or pd.Timestamp(as_of) >= day:
        raise UsageError(f"{place}: a backtest may use only earlier polls. Set as_of before election_day.")
