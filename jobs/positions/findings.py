"""The fit in sentences, and what a reader should beware of."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from electorate.jobs.core.result import Result
from electorate.jobs.core.sampling import MAX_RHAT, Sample
from electorate.jobs.core.wording import counted, examples
from electorate.jobs.inputs.returns.vocabulary import LEGISLATURES, standard_office
from electorate.jobs.positions.data import WHOLE_STATE
from electorate.jobs.positions.districts import WHOLE
from electorate.jobs.positions.leans import FEWEST_EFFECTIVE, mixed
from electorate.jobs.positions.tables import ALL_STATES, AS_VOTED, TYPICAL, Tables

_MAPS_TOLD = 4
# With fewer, one seat moves the efficiency gap too far for it to mean much.
FEWEST_SEATS = 8
_USUAL_DISPERSION = (0.5, 1.5)


def place_name(*parts: object) -> str:
    """Such as "MN STATE HOUSE 2022", without the parts that the returns do not give."""
    return " ".join(str(part) for part in parts if part)


def main_maps(maps: pd.DataFrame, offices: "pd.Series[str]") -> pd.DataFrame:
    """state, map, year and seats of whole maps in their last year: the user's own, then the legislatures'."""
    latest = maps.sort_values("year", kind="stable").drop_duplicates(["state", "map"], keep="last")
    latest = latest.assign(
        ordinary=latest["map"].isin(offices), minor=~latest["map"].map(standard_office).isin(LEGISLATURES)
    )
    latest["minor"] &= latest["ordinary"]
    latest = latest[~latest["minor"] | bool(latest["minor"].all())]
    latest = latest.sort_values(["ordinary", "seats"], ascending=[True, False], kind="stable")
    return latest[["state", "map", "year", "seats"]]


def _polarization(table: pd.DataFrame) -> pd.DataFrame:
    rows = table[table["metric"] == "between_precincts"]
    return rows[rows["state"] == ALL_STATES] if (rows["state"] == ALL_STATES).any() else rows


def _map_findings(tables: Tables) -> Iterator[str]:
    for _, one in main_maps(tables["maps"], tables["contests"]["office"]).head(_MAPS_TOLD).iterrows():
        own = tables["maps"].merge(one.to_frame().T.infer_objects())
        metrics = {(row["basis"], row["metric"]): row for _, row in own.iterrows()}
        share, seats = (metrics[TYPICAL, name] for name in ("left_share", "left_seats"))
        basis = AS_VOTED if (AS_VOTED, "left_seats") in metrics else TYPICAL
        gap = metrics[basis, "efficiency_gap"]
        favoured = "left" if gap["value"] > 0 else "right"
        favour = "" if gap["low"] <= 0 <= gap["high"] else f", in the {favoured}'s favour"
        sentence = (
            f"{place_name(one['state'], one['map'], one['year'])}: with typical candidates in every seat, "
            f"the left would get {share['value']:.1%} of the vote and {seats['value']:.0f} of {one['seats']} "
            f"seats ({seats['low']:.0f} to {seats['high']:.0f})."
        )
        if one["seats"] >= FEWEST_SEATS:
            sentence += (
                f" The efficiency gap{', as voted,' * (basis == AS_VOTED)} is {gap['value']:+.1%} "
                f"({gap['low']:+.1%} to {gap['high']:+.1%}){favour}."
            )
        yield sentence


def _partial_maps(districts: pd.DataFrame) -> Iterator[str]:
    voters = districts.groupby(["state", "year", "map"], as_index=False)[["voters"]].sum()
    share = voters["voters"] / voters.groupby(["state", "year"])["voters"].transform("max")
    parts = voters[(share < WHOLE) & voters["map"].map(standard_office).isin(LEGISLATURES)]
    if names := list(map(place_name, parts["state"], parts["map"], parts["year"])):
        yield (
            f"The returns lack some seats of {examples(names)}, which may not have been up, or were "
            "unopposed. To judge a whole map, give its crosswalk in `maps`."
        )


def _findings(tables: Tables, scored: bool) -> Iterator[str]:
    if "maps" in tables:
        yield from _map_findings(tables)
    yield from _partial_maps(tables["districts"])
    between = _polarization(tables["polarization"])
    shares = ", ".join(f"{row.value:.1%}{f' in {row.year}' * bool(row.year)}" for row in between.itertuples())
    yield f"Of the variance in voters' positions, the share that lies between precincts is {shares}."
    scale = tables["scale"].set_index("parameter")
    if len(scale):
        mean, sd = scale.loc["mean"], scale.loc["variance"] ** 0.5
        yield (
            f"On the candidates' scale, the mean voter stands at {mean['value']:.2f} ({mean['low']:.2f} to "
            f"{mean['high']:.2f}), and voters have an sd of {sd['value']:.1f} ({sd['low']:.1f} to "
            f"{sd['high']:.1f})."
        )
    elif scored:
        yield (
            "These races do not show how votes respond to the candidates' scores, so voters are not placed "
            "on their scale. More years or states may."
        )


def _warnings(tables: Tables, districts: pd.DataFrame) -> Iterator[str]:
    adrift = districts[~districts["anchored"] & (districts["map"] != WHOLE_STATE)]
    if len(adrift):
        yield (
            f"No statewide contest covers {counted(len(adrift), 'district')}, so the votes cannot tell their "
            "voters from their candidates. Their medians rest partly on a prior, and their races have no "
            "overperformance. Add a statewide contest, which would also show any seat that these returns "
            "lack."
        )
    stray = tables["contests"][tables["contests"]["stray"]]
    if names := list(map(place_name, stray["state"], stray["office"], stray["year"])):
        yield (
            f"Precincts vote in {examples(names)} quite unlike in the other contests, so it counts for next "
            "to nothing. Check its rows."
        )
    for _, check in tables["checks"].iterrows():
        if not _USUAL_DISPERSION[0] < check["value"] < _USUAL_DISPERSION[1]:
            yield (
                f"{place_name(check['state'], 'precincts') if check['state'] else 'Precincts'} scatter "
                f"{check['value']:.1f} times as much as in elections simulated from the fit. Look in "
                "`contests` for an office with much noise."
            )


def with_findings(tables: Tables, districts: pd.DataFrame, samples: list[Sample], reached: int) -> Result:
    """`reached` counts the restarts that found the best mixture."""
    diagnostics = {
        "max_rhat": max(float(sample.rhat.max()) for sample in samples),
        "min_ess": min(float(sample.ess.min()) for sample in samples),
    }
    converged, warnings = all(map(mixed, samples)), list(_warnings(tables, districts))
    if not converged:
        warnings.append(
            f"The chains have not mixed: R-hat is {diagnostics['max_rhat']:.3f} (should be under "
            f"{MAX_RHAT}) and the effective sample size {diagnostics['min_ess']:,.0f} (should be at least "
            f"{FEWEST_EFFECTIVE}). Raise `draws`."
        )
    counts = {
        "precincts": len(tables["precincts"]),
        "races": len(tables["races"]),
        "contests": len(tables["contests"]),
        "cells": tables["contests"]["cells"].sum(),
    }
    summary = pd.DataFrame([counts | diagnostics | {"restarts_at_best": reached}])
    estimates: dict[str, Any] = {
        place_name("between precincts", row.year): row.value
        for row in _polarization(tables["polarization"]).itertuples()
    }
    estimates |= dict(zip(tables["scale"]["parameter"], tables["scale"]["value"], strict=True))
    if "maps" in tables:
        seats = tables["maps"].query("basis == @TYPICAL and metric == 'left_seats'")
        estimates |= {
            place_name("left seats,", row.state, row.map, row.year): row.value for row in seats.itertuples()
        }
    scored = bool(districts["left_position"].notna().any())
    return Result(
        {"summary": summary} | tables,
        list(_findings(tables, scored)),
        estimates,
        diagnostics,
        converged,
        warnings,
    )
