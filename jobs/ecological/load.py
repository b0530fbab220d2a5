"""Join groups to choices, contest by contest, and account for every unit that cannot be used."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.crosstabs.odds import Margins
from electorate.jobs.core.crosstabs.uncertainty import Mask
from electorate.jobs.core.wording import counted, examples, nearest, quoted
from electorate.jobs.ecological.ballots import Counts, read_choices, read_groups
from electorate.jobs.ecological.contest import DEPARTED, NEW, Contest, beyond_rounding, reconciled
from electorate.jobs.ecological.places import read_covariates, read_map
from electorate.jobs.ecological.settings import Settings
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.ids import spelt_like
from electorate.jobs.inputs.plausibility import require_counts
from electorate.jobs.inputs.reader import Inputs

_NO_POPULATION, _NEGATIVE, _NO_PEOPLE = (
    "no population for this unit",
    "a count comes out below zero",
    "no people",
)
_TOTAL, _NO_VOTES = "the total of the other units", "no votes"
# The shares of a contest's votes that may lie in faulty units, and that may exceed their units' people.
_MOST_LOST, _MOST_EXCESS = 0.02, 0.05
_MAX_CELLS = 2000


@dataclass(frozen=True)
class Study:
    """`maps` have unit, district and share. `scaled` lists the units whose votes outnumber their people."""

    contests: list[Contest]
    maps: dict[str, pd.DataFrame]
    scaled: pd.DataFrame


def _in_units_of(choices: Counts, groups: Counts) -> Counts:
    """With the groups' spelling of each unit's id."""
    ids = choices.table.index
    if ids.equals(groups.table.index) or ids.isin(groups.table.index).all():
        return choices
    spelling = spelt_like(ids.to_series(), groups.table.index)
    rows = choices.rows.assign(unit=choices.rows["unit"].map(spelling))
    return choices._replace(rows=rows, table=choices.table.set_axis(pd.Index(spelling)))


def _usable(audit: Audit, groups: Counts, choices: Counts) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The people and the votes of the contest's usable units, in the order of their ids."""
    votes = choices.table.sort_index()
    people = groups.table.reindex(votes.index)
    size, cast = people.to_numpy().sum(axis=1), votes.to_numpy().sum(axis=1)
    half_of_all = np.isclose(2 * cast, cast.sum()) & (np.isnan(size) | np.isclose(2 * size, np.nansum(size)))
    problems = {
        _NO_VOTES: cast == 0,
        _TOTAL: half_of_all & (len(cast) > 3),
        _NO_POPULATION: np.isnan(size),
        _NEGATIVE: (people.to_numpy() < 0).any(axis=1) | (votes.to_numpy() < 0).any(axis=1),
        _NO_PEOPLE: size == 0,
    }
    reasons = np.select(list(problems.values()), list(problems), "")
    if (usable := reasons == "").all():
        return people, votes
    causes = {str(reason): votes.index[reasons == reason] for reason in np.unique(reasons[~usable])}
    told = {
        reason: f"{counted(len(units), 'unit')} ({examples(units)}): {reason}."
        for reason, units in causes.items()
    }
    place = f"{choices.file}: in {quoted(choices.name)},"
    faulty = np.isin(reasons, [_NO_POPULATION, _NEGATIVE, _NO_PEOPLE])
    if faulty.any() and not usable.any():
        raise InputError(
            f"{place} no unit can be used. {' '.join(told.values())} The units of {groups.file} are "
            f"{examples(groups.table.index)}. Use the same ids in both."
        )
    if (lost := cast[faulty].sum()) > _MOST_LOST * (everyone := cast[faulty | usable].sum()):
        problem = (
            f"{place} {lost / everyone:.1%} of the votes are in unusable units. {' '.join(told.values())}"
        )
        audit.refuse_unless_accepted(choices.source, "gaps", problem, "Correct them.")
    for reason, units in causes.items():
        audit.exclude(choices.rows, choices.rows["unit"].isin(units), reason)
        if reason != _NO_VOTES:
            audit.warn(f"Excluded {told[reason]}")
    return people[usable], votes[usable]


def _outnumbered(audit: Audit, choices: Counts, people: pd.DataFrame, votes: pd.DataFrame) -> pd.DataFrame:
    """The units with more votes than people. A census misses some, but many mean that a file is wrong."""
    size, cast = people.to_numpy().sum(axis=1), votes.to_numpy().sum(axis=1)
    over = beyond_rounding(cast - size, cast, people.shape[1])
    if over.any():
        problem = (
            f"{choices.file}: in {quoted(choices.name)}, {counted(over.sum(), 'unit')} "
            f"({examples(votes.index[over])}) had more votes than people"
        )
        if (excess := (cast - size)[over].sum() / cast.sum()) > _MOST_EXCESS:
            remedy = (
                "Give counts of everyone who could vote, or shares with `total`, and a race for one seat."
            )
            audit.refuse_unless_accepted(
                choices.source, "sums", f"{problem}, by {excess:.1%} of all votes.", remedy
            )
    return pd.DataFrame(
        {"contest": choices.name, "unit": votes.index[over], "people": size[over], "votes": cast[over]}
    )


def _marked(groups: pd.Index, choices: pd.Index, pairs: list[tuple[str, str]]) -> Mask:
    wanted = set(pairs)
    return np.array([[(group, choice) in wanted for choice in choices] for group in groups])


def _contest(
    settings: Settings,
    choices: Counts,
    people: pd.DataFrame,
    votes: pd.DataFrame,
    covariates: pd.DataFrame | None,
) -> Contest:
    people, votes = reconciled(people, votes, settings.kind)
    groups, options = people.columns, votes.columns
    place = f"{choices.file}: in {quoted(choices.name)},"
    if len(groups) * len(options) > _MAX_CELLS:
        raise InputError(
            f"{place} {len(groups)} groups by {len(options)} choices is over {_MAX_CELLS:,} cells. "
            "Combine the smallest with `groups` or `choices`."
        )
    possible = ~_marked(groups, options, [*settings.impossible, (NEW, DEPARTED)])
    for names, stuck in ((groups, ~possible.any(axis=1)), (options, ~possible.any(axis=0))):
        if stuck.any():
            raise InputError(f"{place} every pair with {examples(names[stuck])} is `impossible`. Allow one.")
    known = np.empty((len(people), 0)) if covariates is None else covariates.loc[people.index].to_numpy()
    margins = Margins(people.to_numpy(), votes.to_numpy(), known, possible)
    loyal = None if settings.loyal is None else _marked(groups, options, list(settings.loyal.items()))
    return Contest(choices.name, people.index, groups, options, margins, loyal)


def _check_names(settings: Settings, groups: Counts, ballots: list[Counts]) -> None:
    seen: set[str] = set()
    for ballot in ballots:
        if ballot.name in seen:
            raise InputError(
                f"{ballot.file}: another input of `choices` is the contest {quoted(ballot.name)} too. Name each "
                "with `contest`, or list the files of one contest under one `path`."
            )
        seen.add(ballot.name)
    options = {choice for ballot in ballots for choice in ballot.table.columns}
    unlisted = not settings.groups.groups and "group" not in groups.rows
    if settings.kind == "groups" and unlisted and (both := sorted(options & set(groups.table.columns))):
        raise InputError(
            f"{groups.file}: {examples(both)} would be groups and choices too. List the `groups`."
        )
    for key, pairs in (("impossible", settings.impossible), ("loyal", (settings.loyal or {}).items())):
        for pair in pairs:
            for name, label, known in zip(
                pair, ("group", "choice"), ({*groups.table.columns, NEW}, {*options, DEPARTED}), strict=True
            ):
                if name not in known:
                    hint = nearest(name, known) or " Give the group first, and then the choice."
                    raise InputError(
                        f"{groups.file}: `{key}` names {quoted(name)}, which is no {label}.{hint}"
                    )


def _peopled(audit: Audit, people: pd.DataFrame, contest: str) -> pd.DataFrame:
    if not (empty := ~people.to_numpy().any(axis=0)).any():
        return people
    audit.warn(f"{examples(people.columns[empty])} had no people in {quoted(contest)}, and were left out.")
    return people.loc[:, ~empty]


def _exclude_unused(audit: Audit, groups: Counts, used: pd.Index) -> None:
    if len(used) < len(groups.table):
        audit.exclude(groups.rows, ~groups.rows["unit"].isin(used), "the unit is in no contest")
        left = groups.table[~groups.table.index.isin(used)].sum(axis=1)
        if left.any():
            audit.warn(
                f"{counted((left > 0).sum(), 'unit')} ({examples(left.index[left > 0])}), with "
                f"{left.sum() / groups.table.to_numpy().sum():.1%} of the people, are in no contest."
            )


def load(settings: Settings, inputs: Inputs) -> Study:
    audit = inputs.audit
    groups = read_groups(inputs, settings.groups, settings.kind == "transitions")
    ballots = [
        _in_units_of(one, groups) for source in settings.choices for one in read_choices(inputs, source)
    ]
    _check_names(settings, groups, ballots)
    for counts in (groups, *ballots):
        values = counts.table.to_numpy()
        if values.sum(axis=1).max() < 103 or counts is groups:
            require_counts(audit, counts.file, "unit", values, values.sum(axis=1), counts.source)

    joined = []
    for ballot in ballots:
        people, votes = _usable(audit, groups, ballot)
        people = _peopled(audit, people, ballot.name) if len(people) else people
        if len(people) and people.shape[1] > 1:
            joined.append((ballot, people, votes))
        else:
            audit.exclude(ballot.rows, ballot.rows["unit"].isin(people.index), "fewer than two groups")
    if not joined:
        raise InputError(f"{groups.file}: no contest has votes and two groups of people. Check both inputs.")
    used = joined[0][1].index.append([people.index for _, people, _ in joined[1:]]).unique()
    _exclude_unused(audit, groups, used)

    scaled = [_outnumbered(audit, *parts) for parts in joined if settings.kind == "groups"]
    covariates = read_covariates(inputs, settings.covariates, used) if settings.covariates else None
    contests = [_contest(settings, *parts, covariates) for parts in joined]
    maps = {name: read_map(inputs, source, used) for name, source in settings.districts.items()}
    return Study(contests, maps, pd.concat(scaled) if scaled else pd.DataFrame())
