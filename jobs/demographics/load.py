"""Join population to results, and set aside the units that the model cannot use."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.demographics.census import read_population, read_turnout
from electorate.jobs.demographics.returns import read_results
from electorate.jobs.demographics.settings import Settings
from electorate.jobs.demographics.units import loosely, respelt
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.reader import Inputs, reject

_USABLE, _UNCONTESTED = "", "uncontested"
_NO_RESULTS, _NO_POPULATION = "no results for this unit", "no population for this unit"
_TOTAL, _NEGATIVE = "the total of the other units", "a group comes out below zero"
_TOO_MANY_VOTES = "more votes than people"


@dataclass(frozen=True)
class Election:
    """The usable units, in a fixed order.

    Attributes:
        people: A row for each unit and a column for each group.
        votes: Each unit's dem_votes, rep_votes and total_votes.
        turnout: Each group's national turnout, if it is known.
        all_people: Each group's people in every unit that held an election, usable or not.
    """

    people: pd.DataFrame
    votes: pd.DataFrame
    turnout: pd.Series | None
    all_people: pd.Series


def _reasons(people: pd.DataFrame, votes: pd.DataFrame) -> pd.Series:
    """Why each unit is unusable. A unit that one table lacks is all missing there."""
    population, total = people.sum(axis=1), votes["total_votes"]
    matched = people.notna().all(axis=1) & total.notna()
    sums = (2 * total == total[matched].sum()) & (2 * population == population[matched].sum())
    problems = {
        _NO_RESULTS: total.isna(),
        _NO_POPULATION: people.isna().any(axis=1),
        _TOTAL: sums & (matched.sum() > 2),
        _NEGATIVE: (people < 0).any(axis=1),
        "no people": population == 0,
        _UNCONTESTED: ~votes["contested"].eq(True),
        "no votes": votes["dem_votes"] + votes["rep_votes"] == 0,
        _TOO_MANY_VOTES: total > population * (1 + 1e-9),
    }
    return pd.Series(np.select(list(problems.values()), list(problems), _USABLE), people.index)


def _require_enough_units(reasons: pd.Series, groups: int, file: str) -> None:
    usable = reasons == _USABLE
    if usable.sum() <= groups:
        causes = "".join(
            f' {len(units):,} excluded, such as "{units[0]}": {reason}.'
            for reason, units in reasons[~usable].groupby(reasons).groups.items()
        )
        raise InputError(
            f"{file}: {usable.sum()} of {len(reasons):,} units are usable, which is too few."
            f"{causes} Give more units than groups, with the same ids in both tables and counts of people."
        )


def _reject_total_group(people: pd.DataFrame, rows: pd.DataFrame) -> None:
    for group in people.columns if len(people.columns) > 2 else ():
        if np.allclose(2 * people[group], people.sum(axis=1), rtol=1e-3):
            reject(
                rows[rows["group"] == group] if group in rows.get("group", pd.Series()).to_numpy() else rows,
                f'group "{group}" is the sum of the others, so everyone would count twice. '
                "List the groups to use in `groups`.",
            )


def load(settings: Settings, inputs: Inputs) -> Election:
    result_rows, votes = read_results(inputs, settings.results, settings.keep_unanimous)
    population_rows, people = read_population(inputs, settings.population)
    _reject_total_group(people, population_rows)
    written = people.index
    people.index = pd.Index(respelt(written.to_series(), votes.index.to_series()))
    units = people.index.union(votes.index).sort_values().to_series()
    units = units.sort_values(key=loosely, kind="stable")
    spelling = people.index.to_series(index=written)
    people, votes = people.reindex(units.index), votes.reindex(units.index)

    reasons = _reasons(people, votes)
    usable = reasons == _USABLE
    present = people[usable].sum() > 0
    _require_enough_units(reasons, present.sum(), result_rows[FILE].iloc[0])
    for rows, ids in (
        (result_rows, result_rows["unit"]),
        (population_rows, population_rows["unit"].map(spelling)),
    ):
        row_reasons = ids.map(reasons)
        for reason in reasons[~usable].unique():
            inputs.exclude(rows, row_reasons == reason, reason)
    for reason in (_NO_POPULATION, _NEGATIVE, _TOO_MANY_VOTES):
        if (affected := reasons == reason).any():
            inputs.warn(
                f'{affected.sum():,} of the units were excluded, such as "{affected.idxmax()}": {reason}.'
            )

    for group in present.index[~present]:
        inputs.warn(f'Group "{group}" has no people in the usable units, and was left out.')
    people = people.loc[:, present]
    held_election = ~reasons.isin([_NO_RESULTS, _NO_POPULATION, _TOTAL, _NEGATIVE])
    return Election(
        people=people[usable],
        votes=votes.loc[usable, ["dem_votes", "rep_votes", "total_votes"]],
        turnout=read_turnout(inputs, settings.turnout, list(people.columns)) if settings.turnout else None,
        all_people=people[held_election].sum(),
    )
