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
        table: election, state, precinct, votes, unit and method, with a row for each precinct of each
            election. A unit is named after its latest precinct, and has the least sure method of its links:
            "same id", "tidied id", "crosswalk", "shapes", "combined" or "unlinked".
        overlaps: earlier and later, which are rows of `table`, and the size of their overlap in later votes,
            for the links by crosswalk or shapes.
    """

    table: pd.DataFrame
    overlaps: pd.DataFrame

    def units(self, election: Hashable, precincts: "pd.Series[str]") -> "pd.Series[str]":
        """The unit of each of one election's ids, where no two states share an id."""
        own = self.table[self.table["election"] == election]
        return precincts.map(own.set_index("precinct")["unit"]).astype("str")

    @property
    def changed(self) -> bool:
        """Whether any unit is other than a precinct under its own id."""
        return bool((self.table["unit"] != self.table["precinct"]).any())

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
    places = _places(elections)
    rows, towns = _coded(places)
    districts = [name for name in rows.columns if name.startswith("district")]
    node, method = np.arange(len(rows)), np.full(len(rows), -1)
    edges, overlaps = [(node, node)], [pd.DataFrame({"earlier": node[:0], "later": node[:0], "size": 0.0})]
    # The latest view of all ground so far, since an election may cover only a part.
    known = rows[rows["election"] == 0]
    for at, label in list(enumerate(elections))[1:]:
        new = rows[rows["election"] == at]
        if known.empty or new.empty:
            known = pd.concat([known, new])
            continue
        both = _comparable(pd.concat([known.assign(later=False), new.assign(later=True)]), towns)
        pair = Pair(both, complete)
        for way, found in _given_overlaps(places, known, new, (crosswalks or {}).get(label)).items():
            ends = (
                both.index.get_indexer(pd.Index(without_slivers(found)[side]))
                for side in ("earlier", "later")
            )
            pair.join(*ends, method=way)  # type: ignore[misc]
            overlaps.append(found)
        pair.settle([name for name in districts if known[name].any() and new[name].any()])
        linked = pair.group >= 0
        members = both.index.to_numpy()[linked]
        edges.append(
            (members, members[np.unique(pair.group[linked], return_index=True)[1]][pair.group[linked]])
        )
        method[members] = np.maximum(method[members], pair.method[linked])
        moved = known.assign(
            votes=pair.agreement.votes[: len(known)],
            left_share=np.sin(pair.agreement.angle[: len(known)]) ** 2,
        )
        known = pd.concat([moved[~linked[: len(known)]], new])
    unit = components(len(rows), *np.concatenate(edges, axis=1))
    least_sure = pd.Series(method).groupby(unit).transform("max").replace(-1, Method.UNLINKED)
    table = places[[*_PLACE, "votes"]].assign(
        election=pd.Series(list(elections), dtype=object).take(places["election"]).to_numpy(),
        unit=_unit_names(places, unit, list(elections)),
        method=pd.array([way.label for way in Method], dtype="str").take(least_sure.to_numpy()),
    )
    return Links(table, pd.concat(overlaps, ignore_index=True))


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


def _comparable(both: pd.DataFrame, towns: pd.Index) -> pd.DataFrame:
    """Without the states or counties that only one election gives, and with one spelling of each town."""
    later = both["later"].to_numpy()
    state, county = (
        codes * (codes[later].any() and codes[~later].any())
        for codes in (both["state"].to_numpy(), both["county"].to_numpy())
    )
    area = pd.factorize(state * (county.max() + 1) + county)[0]
    named = list(zip(area.tolist(), towns.take(both["town"].to_numpy()).tolist(), strict=True))
    earlier = int((~later).sum())
    town = both["town"].to_numpy()
    if respelt := respellings(set(named[:earlier]), set(named[earlier:])):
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
    """A unit's first id in its latest election, and how many more it has there."""
    latest = places[places["election"] == places["election"].groupby(unit).transform("max")]
    first = latest.iloc[np.unique(unit[latest.index], return_index=True)[1]].reset_index(drop=True)
    more = pd.Series(np.bincount(unit[latest.index]) - 1)
    names = first["precinct"].where(more == 0, first["precinct"] + " and " + more.astype("str") + " more")
    names = names.mask(first["state"].groupby(names).transform("nunique") > 1, first["state"] + ":" + names)
    when = pd.Series(list(map(str, labels)), dtype="str").take(first["election"]).to_numpy()
    superseded = first["election"] < first["election"].groupby(names).transform("max")
    return names.mask(superseded, names + " (" + when + ")").take(unit).reset_index(drop=True)
