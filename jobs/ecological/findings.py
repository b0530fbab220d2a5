"""The headline sentences of a fit, and its warnings."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import counted, examples, quoted
from electorate.jobs.ecological.estimate import Estimate
from electorate.jobs.ecological.settings import Settings

_MOST_CONTESTS, _MOST_GROUPS = 3, 4
_FEWEST_UNITS = 10


def _leaders(one: Estimate, rows: slice, tables: dict[str, pd.DataFrame], settings: Settings) -> str:
    """The largest groups' first choices. `rows` are the contest's in `support` and `preferred`."""
    contest = one.contest
    low, high, chance = (
        tables[table][column].to_numpy()[rows].reshape(one.shares.shape)
        for table, column in (("support", "low"), ("support", "high"), ("preferred", "probability"))
    )
    choices, clauses = list(contest.choices[contest.counted]), []
    for group in np.argsort(-one.table.sum(axis=1), kind="stable")[:_MOST_GROUPS]:
        cell = group, one.shares[group].argmax()
        doubt = "" if chance[cell] >= settings.level else ", but may prefer another"
        clauses.append(
            f"{contest.groups[group]} gave {choices[cell[1]]} {one.shares[cell]:.0%} "
            f"({low[cell]:.0%} to {high[cell]:.0%}){doubt}"
        )
    return f"In {quoted(contest.name)}, {'; '.join(clauses)}."


def _polarization(pairs: pd.DataFrame, contests: int) -> Iterator[str]:
    found = pairs[pairs["polarized"]]
    if found.empty:
        yield "The totals do not establish that any two groups prefer different candidates."
        return
    by_pair = sorted(
        found.groupby(["group", "other_group"]),
        key=lambda item: (-len(item[1]), -item[1]["overturning_bias"].min()),
    )
    for (group, other), rows in by_pair[:_MOST_GROUPS]:
        where = "" if contests == 1 else f" in {len(rows)} of {contests} contests"
        least = rows["times_typical"].min()
        how_sure = f" Aggregation bias of {least:.1f} times the typical size would overturn that{' in one' * (len(rows) > 1)}."
        if rows["certain"].all():
            how_sure = " The bounds alone show that they prefer different candidates."
        yield f"Voting is polarized between {group} and {other}{where}.{how_sure if least == least else ''}"


def findings(estimates: list[Estimate], tables: dict[str, pd.DataFrame], settings: Settings) -> list[str]:
    ends = np.cumsum([0, *(one.shares.size for one in estimates)])
    largest = sorted(
        range(len(estimates)), key=lambda at: -estimates[at].table[:, estimates[at].contest.voted].sum()
    )
    sentences = [
        _leaders(estimates[at], slice(ends[at], ends[at + 1]), tables, settings)
        for at in largest[:_MOST_CONTESTS]
    ]
    if settings.kind == "groups":
        return [*_polarization(tables["polarization"], len(estimates)), *sentences]
    return sentences


def cautions(estimates: list[Estimate], scaled: pd.DataFrame) -> Iterator[str]:
    if stuck := [one.contest.name for one in estimates if not one.odds.converged]:
        yield f"The estimate of {examples(stuck)} did not converge. Combine the smallest groups or choices."
    if few := [one.contest.name for one in estimates if len(one.tables) < _FEWEST_UNITS]:
        yield f"With fewer than {_FEWEST_UNITS} units, the estimates of {examples(few)} rest on the prior and the bounds."
    if len(scaled):
        yield (
            f"{counted(scaled['unit'].nunique(), 'unit')} ({examples(scaled['unit'])}) had more votes than people. "
            "Their groups were scaled up to the votes, in the same shares. The table `scaled` lists them."
        )
    for one in estimates:
        if forced := one.table[~one.contest.margins.possible].sum():
            yield (
                f"In {quoted(one.contest.name)}, some units' totals force {forced:,.3g} votes into pairs that are "
                "`impossible`. They were kept there, so that each unit adds up."
            )
