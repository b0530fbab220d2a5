"""Estimate each contest's odds ratios, draw around them, and sum the units' tables."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.core.crosstabs.uncertainty import draw_shifts, shifted_sums
from electorate.jobs.core.result import Result
from electorate.jobs.ecological.districts import district_tables
from electorate.jobs.ecological.estimate import Estimate, estimate
from electorate.jobs.ecological.findings import doubts, findings, remarks
from electorate.jobs.ecological.load import Study
from electorate.jobs.ecological.polarization import polarization_tables
from electorate.jobs.ecological.settings import Settings
from electorate.jobs.ecological.tables import contest_tables
from electorate.jobs.inputs.frames import stacked_tables
from electorate.kernels.arrays import Floats

Tables = dict[str, pd.DataFrame]

# A task's worth. It is fixed, so that sums come in one order on any cluster.
_UNITS_AT_ONCE = 4096
_INPUTS = ("groups", "choices", "districts", "covariates")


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
    drawn: tuple[Estimate, Floats, Floats], maps: Mapping[str, pd.DataFrame], settings: Settings
) -> Tables:
    tables = contest_tables(drawn[0], drawn[2], settings)
    if settings.kind == "groups":
        tables |= polarization_tables(*drawn, settings)
    return tables | stacked_tables(district_tables(*drawn, *named, settings.tails) for named in maps.items())


def _headline(one: Estimate) -> Iterator[tuple[str, float]]:
    contest = one.contest
    choices = list(contest.choices[contest.counted])
    for group, shares in zip(contest.groups, one.shares, strict=True):
        yield f"{contest.name}: {group} for {choices[shares.argmax()]}", float(shares.max())


def fit(study: Study, settings: Settings, context: Context) -> Result:
    assumed = settings.assumed
    with context.stage("estimate"):
        estimates = context.tasks.map(context.aside(estimate), study.contests, 1, settings.kind, assumed)
    with context.stage("draw"):
        # A contest's stream is named after it, so its results do not depend on the others in the fit.
        shifts = [
            draw_shifts(one.odds, one.table, assumed, context.random(one.contest.name), settings.draws)
            for one in estimates
        ]
        draws = _draw_tables(context, estimates, shifts)
    with context.stage("tables"):
        # An input may be a large DataFrame, which no task needs.
        options, maps = settings.model_copy(update=dict.fromkeys(_INPUTS)), context.tasks.share(study.maps)
        drawn = zip(estimates, shifts, draws, strict=True)
        parts = context.tasks.map(context.aside(_tables), drawn, 1, maps, options)
    numbers = pd.DataFrame({"chain": 0, "draw": np.arange(settings.draws)})
    side_by_side = {"draws": pd.concat([numbers, *(part.pop("draws") for part in parts)], axis=1)}
    tables = stacked_tables([*parts, side_by_side, {} if study.scaled is None else {"scaled": study.scaled}])
    return Result(
        tables,
        findings=list(findings(estimates, parts, tables.get("polarization"), settings)),
        estimates=dict(pair for one in estimates for pair in _headline(one)),
        converged=all(one.odds.converged for one in estimates),
        warnings=list(doubts(estimates)),
        remarks=list(remarks(estimates, study.scaled)),
    )
