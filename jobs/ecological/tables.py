"""The result tables of one contest."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from electorate.jobs.core.crosstabs.uncertainty import ratio, turnout_of, unit_intervals
from electorate.jobs.ecological.contest import draw_column
from electorate.jobs.ecological.cross_checks import goodman, homogeneous
from electorate.jobs.ecological.estimate import Estimate, interval_about
from electorate.jobs.ecological.settings import Settings
from electorate.kernels.arrays import Floats


def grid(contest: str, axes: Mapping[str, pd.Index], **values: ArrayLike) -> pd.DataFrame:
    """A row for each combination of the `axes`' labels, with `values` that broadcast to their shape."""
    shape = tuple(map(len, axes.values()))
    places = np.indices(shape).reshape(len(shape), -1)
    labels = {name: index.array.take(at) for (name, index), at in zip(axes.items(), places, strict=True)}
    numbers = {name: np.broadcast_to(value, shape).flatten() for name, value in values.items()}
    names = pd.array([contest], "str").take(np.zeros(places.shape[1], int))
    return pd.DataFrame({"contest": names, **labels, **numbers}, copy=False)


def first_choices(shares: Floats) -> Floats:
    """1 for each group's first choice and 0 for the others. A tie is shared."""
    leads = shares == shares.max(axis=-1, keepdims=True)
    return ratio(leads, leads.sum(axis=-1, keepdims=True))


def _turnout(estimate: Estimate, draws: Floats, tails: tuple[float, float]) -> pd.DataFrame:
    contest, everyone = estimate.contest, estimate.contest.margins.people.sum(axis=0)
    rates, bounds = turnout_of(np.concatenate([[estimate.table], draws]), contest.margins, contest.voted)
    turnout, drawn = rates[0], rates[1:]
    return grid(
        contest.name,
        {"group": contest.groups},
        turnout=turnout,
        **interval_about(turnout, drawn, tails),
        bound_low=bounds[0],
        bound_high=bounds[1],
        people=everyone,
        voters=turnout * everyone,
    )


def _gaps(estimate: Estimate, drawn: Floats, choices: pd.Index, tails: tuple[float, float]) -> pd.DataFrame:
    groups, shares = estimate.contest.groups, estimate.shares.T
    gap = shares[:, :, None] - shares[:, None]
    low, high = np.zeros_like(gap), np.zeros_like(gap)
    for at in range(len(groups) - 1):
        differences = (drawn[:, at, None] - drawn[:, at + 1 :]).swapaxes(1, 2)
        ends = interval_about(gap[:, at, at + 1 :], differences, tails)
        low[:, at, at + 1 :], high[:, at, at + 1 :] = ends["low"], ends["high"]
    axes = {"choice": choices, "group": groups, "other_group": groups}
    ends = {"low": low - high.swapaxes(1, 2), "high": high - low.swapaxes(1, 2)}
    table = grid(estimate.contest.name, axes, gap=gap, **ends)
    return table[np.tile(~np.eye(len(groups), dtype=bool).ravel(), len(choices))]


def contest_tables(estimate: Estimate, draws: Floats, settings: Settings) -> dict[str, pd.DataFrame]:
    """`draws` are summed tables (draws, groups, choices)."""
    contest, tails = estimate.contest, settings.tails
    name, counted, choices = contest.name, contest.counted, contest.choices[contest.counted]
    cells, drawn = {"group": contest.groups, "choice": choices}, estimate.drawn_shares(draws)
    regression, (alike, alike_units) = goodman(contest), homogeneous(contest)
    unit_low, unit_high = unit_intervals(estimate.tables, estimate.odds, settings.assumed, tails)
    columns = [draw_column(name, group, choice) for group in contest.groups for choice in choices]
    summary = {
        "contest": name,
        "kind": settings.kind,
        "units": len(contest.units),
        "people": estimate.table.sum(),
        "votes": estimate.table[:, contest.voted].sum(),
        "level": settings.level,
        "place_sd": estimate.odds.place_sd.mean(),
        "conformity": settings.assumed.conformity * estimate.odds.place_strength,
        "converged": estimate.odds.converged,
    }
    return {
        "summary": pd.DataFrame([summary]),
        "support": grid(
            name,
            cells,
            votes=estimate.table[:, counted],
            share=estimate.shares,
            **estimate.intervals(drawn, tails),
            bound_low=estimate.bounds[0],
            bound_high=estimate.bounds[1],
            goodman=regression.clip(*estimate.bounds),
            goodman_unbounded=regression,
            homogeneous=alike,
            homogeneous_units=alike_units[:, None],
            loyal=estimate.loyal[:, counted],
        ),
        "turnout": _turnout(estimate, draws, tails),
        "preferred": grid(name, cells, probability=first_choices(drawn).mean(axis=0)),
        "gaps": _gaps(estimate, drawn, choices, tails),
        "units": grid(
            name,
            {"unit": contest.units, "group": contest.groups, "choice": contest.choices},
            votes=estimate.tables,
            low=unit_low,
            high=unit_high,
        ),
        "draws": pd.DataFrame(drawn.reshape(len(drawn), -1), columns=columns),
    }
