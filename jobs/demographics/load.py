"""Join population to results, and set aside the units that the model cannot use."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import counted, examples, quoted
from electorate.jobs.demographics.returns import read_results
from electorate.jobs.demographics.settings import Settings
from electorate.jobs.demographics.turnout import read_turnout
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.census import read_population
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.ids import id_key, spelt_like
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source

_USABLE, _UNCONTESTED = "", "uncontested"
_NO_RESULTS, _NO_POPULATION = "no results for this area", "no population for this area"
_TOTAL, _NEGATIVE = "the total of the other areas", "a group comes out below zero"
_NO_PEOPLE, _TOO_MANY_VOTES = "no people", "more votes than people"
_FAULTS = (_NO_POPULATION, _NEGATIVE, _NO_PEOPLE, _TOO_MANY_VOTES)
# The share of the votes that may lie in faulty units.
_MOST_LOST = 0.02
# Groups that were worked out from rounded shares may add up to this much less than everyone.
_ROUNDING = 0.02


@dataclass(frozen=True)
class UsableUnits:
    """The usable units, in a fixed order.

    Attributes:
        people: A row for each unit and a column for each group.
        votes: Each unit's dem_votes, rep_votes and total_votes.
        turnout: Each group's national turnout, if it is known.
        all_people: Each group's people in every unit that held an election, usable or not.
        unit_kind: What to call a unit, for readers.
    """

    people: pd.DataFrame
    votes: pd.DataFrame
    turnout: pd.Series | None
    all_people: pd.Series
    unit_kind: str


def _reasons(people: pd.DataFrame, votes: pd.DataFrame) -> pd.Series:
    """Why each unit is unusable. A unit that one table lacks is all missing there."""
    population, total = people.sum(axis=1), votes["total_votes"]
    matched = people.notna().all(axis=1) & total.notna()
    sums = np.isclose(2 * total, total[matched].sum()) & np.isclose(2 * population, population[matched].sum())
    sums |= ~matched & np.isclose(2 * total, total.sum())
    problems = {
        _NO_RESULTS: total.isna(),
        _TOTAL: sums & (matched.sum() > 2),
        _NO_POPULATION: people.isna().any(axis=1),
        _NEGATIVE: (people < 0).any(axis=1),
        _NO_PEOPLE: population == 0,
        _UNCONTESTED: ~votes["contested"].eq(True),
        "no votes": votes["dem_votes"] + votes["rep_votes"] == 0,
        _TOO_MANY_VOTES: total * (1 - _ROUNDING) > population,
    }
    return pd.Series(np.select(list(problems.values()), list(problems), _USABLE), people.index)


def _causes(reasons: pd.Series) -> str:
    return "".join(
        f" Excluded {examples(units)}: {reason}." for reason, units in reasons.groupby(reasons).groups.items()
    )


def _require_enough_units(reasons: pd.Series, groups: int, file: str) -> None:
    usable = reasons == _USABLE
    if usable.sum() <= groups:
        raise InputError(
            f"{file}: {usable.sum()} of {len(reasons):,} areas are usable, which is too few."
            f"{_causes(reasons[~usable])} Give more areas than groups, with the same ids in both tables and "
            "counts of people."
        )


def _require_few_faults(
    audit: Audit, source: Source, reasons: pd.Series, votes: pd.DataFrame, file: str
) -> None:
    """Faulty units are seldom typical ones, so the rest cannot stand for them."""
    faulty = reasons.isin(_FAULTS) & votes["contested"].eq(True)
    lost, kept = (votes["total_votes"][units].sum() for units in (faulty, reasons == _USABLE))
    if (share := lost / (lost + kept)) > _MOST_LOST:
        problem = f"{file}: {share:.1%} of the votes are in areas whose population is unusable."
        audit.refuse_unless_accepted(source, "gaps", problem + _causes(reasons[faulty]), "Correct them.")


def _rows_of(group: str, rows: pd.DataFrame) -> pd.Series:
    """Which population rows are this group's own. It has none if it is a column or a formula."""
    return rows["group"] == group if "group" in rows else pd.Series(False, rows.index)


def _exclude_units(audit: Audit, reasons: pd.Series, kind: str, *tables: pd.DataFrame) -> None:
    for rows in tables:
        row_reasons = rows["unit"].map(reasons)
        for reason in reasons[reasons != _USABLE].unique():
            audit.exclude(rows, row_reasons == reason, reason)
    for reason in (_NO_POPULATION, _NEGATIVE, _TOO_MANY_VOTES):
        if len(units := reasons.index[reasons == reason]):
            audit.warn(f"Excluded {counted(len(units), kind)} ({examples(units)}): {reason}.")


def load(settings: Settings, inputs: Inputs) -> UsableUnits:
    result_rows, votes, kind = read_results(inputs, settings.results, settings.keep_unanimous)
    population_rows, people = read_population(inputs, settings.population)
    population_file = population_rows[FILE].iloc[0]

    spelling = spelt_like(people.index.to_series(), votes.index.to_series())
    population_rows = population_rows.assign(unit=population_rows["unit"].map(spelling))
    people = people.set_axis(pd.Index(spelling))
    units = people.index.union(votes.index).to_series().sort_values().sort_values(key=id_key, kind="stable")
    people, votes = people.reindex(units), votes.reindex(units)

    reasons = _reasons(people, votes)
    usable = reasons == _USABLE
    peopled = people[usable].sum() > 0
    _require_enough_units(reasons, peopled.sum(), result_rows[FILE].iloc[0])
    _require_few_faults(inputs.audit, settings.population, reasons, votes, population_file)
    _exclude_units(inputs.audit, reasons, kind, result_rows, population_rows)
    for group in peopled.index[~peopled]:
        unused = _rows_of(group, population_rows) & population_rows["unit"].map(usable)
        inputs.audit.exclude(population_rows, unused, "the group has no people")
        inputs.audit.warn(f"Group {quoted(group)} has no people in the usable {kind}s, and was left out.")

    people = people.loc[:, peopled]
    held_election = ~reasons.isin([_NO_RESULTS, _NO_POPULATION, _TOTAL, _NEGATIVE])
    return UsableUnits(
        people=people[usable],
        votes=votes.loc[usable, ["dem_votes", "rep_votes", "total_votes"]],
        turnout=read_turnout(inputs, settings.turnout, list(people.columns)) if settings.turnout else None,
        all_people=people[held_election].sum(),
        unit_kind=kind,
    )
