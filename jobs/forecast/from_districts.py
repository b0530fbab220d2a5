"""The checked inputs of a forecast from district results."""

from dataclasses import dataclass

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.context import Context
from electorate.jobs.core.wording import MAJOR_PARTIES, UNNAMED, Parties, examples
from electorate.jobs.forecast.candidates import (
    next_candidates,
    race_results,
    read_candidates,
    state_in,
)
from electorate.jobs.forecast.district_polls import NO_POLLS, read_district_polls
from electorate.jobs.forecast.presidential import Leans, fitted_leans, read_leans
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.inputs.problems import reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.recipe import ReturnsSource
from electorate.jobs.inputs.returns.vocabulary import party_of

# How far back polls are held against results.
POLL_YEARS = 20


@dataclass(frozen=True)
class DistrictData:
    """`results` and `ballot` have a row for each candidate. A positions fit may give the `leans`."""

    results: pd.DataFrame
    ballot: pd.DataFrame
    leans: Leans | None
    polls: pd.DataFrame
    home: str
    parties: Parties


def load_districts(source: ReturnsSource, settings: Settings, inputs: Inputs) -> DistrictData:
    year = settings.next_year
    results = read_candidates(source, range(year - POLL_YEARS, year), settings, inputs)
    states = state_in(results["seat"]).unique()
    home = states[0] if len(states) == 1 else ""
    ballot = next_candidates(settings, results, home, inputs)
    leans, polls = None, NO_POLLS
    if settings.leans is not None:
        leans = read_leans(settings.leans, year, home, inputs)
        _require_leans(leans, results, ballot)
    if settings.district_polls is not None:
        polls = read_district_polls(
            settings.district_polls, pd.concat([results, ballot]), settings.day, home, inputs
        )
        polls = polls.join(race_results(results)["left_share"].rename("result"), on=["year", "seat"])
    named = any(map(party_of, ballot["party"].dropna().unique()))
    return DistrictData(results, ballot, leans, polls, home, MAJOR_PARTIES if named else UNNAMED)


def _require_leans(leans: Leans, results: pd.DataFrame, ballot: pd.DataFrame) -> None:
    year, last = ballot["year"].iloc[0], results["year"].max()
    for needed in (year, last):
        if leans.lines_for(needed) is None:
            raise InputError(
                f"{leans.label}: no row has a vote from before {year} on the map of {needed}. Add such "
                f"rows, with lines = {needed}."
            )
    if (lost := ~ballot["seat"].isin(leans.of(year, year).index)).any():
        reject(
            ballot[lost],
            f"{leans.label} has no lean for {examples(ballot['district'][lost])} on the map of {year}. Add "
            "it, or name the district as that does.",
        )
    if not results["seat"][results["year"] == last].isin(leans.of(last, year).index).any():
        raise InputError(f"{leans.label}: none of its districts is in results for {last}. Name them alike.")


def leans_of(data: DistrictData, settings: Settings, context: Context) -> Leans:
    if data.leans is not None:
        return data.leans
    name = str(settings.positions)
    leans = fitted_leans(context.upstream[name], name, settings.map, settings.next_year, data.home)
    _require_leans(leans, data.results, data.ballot)
    return leans
