"""Past elections and polls to a forecast of the next one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.cluster.store.tables import LongTable
from electorate.jobs.core.context import Context
from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import examples
from electorate.jobs.forecast import priors
from electorate.jobs.forecast.chamber import Chamber
from electorate.jobs.forecast.data import ForecastData
from electorate.jobs.forecast.district_races import HOUSE_SEATS, Races, district_field
from electorate.jobs.forecast.elections import MOST_SURPRISE, Field
from electorate.jobs.forecast.findings import findings
from electorate.jobs.forecast.from_districts import DistrictData, leans_of
from electorate.jobs.forecast.from_precincts import Scale, past_races, past_tables, precinct_field
from electorate.jobs.forecast.leans import pooled_leans
from electorate.jobs.forecast.national import national_swing
from electorate.jobs.forecast.polling import fit_poll_errors
from electorate.jobs.forecast.races import RaceModel, fit_races
from electorate.jobs.forecast.seats import election_tables
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.inputs.problems import about

_RACE_COLUMNS = ["year", "seat", "left_share", "lean", "incumbency", "carry", "open_carry"]


@dataclass(frozen=True)
class Past:
    """What either kind of input gives.

    Attributes:
        facts: Further columns of the summary.
    """

    model: RaceModel
    field: Field
    chamber: Chamber
    last_national_share: float | None
    tables: dict[str, pd.DataFrame]
    facts: dict[str, float | str]
    warnings: Sequence[str] = ()
    failures: Sequence[str] = ()


def past_of_districts(data: DistrictData, settings: Settings, context: Context) -> Past:
    with context.stage("races"):
        races = context.tasks.run(Races, data, leans_of(data, settings, context), settings.next_year)
    districts = races.districts()
    chamber = Chamber.of(
        settings, len(districts), HOUSE_SEATS if data.results["federal"].any() else races.last_seats
    )
    with context.stage("sample"):
        model = fit_races(context, races.past, priors.SLOPES, races.residual_sd)
    whole_house = len(districts) == races.last_seats == HOUSE_SEATS
    last_mean_share = races.last_shares.mean() if whole_house else None
    last_share = settings.last_national_share or races.last_national_share
    past = races.past[_RACE_COLUMNS].rename(columns={"seat": "district", "incumbency": "incumbent"})
    return Past(
        model,
        district_field(model, districts, races.next, last_mean_share),
        chamber,
        last_share,
        tables={
            "races": past.assign(district=past["district"].str.lstrip("-")),
            "parameters": model.parameters(settings.level),
        },
        facts={
            "contests": races.past["year"].nunique(),
            "last_national_share": last_share or np.nan,
            "state": data.home,
            "office": data.results["office"].iloc[-1],
        },
        warnings=list(races.warnings()),
    )


def past_of_precincts(data: ForecastData, settings: Settings, context: Context) -> Past:
    chamber = Chamber.of(settings, len(data.ballot.districts))
    with context.stage("pool"):
        races = context.tasks.run(
            past_races, data.history, pooled_leans(context, data.history, settings.clusters)
        )
    with context.stage("sample"):
        model = fit_races(context, races.table, races.slopes, priors.RESIDUAL_SD)
        [tables] = context.repeat("past", 1, past_tables, data, races, model, settings.level)
        [field] = context.repeat("field", 1, precinct_field, data, races, model, settings.level)
    unsettled = "The precincts' leans did not converge. Add a statewide contest."
    return Past(
        model,
        field,
        chamber,
        settings.last_national_share,
        tables,
        facts={
            "contests": len(data.history.contests),
            "precincts": len(data.history.precincts),
            "candidates_scale": Scale.of(races, model).identified,
            "office": data.history.office or "",
        },
        failures=[] if races.leans.converged else [unsettled],
    )


def fit(data: ForecastData | DistrictData, settings: Settings, context: Context) -> Result:
    past = (
        past_of_precincts(data, settings, context)
        if isinstance(data, ForecastData)
        else past_of_districts(data, settings, context)
    )
    swing = national_swing(settings, context, past.last_national_share)
    with context.stage("polls"):
        errors = context.tasks.run(fit_poll_errors, data.polls.dropna(subset="result"))
    polls = data.polls[data.polls["year"] == settings.next_year]
    with context.stage("forecast"):
        arguments = (past.field, swing, polls, errors, past.chamber)
        options = (settings.draws, settings.changes_over_days, settings.level)
        [tables] = context.repeat("forecast", 1, election_tables, *arguments, *options)
    with context.stage("store"):
        simulations = LongTable(fit=context.name)
        simulations.append(tables.pop("simulations"))
    tables |= past.tables
    tables["summary"] = tables["summary"].assign(**past.facts, **(settings.parties or data.parties).columns)
    if len(data.polls):
        tables["parameters"] = pd.concat(
            [tables["parameters"], errors.parameters(settings.level)], ignore_index=True
        )

    sample = past.model.sample
    failures = [] if sample.converged else [f"{sample.verdict}, so the intervals are rough."]
    doubts = [
        *past.failures,
        *failures,
        *past.warnings,
        *past.model.doubts(),
        *_odd_walkovers(tables["districts"]),
    ]
    inherited = any(context.upstream[name].doubts for name in settings.upstream())
    remarks = list(_wild_polls(tables["polls"]))
    return Result(
        tables,
        long_tables={"simulations": simulations},
        findings=list(findings(tables, swing, settings.level, doubted=bool(doubts or inherited))),
        estimates=_estimates(tables),
        diagnostics={"max_rhat": float(sample.rhat.max()), "min_ess": float(sample.ess.min())},
        converged=not failures and not past.failures,
        warnings=[*doubts, *remarks],
        remarks=remarks,
    )


def _estimates(tables: dict[str, pd.DataFrame]) -> dict[str, float]:
    summary, districts = tables["summary"].iloc[0], tables["districts"]
    estimates = {"Seats for the left": summary["left_seats"], "National swing": summary["swing"]}
    if summary.get("candidates_scale"):
        estimates["Response to the midpoint"] = tables["parameters"].set_index("parameter")["value"][
            "response"
        ]
    shares = zip(districts["district"], districts["left_share"], strict=True)
    estimates |= {f"Left share in district {name}": share for name, share in shares}
    return {name: float(value) for name, value in estimates.items()}


def _wild_polls(polls: pd.DataFrame) -> Iterator[str]:
    if len(wild := polls[polls["surprise"].abs() > MOST_SURPRISE + 1]):
        yield about(
            wild, "this poll is so far from what its district should do that its pull is capped. Check it."
        )


def _odd_walkovers(districts: pd.DataFrame) -> Iterator[str]:
    against_lean = (0.5 + districts.filter(like="from_").sum(axis=1) - districts["left_share"]).abs() > 0.55
    if len(given := districts["district"][districts["unopposed"] & against_lean]):
        yield (
            f"District {examples(given)} is counted for its only party, though the other would be favoured. "
            "Check that next has all its candidates."
        )
