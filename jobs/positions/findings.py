"""The fit in sentences, and what a reader should beware of."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from electorate.jobs.core.result import Result
from electorate.jobs.core.sampling import MAX_RHAT, Sample
from electorate.jobs.core.wording import Parties, counted, examples, percent
from electorate.jobs.inputs.returns.vocabulary import LEGISLATURES, office_title, standard_office, state_title
from electorate.jobs.positions.data import ALL_STATES, AS_VOTED, FEWEST_SEATS, TYPICAL, WHOLE_STATE
from electorate.jobs.positions.districts import WHOLE
from electorate.jobs.positions.leans import FEWEST_EFFECTIVE, mixed
from electorate.jobs.positions.names import MAP, MainMap, contest_name, joined, main_maps
from electorate.jobs.positions.tables import Tables

_USUAL_DISPERSION = (0.5, 1.5)
# A value, with the ends of its interval.
_Estimate = tuple[float, float, float]


def _polarization(table: pd.DataFrame) -> pd.DataFrame:
    rows = table[table["metric"] == "between_precincts"]
    return rows[rows["state"] == ALL_STATES] if (rows["state"] == ALL_STATES).any() else rows


def _gap(metrics: Mapping[tuple[str, str], _Estimate], parties: Parties) -> str:
    """`metrics` is one map's, by basis and metric."""
    basis = AS_VOTED if (AS_VOTED, "efficiency_gap") in metrics else TYPICAL
    gap, low, high = metrics[basis, "efficiency_gap"]
    subject = "As voted, the efficiency gap" if basis == AS_VOTED else "The efficiency gap"
    if low <= 0 <= high:
        return (
            f"{subject} could favour either side: from {abs(low):.1%} for {parties.right} to {high:.1%} "
            f"for {parties.left}."
        )
    least, most = sorted([abs(low), abs(high)])
    span = f" ({least:.1%} to {most:.1%})" * (f"{least:.1%}" != f"{most:.1%}")
    return f"{subject} favours {parties.left if gap > 0 else parties.right} by {abs(gap):.1%}{span}."


def _map_finding(
    one: MainMap, tables: Tables, districts: pd.DataFrame, parties: Parties, level: float
) -> str:
    own = one.rows(districts)
    office = own["office"].dropna()
    # A map of the user's does not say whose it is.
    whose = f"{office_title(office.iloc[0])} " if len(office) and office.iloc[0] != one.map else ""
    start = f"{one.name}: with typical {whose}candidates, {parties.left} would"
    adrift = int((~own["anchored"]).sum())
    rough = f" This is rough: no statewide contest covers {adrift} of its districts." * bool(adrift)
    if not one.whole:
        wins = one.rows(tables["districts"])["left_wins"].sum()
        return (
            f"{start} win about {wins:.0f} of the {one.seats} districts in the returns, which are not the "
            f"whole map.{rough}"
        )
    metrics = {
        (row["basis"], row["metric"]): (row["value"], row["low"], row["high"])
        for row in one.rows(tables["maps"]).to_dict("records")
    }
    (share, *_), (seats, low, high) = (metrics[TYPICAL, name] for name in ("left_share", "left_seats"))
    gap = f" {_gap(metrics, parties)}" if one.seats >= FEWEST_SEATS else ""
    # Not seats: a district may have several members.
    return (
        f"{start} get {share:.1%} of the vote and win {seats:.0f} of {one.seats} districts "
        f"({percent(level)} interval {low:.0f} to {high:.0f}).{gap}{rough}"
    )


def _partial_maps(districts: pd.DataFrame) -> Iterator[str]:
    voters = districts.groupby(MAP, as_index=False)[["voters"]].sum()
    share = voters["voters"] / voters.groupby(["state", "year"])["voters"].transform("max")
    parts = voters[(share < WHOLE) & voters["map"].map(standard_office).isin(LEGISLATURES)]
    if names := list(map(contest_name, parts["state"], parts["map"], parts["year"])):
        yield (
            f"The returns lack some seats of {examples(names)}, which may not have been up, or were "
            "unopposed. To judge a whole map, give its crosswalk in `maps`."
        )


def _findings(tables: Tables, districts: pd.DataFrame, parties: Parties, level: float) -> Iterator[str]:
    for one in main_maps(tables):
        yield _map_finding(one, tables, districts, parties, level)
    yield from _partial_maps(tables["districts"])
    between = _polarization(tables["polarization"])
    shares = ", ".join(f"{row.value:.1%}{f' in {row.year}' * bool(row.year)}" for row in between.itertuples())
    yield (
        "Geographic polarization, the share of the variance in voters’ positions that lies between "
        f"precincts, is {shares}."
    )
    scale = tables["scale"].set_index("parameter")
    if len(scale):
        mean, sd = scale.loc["mean"], scale.loc["variance"] ** 0.5
        yield (
            f"On the scale of the candidates’ scores, the mean voter stands at {mean['value']:.2f} "
            f"({mean['low']:.2f} to {mean['high']:.2f}), and voters have a standard deviation of "
            f"{sd['value']:.1f} ({sd['low']:.1f} to {sd['high']:.1f})."
        )
    elif districts["left_position"].notna().any():
        yield (
            "These races do not show how votes respond to the candidates’ scores, so voters are not placed "
            "on their scale. More years or states may."
        )


def _remarks(contests: pd.DataFrame) -> Iterator[str]:
    stray = contests[contests["stray"]]
    if names := list(map(contest_name, stray["state"], stray["office"], stray["year"])):
        yield (
            f"Precincts vote in {examples(names)} quite unlike in the other contests, so it counts for next "
            "to nothing. Check its rows."
        )


def _doubts(checks: pd.DataFrame, districts: pd.DataFrame) -> Iterator[str]:
    adrift = districts[~districts["anchored"] & (districts["map"] != WHOLE_STATE)]
    if len(adrift):
        yield (
            f"No statewide contest covers {counted(len(adrift), 'district')}, so the votes cannot tell their "
            "voters from their candidates. Their medians rest partly on a prior, and their races have no "
            "overperformance. Add a statewide contest, which would also show any seat that these returns "
            "lack."
        )
    for state, ratio in zip(checks["state"], checks["value"], strict=True):
        if not _USUAL_DISPERSION[0] < ratio < _USUAL_DISPERSION[1]:
            yield (
                f"Precincts{f' in {state_title(state)}' * bool(state)} scatter {ratio:.1f} times as much as "
                "in elections simulated from the fit, so the intervals may mislead. Look among the "
                "contests for one with much noise."
            )


def _estimates(tables: Tables) -> dict[str, Any]:
    estimates: dict[str, Any] = {
        joined("between precincts", row.year): row.value
        for row in _polarization(tables["polarization"]).itertuples()
    }
    estimates |= dict(zip(tables["scale"]["parameter"], tables["scale"]["value"], strict=True))
    if "maps" in tables:
        seats = tables["maps"].query("basis == @TYPICAL and metric == 'left_seats'")
        estimates |= {
            joined("left seats,", row.state, row.map, row.year): row.value for row in seats.itertuples()
        }
    return estimates


def with_findings(
    tables: Tables,
    districts: pd.DataFrame,
    samples: list[Sample],
    reached: int,
    parties: Parties,
    level: float,
) -> Result:
    """`reached` counts the restarts that found the best mixture."""
    diagnostics = {
        "max_rhat": max(float(sample.rhat.max()) for sample in samples),
        "min_ess": min(float(sample.ess.min()) for sample in samples),
    }
    converged, doubts = all(map(mixed, samples)), list(_doubts(tables["checks"], districts))
    findings, remarks = list(_findings(tables, districts, parties, level)), list(_remarks(tables["contests"]))
    if not converged:
        findings[0] += " The sampler has not converged, so these figures are rough."
        doubts.append(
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
    summary = pd.DataFrame([counts | diagnostics | {"restarts_at_best": reached} | parties.columns])
    return Result(
        {"summary": summary} | tables,
        findings,
        _estimates(tables),
        diagnostics,
        converged,
        warnings=[*doubts, *remarks],
        remarks=remarks,
    )
