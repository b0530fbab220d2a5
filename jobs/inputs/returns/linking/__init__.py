"""Precincts across elections: the units that they share, however each spells, numbers or draws them."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import counted
from electorate.jobs.inputs.returns.linking.agreement import Agreement
from electorate.jobs.inputs.returns.linking.combining import Combiner
from electorate.jobs.inputs.returns.linking.direct import link_ids, link_overlaps, undo_false_links
from electorate.jobs.inputs.returns.linking.groups import Groups, Method, components
from electorate.jobs.inputs.returns.linking.overlaps import (
    crosswalk_overlaps,
    shape_overlaps,
    without_slivers,
)
from electorate.jobs.inputs.returns.linking.places import (
    ID,
    coded,
    maps_in,
    side_by_side,
    stacked_places,
    unit_names,
)
from electorate.kernels.arrays import Integers

_WAYS = {
    Method.SAME_ID: "linked by the same id",
    Method.TIDIED_ID: "linked by a tidied id",
    Method.CROSSWALK: "linked by a crosswalk",
    Method.SHAPES: "linked by shapes",
    Method.COMBINED: "combined into larger places",
    Method.UNLINKED: "in places that no other election has",
}
_METHODS = pd.array([method.label for method in Method], dtype="str")


@dataclass(frozen=True)
class Links:
    """The units that several elections share.

    Attributes:
        table: election, state, county, precinct, votes, unit, method, strict_unit and strict_method, with a
            row for each precinct of each election. A unit is named after its latest precinct, and has the
            least sure method of its links: "same id", "tidied id", "crosswalk", "shapes", "combined" or
            "unlinked". The strict ones are as they would be if nothing were combined.
        overlaps: earlier and later, which are rows of `table`, and the size of their overlap in later votes,
            for the links by crosswalk or shapes.
    """

    table: pd.DataFrame
    overlaps: pd.DataFrame

    def units(
        self, election: Hashable, precincts: "pd.Series[str]", column: str = "unit"
    ) -> "pd.Series[str]":
        """The unit of each of one election's ids, where no two counties or states share an id."""
        own = self.table[self.table["election"].isin([election])]
        return precincts.map(own.set_index("precinct")[column]).astype("str")

    def without_combining(self, units: pd.Index) -> "Links":
        """With these units, if they were combined, broken up into their strict units."""
        table = self.table.copy()
        apart = table["unit"].isin(units) & (table["method"] == Method.COMBINED.label)
        table.loc[apart, ["unit", "method"]] = table.loc[apart, ["strict_unit", "strict_method"]].to_numpy()
        return replace(self, table=table)

    @property
    def changed(self) -> bool:
        """Whether any link took more than the same id."""
        return not self.table["method"].isin([Method.SAME_ID.label, Method.UNLINKED.label]).all()

    @property
    def sentence(self) -> str:
        """How many votes were linked in each way."""
        votes = self.table.groupby("method")["votes"].sum()
        parts = [
            f"{votes[method.label]:,.0f} ({votes[method.label] / max(votes.sum(), 1):.1%}) {way}"
            for method, way in _WAYS.items()
            if method.label in votes
        ]
        units = counted(self.table["unit"].nunique(), "unit")
        return f"Across the elections, precincts form {units}. Votes: {'; '.join(parts)}."


def link_precincts(
    elections: Mapping[Any, pd.DataFrame],
    crosswalks: Mapping[Any, pd.DataFrame] | None = None,
    complete: bool = True,
    minor: Collection[Any] = (),
) -> Links:
    """Find the smallest units that the elections share. Every precinct of every election is in exactly one.

    Args:
        elections: Each election's places under any label, earliest first. The columns are `precinct`, `votes`
            (those cast, not their sum over offices), and optionally `state`, `county`, `left_share`,
            `geometry` (WKB), and one for each map of districts, named `district` or `district_...`. An id may
            begin with its county, as in "Elm:Ashby 1". A precinct may have a row for each of its districts.
        crosswalks: By an election's label, a table of its `precinct`, `earlier_precinct`, and optionally the
            `share` of the first that lies in the second.
        complete: Whether each election has all voters of its counties, so that a precinct which one lacks
            must have joined another. If not, such a precinct stays a unit by itself unless sizes show
            where it went.
        minor: The labels of elections, such as primaries, to which no later one should be compared.
    """
    places, labels = stacked_places(elections), list(elections)
    rows, towns = coded(places)
    rows["minor"] = np.array([label in minor for label in labels])[rows["election"]]
    node = np.arange(len(rows))
    links = pd.DataFrame({"row": node, "to": node, "method": -1})
    overlaps = [pd.DataFrame({"earlier": node[:0], "later": node[:0], "size": 0.0})]
    # The latest view of all ground so far, since an election may cover only a part.
    known = rows.iloc[:0]
    for at, label in enumerate(labels):
        new = rows[rows["election"] == at]
        if len(known) and len(new):
            both = side_by_side(known, new, towns)
            groups = Groups(both.assign(unit=_units(links)[both.index]))
            for method, found in _given_overlaps(places, known, new, (crosswalks or {}).get(label)).items():
                link_overlaps(groups, without_slivers(found), method)
                overlaps.append(found)
            maps = [name for name in maps_in(rows) if known[name].any() and new[name].any()]
            edges, agreement = _link_rest(groups, maps, complete)
            links = pd.concat([links, edges])
            if label in minor:
                known = pd.concat([known, new.loc[groups.free[groups.later]]])
            else:
                share = np.sin(agreement.angle.clip(0, np.pi / 2)) ** 2
                moved = rows.loc[both.index].assign(votes=agreement.votes, left_share=share)
                known = moved.loc[groups.free | groups.later]
        else:
            known = pd.concat([known, new])
    table = places[["election", *ID, "votes"]].assign(
        election=pd.Series(labels, dtype=object).take(places["election"].to_numpy()).to_numpy()
    )
    for prefix, chosen in (("", links), ("strict_", links[links["method"] != Method.COMBINED])):
        unit = _units(chosen)
        least_sure = chosen["method"].groupby(unit[chosen["row"]]).max().replace(-1, Method.UNLINKED)
        table[f"{prefix}unit"] = unit_names(places, unit, labels, minor)
        table[f"{prefix}method"] = _METHODS.take(least_sure.to_numpy()[unit])
    return Links(table, pd.concat(overlaps, ignore_index=True))


def _link_rest(groups: Groups, maps: list[str], complete: bool) -> tuple[pd.DataFrame, Agreement]:
    """The edges of the direct links, and then those of the combined groups."""
    guesses = link_ids(groups)
    # A few guesses may be accidents, and must not set the standard.
    doubtful = guesses & (guesses.sum() < min(groups.later.sum(), (~groups.later).sum()))
    trusted = pd.factorize(np.where(doubtful | groups.free, np.nan, groups.group))[0]
    agreement = Agreement(groups.rows, trusted, groups.key("town", "kind"))
    overturned = undo_false_links(groups, agreement, guesses)
    direct = groups.edges()
    if groups.free.any():
        Combiner(groups, agreement, complete).combine(maps, overturned)
    final = groups.edges()
    return pd.concat([direct, final[final["method"] == Method.COMBINED]]), agreement


def _units(links: pd.DataFrame) -> Integers:
    return components(links["row"].max() + 1, links["row"].to_numpy(), links["to"].to_numpy())


def _given_overlaps(
    places: pd.DataFrame, known: pd.DataFrame, new: pd.DataFrame, crosswalk: pd.DataFrame | None
) -> dict[Method, pd.DataFrame]:
    found = {}
    if crosswalk is not None:
        found[Method.CROSSWALK] = crosswalk_overlaps(
            crosswalk, places.loc[known.index], places.loc[new.index]
        )
    if all(places["geometry"][rows.index].notna().any() for rows in (known, new)):
        found[Method.SHAPES] = shape_overlaps(places.loc[known.index], places.loc[new.index])
    return found
