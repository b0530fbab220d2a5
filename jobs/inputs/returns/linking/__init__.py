"""Precincts across elections: the units that they share, however each spells, numbers or draws its precincts."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from electorate.jobs.inputs.ids import district_key
from electorate.jobs.inputs.returns.linking.names import Name, county_key, parse, respellings
from electorate.jobs.inputs.returns.linking.overlaps import (
    crosswalk_overlaps,
    shape_overlaps,
    without_slivers,
)
from electorate.jobs.inputs.returns.linking.pair import Method, Pair, components
from electorate.kernels.arrays import Integers

_WAYS = {
    Method.SAME_ID: "linked by the same id",
    Method.TIDIED_ID: "linked by a tidied id",
    Method.CROSSWALK: "linked by a crosswalk",
    Method.SHAPES: "linked by shapes",
    Method.COMBINED: "combined into larger places",
    Method.UNLINKED: "in places that no other election has",
}
_PLACE = ["election", "state", "precinct"]


@dataclass(frozen=True)
class Links:
    """The units that several elections share.

    Attributes:
        table: election, state, precinct, votes, unit, method and strict_unit, with a row for each precinct
            of each election. A unit is named after its latest precinct, and has the least sure method of its
            links: "same id", "tidied id", "crosswalk", "shapes", "combined" or "unlinked". `strict_unit`
            is the unit as it would be if nothing were combined.
        overlaps: earlier and later, which are rows of `table`, and the size of their overlap in later votes,
            for the links by crosswalk or shapes.
    """

    table: pd.DataFrame
    overlaps: pd.DataFrame

    def units(
        self, election: Hashable, precincts: "pd.Series[str]", column: str = "unit"
    ) -> "pd.Series[str]":
        """The unit of each of one election's ids, where no two states share an id."""
        own = self.table[self.table["election"] == election]
        return precincts.map(own.set_index("precinct")[column]).astype("str")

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
        return (
            f"Votes in {self.table['election'].nunique()} elections, on {self.table['unit'].nunique():,} units: "
            f"{'; '.join(parts)}."
        )


def link_precincts(
    elections: Mapping[Any, pd.DataFrame],
    crosswalks: Mapping[Any, pd.DataFrame] | None = None,
    complete: bool = True,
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
    """
    places, labels = _places(elections), list(elections)
    rows, towns = _coded(places)
    districts = [name for name in rows.columns if name.startswith("district")]
    node = np.arange(len(rows))
    links = pd.DataFrame({"row": node, "to": node, "method": -1})
    overlaps = [pd.DataFrame({"earlier": node[:0], "later": node[:0], "size": 0.0})]
    # The latest view of all ground so far, since an election may cover only a part.
    known = rows.iloc[:0]
    for at, label in enumerate(labels):
        new = rows[rows["election"] == at]
        if len(known) and len(new):
            both = _comparable(known, new, towns)
            pair = Pair(both.assign(unit=_units(links)[both.index]), complete)
            for method, found in _given_overlaps(places, known, new, (crosswalks or {}).get(label)).items():
                pair.join(without_slivers(found), method)
                overlaps.append(found)
            maps = [name for name in districts if known[name].any() and new[name].any()]
            links = pd.concat([links, pair.settle(maps)])
            known = pair.unseen(known)
        known = pd.concat([known, new])
    unit, strict_unit = _units(links), _units(links[links["method"] != Method.COMBINED])
    least_sure = links["method"].groupby(unit[links["row"]]).max().replace(-1, Method.UNLINKED)
    table = places[[*_PLACE, "votes"]].assign(
        election=pd.Series(labels, dtype=object).take(places["election"]).to_numpy(),
        unit=_unit_names(places, unit, labels),
        method=pd.array([method.label for method in Method], dtype="str").take(least_sure.to_numpy()[unit]),
        strict_unit=_unit_names(places, strict_unit, labels),
    )
    return Links(table, pd.concat(overlaps, ignore_index=True))


def _units(links: pd.DataFrame) -> Integers:
    return components(links["row"].max() + 1, links["row"].to_numpy(), links["to"].to_numpy())


def _places(elections: Mapping[Any, pd.DataFrame]) -> pd.DataFrame:
    """One row for each precinct of each election, sorted. A split precinct lies where most of it does."""
    rows = pd.concat(
        [table.assign(election=at) for at, table in enumerate(elections.values())], ignore_index=True
    )
    districts = sorted(name for name in rows.columns if name.startswith("district"))
    texts = ["state", "county", "precinct", *districts]
    rows = rows.reindex(columns=["election", *texts, "votes", "left_share", "geometry"])
    rows = rows.astype(dict.fromkeys(texts, "str") | {"votes": float, "left_share": float})
    rows = rows.fillna(dict.fromkeys(texts, "")).sort_values(
        [*_PLACE, "votes", *districts], ignore_index=True
    )
    # An unopposed race says nothing of a precinct.
    share = rows["left_share"].where(rows["left_share"].between(0, 1, inclusive="neither"))
    last = ~rows.duplicated(_PLACE, keep="last")
    parts = pd.DataFrame(
        {"votes": rows["votes"], "left": rows["votes"] * share, "counted": rows["votes"].where(share.notna())}
    )
    totals = parts.groupby(last.cumsum() - last).sum(min_count=1)
    return (
        rows[last]
        .reset_index(drop=True)
        .assign(votes=totals["votes"], left_share=totals["left"] / totals["counted"])
    )


def _codes(texts: "pd.Series[str]") -> tuple[Integers, pd.Index]:
    """Numbers for texts, with 0 for the empty one."""
    codes, distinct = pd.factorize(pd.concat([pd.Series([""], dtype="str"), texts]))
    return codes[1:], pd.Index(distinct)


def _coded(places: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index]:
    """The places with a number for each part of their ids, and the towns' names by number."""
    ids = places.groupby(["state", "county", "precinct"], sort=False).ngroup().to_numpy()
    first = places.iloc[np.unique(ids, return_index=True)[1]]
    split = [
        _county_and_name(*place)
        for place in zip(*(first[name].tolist() for name in ("state", "county", "precinct")), strict=True)
    ]
    county, name = (pd.Series(part, dtype="str") for part in zip(*split, strict=True))
    name_at, names = _codes(name)
    parsed = pd.DataFrame(map(parse, names.tolist()), columns=Name._fields, dtype="str")
    parts = {part: _codes(parsed[part]) for part in Name._fields}
    county_at, counties = _codes(county)
    rows = places[["election", "votes", "left_share"]].assign(
        state=_codes(places["state"].str.casefold())[0],
        county=_codes(counties.to_series().map(county_key))[0][county_at][ids],
        id=_codes(places["precinct"])[0],
        **{part: codes[name_at][ids] for part, (codes, _) in parts.items()},
    )
    for column in places.columns[places.columns.str.startswith("district")]:
        at, districts = _codes(places[column])
        rows[column] = _codes(district_key(districts.to_series()))[0][at]
    return rows, parts["town"][1]


def _county_and_name(state: str, county: str, precinct: str) -> tuple[str, str]:
    parts = precinct.split(":")
    if len(parts) > 1 and parts[0].casefold() == state.casefold():
        del parts[0]
    if len(parts) > 1 and (not county or parts[0] == county or county_key(parts[0]) == county_key(county)):
        county = parts.pop(0)
    return county, " ".join(parts)


def _comparable(known: pd.DataFrame, new: pd.DataFrame, towns: pd.Index) -> pd.DataFrame:
    """Without the states or counties that only one election gives, and with one spelling of each town."""
    both = pd.concat([known.assign(later=False), new.assign(later=True)])
    later = both["later"].to_numpy()
    state, county = (
        codes * (codes[later].any() and codes[~later].any())
        for codes in (both["state"].to_numpy(), both["county"].to_numpy())
    )
    area = pd.factorize(state * (county.max() + 1) + county)[0]
    named = list(zip(area.tolist(), towns.take(both["town"].to_numpy()).tolist(), strict=True))
    town = both["town"].to_numpy()
    if respelt := respellings(set(named[: len(known)]), set(named[len(known) :])):
        town = towns.get_indexer(pd.Index([respelt.get(place, place[1]) for place in named]))
    ids = pd.factorize(state * (both["id"].max() + 1) + both["id"].to_numpy())[0]
    return both.assign(
        county=area, has_county=county > 0, town=town, id=pd.factorize(ids * (area.max() + 1) + area)[0]
    )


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


def _unit_names(places: pd.DataFrame, unit: Integers, labels: list[Any]) -> "pd.Series[str]":
    """A unit's first id in its latest election, with what it takes to tell it from others of that id."""
    election = places["election"]
    latest = np.flatnonzero(election == election.groupby(unit).transform("max"))
    first = places.iloc[latest[np.unique(unit[latest], return_index=True)[1]]]
    names = first["precinct"]
    names = names.mask(first["state"].groupby(names).transform("nunique") > 1, first["state"] + ":" + names)
    reused = places.duplicated(["state", "precinct"], keep="last")[first.index]
    names.loc[reused] += pd.array([f" ({labels[at]})" for at in first["election"][reused]], dtype="str")
    more = np.bincount(unit[latest]) - 1
    names.loc[more > 0] += pd.array([f" and {count} more" for count in more[more > 0]], dtype="str")
    return names.take(unit).reset_index(drop=True)
