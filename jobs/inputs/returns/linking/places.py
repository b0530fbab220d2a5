"""The elections' precincts as rows, with a number for each part of their ids."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from electorate.jobs.inputs.ids import district_key, id_key
from electorate.jobs.inputs.returns.linking.groups import refined
from electorate.jobs.inputs.returns.linking.names import Name, county_key, parse, respellings
from electorate.kernels.arrays import Integers

ID = ["state", "county", "precinct"]


def maps_in(table: pd.DataFrame) -> list[str]:
    return sorted(name for name in table.columns if name.startswith("district"))


def stacked_places(elections: Mapping[Any, pd.DataFrame]) -> pd.DataFrame:
    """One row for each precinct of each election, sorted. A split precinct lies where most of it does."""
    rows = pd.concat(table.assign(election=at) for at, table in enumerate(elections.values()))
    maps = maps_in(rows)
    rows = rows.reset_index(drop=True).reindex(
        columns=["election", *ID, *maps, "votes", "left_share", "geometry"]
    )
    rows = rows.astype(dict.fromkeys([*ID, *maps], "str") | {"votes": float, "left_share": float})
    rows = rows.fillna(dict.fromkeys([*ID, *maps], ""))
    rows = rows.sort_values(["election", *ID, "votes", *maps], ignore_index=True)
    # An unopposed race says nothing of a precinct.
    counted = rows["votes"].where(rows["left_share"].between(0, 1, inclusive="neither"))
    parts = rows[["votes"]].assign(left=counted * rows["left_share"], counted=counted)
    totals = parts.groupby((~rows.duplicated(["election", *ID])).cumsum() - 1).sum(min_count=1)
    places = rows.drop_duplicates(["election", *ID], keep="last", ignore_index=True)
    return places.assign(votes=totals["votes"], left_share=totals["left"] / totals["counted"])


def _codes(texts: "pd.Series[str]") -> tuple[Integers, "pd.Series[str]"]:
    """Numbers for texts, with 0 for the empty one."""
    codes, distinct = pd.factorize(pd.concat([pd.Series([""], dtype="str"), texts]))
    return codes[1:], pd.Series(distinct)


def _county_and_name(state: str, county: str, precinct: str) -> tuple[str, str]:
    parts = precinct.split(":")
    if len(parts) > 1 and parts[0].casefold() == state.casefold():
        del parts[0]
    if len(parts) > 1 and (not county or parts[0] == county or county_key(parts[0]) == county_key(county)):
        county = parts.pop(0)
    return county, " ".join(parts)


def coded(places: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index]:
    """The places with a number for each text and whether the id `recurs` later, and the towns by number."""
    ids = places.groupby(ID, sort=False).ngroup().to_numpy()
    split = map(_county_and_name, *places.drop_duplicates(ID)[ID].to_numpy(object).T)
    texts = pd.DataFrame(split, columns=["county", "name"], dtype="str")
    (county_at, counties), (name_at, names) = _codes(texts["county"]), _codes(texts["name"])
    parsed = pd.DataFrame(map(parse, names.tolist()), columns=Name._fields, dtype="str")
    parts = {part: _codes(parsed[part]) for part in Name._fields}
    # A tail is compared with whole names, so it takes their numbers.
    parts["tail"] = _codes(pd.concat([parsed["tokens"], parsed["tail"]]))[0][len(parsed) :], parsed["tail"]
    rows = places[["election", "votes", "left_share"]].assign(
        state=_codes(places["state"].str.casefold())[0],
        county=_codes(counties.map(county_key))[0][county_at][ids],
        id=_codes(places["precinct"])[0],
        recurs=places.duplicated(ID, keep="last"),
        loose_id=_codes(id_key(texts["county"] + " " + texts["name"]).str.strip())[0][ids],
        **{part: codes[name_at][ids] for part, (codes, _) in parts.items()},
    )
    for column in maps_in(places):
        at, districts = _codes(places[column])
        rows[column] = _codes(district_key(districts))[0][at]
    return rows, pd.Index(parts["town"][1])


def side_by_side(earlier: pd.DataFrame, later: pd.DataFrame, towns: pd.Index) -> pd.DataFrame:
    """Coded rows without the states or counties that only one side gives, and with one spelling of a town."""
    both, cut = pd.concat([earlier.assign(later=False), later.assign(later=True)]), len(earlier)
    state, county = (
        codes * (codes[:cut].any() and codes[cut:].any())
        for codes in (both["state"].to_numpy(), both["county"].to_numpy())
    )
    area = refined(state, county)
    town = both["town"].to_numpy()
    named = list(zip(area.tolist(), towns.take(town).tolist(), strict=True))
    if respelt := respellings(set(named[:cut]), set(named[cut:])):
        town = towns.get_indexer(pd.Index([respelt.get(place, place[1]) for place in named]))
    loose_id = refined(state, both["loose_id"].to_numpy())
    return both.assign(county=area, named_county=county, town=town, loose_id=loose_id)


def unit_names(
    places: pd.DataFrame, unit: Integers, labels: Sequence[Any], minor: Collection[Any]
) -> "pd.Series[str]":
    """A unit's first id in its latest main election, with what it takes to tell it from others of that id."""
    rank = np.array([at + len(labels) * (label not in minor) for at, label in enumerate(labels)])
    election = pd.Series(rank[places["election"]])
    latest = np.flatnonzero(election == election.groupby(unit).transform("max"))
    first = places.iloc[latest[np.unique(unit[latest], return_index=True)[1]]]
    names = first["precinct"]
    for area in (first["county"], first["state"]):
        names = names.mask((area.groupby(names).transform("nunique") > 1) & (area != ""), area + ":" + names)
    reused = (election < election.groupby([places[name] for name in ID]).transform("max"))[first.index]
    names.loc[reused] += pd.array([f" ({labels[at]})" for at in first["election"][reused]], dtype="str")
    more = np.bincount(unit[latest]) - 1
    names.loc[more > 0] += pd.array([f" and {count} more" for count in more[more > 0]], dtype="str")
    return names.take(unit).reset_index(drop=True)
