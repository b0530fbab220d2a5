"""From votes to precincts' positions, and from those to districts, races and maps."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from electorate.cluster.store.tables import LongTable
from electorate.jobs.core.context import Context, random_stream
from electorate.jobs.core.result import Result
from electorate.jobs.inputs.frames import stacked_tables
from electorate.jobs.positions import tables
from electorate.jobs.positions.data import RACE, SCORES, StateReturns
from electorate.jobs.positions.districts import Districts, baselines, districts_of, summaries
from electorate.jobs.positions.findings import with_findings
from electorate.jobs.positions.leans import Leans, sample_leans
from electorate.jobs.positions.names import main_maps
from electorate.jobs.positions.panel import Panel, panel_of
from electorate.jobs.positions.pilot import run_pilots
from electorate.jobs.positions.posterior import draws_table
from electorate.jobs.positions.races import RaceModel, fit_races, last_winners, predict_races
from electorate.jobs.positions.scores import response_draws
from electorate.jobs.positions.settings import Settings
from electorate.kernels.arrays import Floats


def fit(states: Mapping[str, StateReturns], settings: Settings, context: Context) -> Result:
    tasks, level = context.tasks, settings.level
    with context.stage("index"):
        panels, districts = zip(*tasks.map(context.aside(_indexed), states.values()), strict=True)
    pilots, reached = run_pilots(context, list(panels), settings.clusters, settings.restarts)
    with context.stage("sampling"):
        wanted = [summaries(own, pilot.positions) for own, pilot in zip(districts, pilots, strict=True)]
        sampled = sample_leans(context, list(panels), pilots, wanted, settings.chains, settings.draws)
    with context.stage("races"):
        by_state = zip(states, states.values(), districts, sampled, strict=True)
        parts = tasks.map(context.aside(_state_rows), by_state, 1, level)
        rows, errors, counties, totals = zip(*parts, strict=True)
        table: pd.DataFrame = pd.concat(rows, ignore_index=True)
        races = fit_races(context, table, np.hstack(errors), list(counties), settings.chains)
    with context.stage("tables"):
        leans, results = dict(zip(states, sampled, strict=True)), pd.concat(totals, ignore_index=True)
        homes = {state: returns.counties for state, returns in states.items()}
        found = tasks.run(context.aside(_tables), table, races, results, leans, homes, level, context.seed)
    # Neither the report nor a later fit needs the draws, which outweigh all the other tables.
    draws = LongTable(fit=context.name)
    draws.append(found.pop("draws"))
    samples, [parties] = (
        [races.posterior.sample, *(one.sample for one in sampled)],
        {returns.parties for returns in states.values()},
    )
    return replace(
        with_findings(found, table, samples, reached, parties, level), long_tables={"draws": draws}
    )


def _tables(
    table: pd.DataFrame,
    races: RaceModel,
    totals: pd.DataFrame,
    leans: Mapping[str, Leans],
    counties: Mapping[str, "pd.Series[str]"],
    level: float,
    seed: int,
) -> tables.Tables:
    centre, response = 0.0, None
    if races.midpoints is not None:
        slope = races.posterior.coefficients["midpoint"][:, 0]
        centre, response = races.midpoints.centre, response_draws(random_stream(seed, "reliability"), slope)
    shares = predict_races(races, table, random_stream(seed, "new races"))
    found = (
        tables.district_tables(table, shares, totals, level)
        | stacked_tables(
            tables.precinct_tables(state, own, counties[state], level) for state, own in leans.items()
        )
        | tables.scale_tables(table, leans, centre, response, level)
        | {"polarization": tables.polarization(leans, level)}
    )
    return found | {"draws": draws_table(table, shares, leans, main_maps(found), response)}


def _indexed(returns: StateReturns) -> tuple[Panel, Districts]:
    panel = panel_of(returns.votes)
    return panel, districts_of(panel, returns.maps)


def _state_rows(
    fitted_state: tuple[str, StateReturns, Districts, Leans], level: float
) -> tuple[pd.DataFrame, Floats, csr_array, pd.DataFrame]:
    """One state's part of the arguments of `fit_races`, and its races' own results."""
    state, returns, districts, leans = fitted_state
    panel = leans.panel
    table, errors = baselines(districts, leans, level)
    races = panel.races.reset_index(names="race").merge(returns.races, on=RACE, how="left")
    races = races.assign(state=state, statewide=panel.contests["statewide"].to_numpy()[races["contest"]])
    fitted = races.assign(left_share=races["left_votes"] / (races["left_votes"] + races["right_votes"]))
    about = ["race", "contested", "left_share", "left_candidate", "right_candidate", *SCORES]
    table = table.merge(fitted[about], how="left").assign(
        state=state, last_winner=last_winners(panel, districts)
    )
    table["contested"] = table["contested"].eq(True)
    table["office"] = panel.contests["office"].astype("str").reindex(table["contest"]).to_numpy()
    county, names = pd.factorize(returns.counties.reindex(panel.precincts))
    members, known = districts.members, county[districts.members.col] >= 0
    shares = members.data / table["voters"].to_numpy()[members.row]
    counties = csr_array(
        (shares[known], (members.row[known], county[members.col][known])), (len(table), len(names))
    )
    return table, errors, counties, races
