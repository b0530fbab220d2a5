"""Join groups to choices, contest by contest, and account for every unit that cannot be used."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from electorate.cluster.errors import InputError
from electorate.jobs.core.crosstabs.odds import Margins
from electorate.jobs.core.crosstabs.uncertainty import Mask
from electorate.jobs.core.wording import counted, examples, nearest, quoted
from electorate.jobs.ecological.ballots import Counts, read_choices, read_groups
from electorate.jobs.ecological.contest import DEPARTED, NEW, Contest, beyond_rounding, reconciled
from electorate.jobs.ecological.places import read_covariates, read_districts
from electorate.jobs.ecological.settings import Settings
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.ids import spelt_like
from electorate.jobs.inputs.plausibility import require_counts
from electorate.jobs.inputs.reader import Inputs
from electorate.kernels.arrays import Floats

_NO_POPULATION, _NEGATIVE, _NO_PEOPLE = (
    "no population for this precinct",
    "a count comes out below zero",
    "no people",
)
_TOTAL, _NO_VOTES = "the total of the other precincts", "no votes"
_FAULTS = (_NO_POPULATION, _NEGATIVE, _NO_PEOPLE)
# The shares of a contest's votes that may lie in faulty units, and that may exceed their units' people.
_MOST_LOST, _MOST_EXCESS = 0.02, 0.05
_MAX_CELLS = 2000


@dataclass(frozen=True)
class Study:
    """`maps` have unit, district and share. `scaled` lists the units whose votes outnumber their people."""

    contests: list[Contest]
    maps: dict[str, pd.DataFrame]
    scaled: pd.DataFrame | None


def _in_units_of(choices: Counts, groups: Counts) -> Counts:
    """With the groups' spelling of each unit's id."""
    ids = choices.table.index
    if ids.equals(groups.table.index) or ids.isin(groups.table.index).all():
        return choices
    spelling = spelt_like(ids.to_series(), groups.table.index)
    rows = choices.rows.assign(unit=choices.rows["unit"].map(spelling))
    return choices._replace(rows=rows, table=choices.table.set_axis(pd.Index(spelling)))


class _Join:
    """Sets the groups beside each contest. What it leaves out is told once, however many the contests."""

    def __init__(self, audit: Audit, groups: Counts) -> None:
        self._audit, self._groups = audit, groups
        self._left_out: dict[str, list[str]] = defaultdict(list)
        self._used = np.zeros(len(groups.table), bool)
        self.scaled: list[pd.DataFrame] = []

    def margins(self, ballot: Counts) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        """The people and the votes of the usable units, in the order of their ids, if there are any."""
        votes = ballot.table.sort_index()
        people = self._groups.table.reindex(votes.index)
        reasons = _reasons(people.to_numpy(), votes.to_numpy())
        if (unusable := reasons != "").any():
            self._exclude(ballot, pd.Series(reasons, votes.index), votes.sum(axis=1))
            people, votes = people[~unusable], votes[~unusable]
        peopled = people.to_numpy().sum(axis=0) > 0
        if peopled.sum() < 2:
            self._audit.exclude(ballot.rows, ballot.rows["unit"].isin(votes.index), "fewer than two groups")
            self._left_out["Excluded {}: there are no votes, or fewer than two groups."].append(ballot.name)
            return None
        if not peopled.all():
            self._left_out["Left out {} from the contests that have none of them."] += list(
                people.columns[~peopled]
            )
            people = people.loc[:, peopled]
        self._used[self._groups.table.index.get_indexer(votes.index)] = True
        return people, votes

    def _exclude(self, ballot: Counts, reasons: pd.Series, cast: pd.Series) -> None:
        """Faulty units are seldom typical ones, so the rest can stand for only a few."""
        causes = {str(reason): units for reason, units in reasons.groupby(reasons).groups.items() if reason}
        told = " ".join(f"Excluded {examples(units)}: {reason}." for reason, units in causes.items())
        place = f"{ballot.file}: in {quoted(ballot.name)},"
        lost, kept = cast[reasons.isin(_FAULTS)].sum(), cast[reasons == ""].sum()
        if lost and not kept:
            ours = f"The units of {self._groups.file} are {examples(self._groups.table.index)}."
            raise InputError(f"{place} no unit can be used. {told} {ours} Use the same ids in both.")
        if lost > _MOST_LOST * (lost + kept):
            problem = f"{place} {lost / (lost + kept):.1%} of the votes are in unusable precincts. {told}"
            self._audit.refuse_unless_accepted(ballot.source, "gaps", problem, "Correct them.")
        for reason, units in causes.items():
            self._audit.exclude(ballot.rows, ballot.rows["unit"].isin(units), reason)
            if reason != _NO_VOTES:
                self._left_out[f"Excluded {{}}: {reason}."] += list(units)

    def note_excess(self, ballot: Counts, people: pd.DataFrame, votes: pd.DataFrame) -> None:
        """Of votes over people. A census misses some people, but many mean that a file is wrong."""
        size, cast = people.to_numpy().sum(axis=1), votes.to_numpy().sum(axis=1)
        if not (over := beyond_rounding(cast - size, cast, people.shape[1])).any():
            return
        units = votes.index[over]
        if (excess := (cast - size)[over].sum() / cast.sum()) > _MOST_EXCESS:
            problem = (
                f"{ballot.file}: in {quoted(ballot.name)}, {counted(len(units), 'precinct')} "
                f"({examples(units)}) had more votes than people, by {excess:.1%} of all votes."
            )
            remedy = "Give counts of everyone who could vote, and a race for one seat."
            self._audit.refuse_unless_accepted(ballot.source, "sums", problem, remedy)
        counts = {"people": size[over], "votes": cast[over]}
        self.scaled.append(pd.DataFrame({"contest": ballot.name, "unit": units, **counts}))

    def finish(self) -> pd.Index:
        """The units that some contest uses."""
        groups = self._groups
        if not self._used.any():
            raise InputError(
                f"{groups.file}: no contest has votes and two groups of people. Check both inputs."
            )
        for sentence, names in self._left_out.items():
            self._audit.warn(sentence.format(examples(names)))
        if not self._used.all():
            unused = groups.table[~self._used].sum(axis=1)
            self._audit.exclude(
                groups.rows, groups.rows["unit"].isin(unused.index), "the precinct is in no contest"
            )
            if unused.any():
                everyone = groups.table.to_numpy().sum()
                tell = self._audit.doubt if unused.sum() > _MOST_LOST * everyone else self._audit.warn
                tell(
                    f"Excluded {examples(unused.index[unused > 0])}, with {unused.sum():,.0f} of "
                    f"{everyone:,.0f} people: there are no usable votes there."
                )
        return groups.table.index[self._used]


def _reasons(people: Floats, votes: Floats) -> NDArray[np.str_]:
    """Why each unit is unusable. One that the groups lack is all NaN there."""
    size, cast = people.sum(axis=1), votes.sum(axis=1)
    half_of_all = np.isclose(2 * cast, cast.sum()) & (np.isnan(size) | np.isclose(2 * size, np.nansum(size)))
    problems = {
        _NO_VOTES: cast == 0,
        _TOTAL: half_of_all & (len(cast) > 3),
        _NO_POPULATION: np.isnan(size),
        _NEGATIVE: (people < 0).any(axis=1) | (votes < 0).any(axis=1),
        _NO_PEOPLE: size == 0,
    }
    return np.select(list(problems.values()), list(problems), "")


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
    for names, stuck in ((groups, possible.sum(axis=1) == 0), (options, possible.sum(axis=0) == 0)):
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
                f"{ballot.file}: two inputs of `choices` are the contest {quoted(ballot.name)}. Name each "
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


def load(settings: Settings, inputs: Inputs) -> Study:
    groups = read_groups(inputs, settings.groups, settings.kind == "transitions")
    ballots = [
        _in_units_of(one, groups) for source in settings.choices for one in read_choices(inputs, source)
    ]
    _check_names(settings, groups, ballots)
    for counts in (groups, *ballots):
        values = counts.table.to_numpy()
        require_counts(inputs.audit, counts.file, "unit", values, values.sum(axis=1), counts.source)

    join = _Join(inputs.audit, groups)
    joined = [(ballot, *margins) for ballot in ballots if (margins := join.margins(ballot))]
    units = join.finish()
    for parts in joined if settings.kind == "groups" else ():
        join.note_excess(*parts)
    covariates = read_covariates(inputs, settings.covariates, units) if settings.covariates else None
    return Study(
        [_contest(settings, *parts, covariates) for parts in joined],
        {name: read_districts(inputs, source, units) for name, source in settings.districts.items()},
        pd.concat(join.scaled) if join.scaled else None,
    )
