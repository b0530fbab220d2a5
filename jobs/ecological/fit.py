"""Estimate each contest's odds ratios, draw around them, and sum the units' tables."""

from collections import defaultdict
from itertools import islice

import numpy as np
import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.core.crosstabs.uncertainty import draw_shifts, shifted_sums
from electorate.jobs.core.result import Result
from electorate.jobs.ecological.districts import district_tables
from electorate.jobs.ecological.estimate import Estimate, estimate
from electorate.jobs.ecological.findings import cautions, findings
from electorate.jobs.ecological.load import Study
from electorate.jobs.ecological.polarization import polarization_tables
from electorate.jobs.ecological.settings import Settings
from electorate.jobs.ecological.tables import contest_tables
from electorate.kernels.arrays import Floats

# A task's worth. It is fixed, so that sums come in one order on any cluster.
_UNITS_AT_ONCE = 4096


def _summed(work: tuple[Floats, Floats]) -> Floats:
    return shifted_sums(*work)


def _draw_tables(context: Context, estimates: list[Estimate], shifts: list[Floats]) -> list[Floats]:
    starts = [range(0, len(one.tables), _UNITS_AT_ONCE) for one in estimates]
    work = [
        (one.tables[at : at + _UNITS_AT_ONCE], shifted)
        for one, shifted, places in zip(estimates, shifts, starts, strict=True)
        for at in places
    ]
    sums = iter(context.tasks.map(_summed, work))
    return [np.sum(list(islice(sums, len(places))), axis=0) for places in starts]


def _tables(
    drawn: tuple[Estimate, Floats, Floats], maps: dict[str, pd.DataFrame], settings: Settings
) -> list[dict[str, pd.DataFrame]]:
    parts = [contest_tables(drawn[0], drawn[2], settings)]
    if settings.kind == "groups":
        parts.append(polarization_tables(*drawn, settings))
    return parts + [district_tables(*drawn, name, units, settings.tails) for name, units in maps.items()]


def _summary(one: Estimate, settings: Settings) -> dict[str, object]:
    contest = one.contest
    return {
        "contest": contest.name,
        "kind": settings.kind,
        "units": len(contest.units),
        "people": one.table.sum(),
        "votes": one.table[:, contest.voted].sum(),
        "level": settings.level,
        "place_sd": one.odds.place_sd.mean(),
        "conformity": one.odds.conformity,
        "converged": one.odds.converged,
    }


def fit(study: Study, settings: Settings, context: Context) -> Result:
    assumed = settings.assumed
    with context.stage("estimate"):
        estimates = context.tasks.map(estimate, study.contests, 1, settings.kind, assumed)
    with context.stage("draw"):
        # A contest's stream is named after it, so its results do not depend on the others in the fit.
        shifts = [
            draw_shifts(one.odds, one.table, assumed, context.random(one.contest.name), settings.draws)
            for one in estimates
        ]
        draws = _draw_tables(context, estimates, shifts)
    with context.stage("tables"):
        drawn, frames = zip(estimates, shifts, draws, strict=True), defaultdict(list)
        plain = settings.model_copy(update=dict.fromkeys(("groups", "choices", "districts", "covariates")))
        for parts in context.tasks.map(_tables, drawn, 1, context.tasks.share(study.maps), plain):
            for name, frame in (item for part in parts for item in part.items()):
                frames[name].append(frame)
    numbers = pd.DataFrame({"chain": 0, "draw": np.arange(settings.draws)})
    tables = {
        "summary": pd.DataFrame([_summary(one, settings) for one in estimates]),
        **{name: pd.concat(parts) for name, parts in frames.items() if name != "draws"},
        "draws": pd.concat([numbers, *frames["draws"]], axis=1),
    }
    if len(study.scaled):
        tables["scaled"] = study.scaled
    return Result(
        tables,
        findings=findings(estimates, tables, settings),
        estimates={
            f"{one.contest.name}: {group} for {one.contest.choices[one.contest.counted][first]}": float(
                shares[first]
            )
            for one in estimates
            for group, shares, first in zip(
                one.contest.groups, one.shares, one.shares.argmax(axis=1), strict=True
            )
        },
        converged=all(one.odds.converged for one in estimates),
        warnings=list(cautions(estimates, study.scaled)),
    )
