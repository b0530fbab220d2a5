"""Which maps a reader meets first, and what maps, races and states are called."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from electorate.jobs.core.wording import quoted
from electorate.jobs.inputs.returns.vocabulary import LEGISLATURES, office_title, standard_office, state_title
from electorate.jobs.positions.data import WHOLE_STATE

MAP = ["state", "map", "year"]
_MAIN_MAPS = 4


class MainMap(NamedTuple):
    """`whole` is false where the returns lack some of its seats."""

    state: str
    map: str
    year: int
    seats: int
    whole: bool
    name: str

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[
            (table["state"] == self.state) & (table["map"] == self.map) & (table["year"] == self.year)
        ]


def joined(*parts: object, by: str = " ") -> str:
    """Without the parts that the returns do not give, which are empty or 0."""
    return by.join(str(part) for part in parts if part)


def contest_name(state: str, office: str, year: int, district: str = "") -> str:
    """Such as "Minnesota State House, 2022"."""
    return joined(joined(state_title(state), office_title(office), district), year, by=", ")


def map_names(table: pd.DataFrame, contests: pd.DataFrame) -> list[str]:
    """For each row of a table with the columns `MAP`."""
    keys, offices = list(table[MAP].itertuples(index=False, name=None)), set(contests["office"])

    def name(state: str, own: str, year: int) -> str:
        if own in offices:
            return contest_name(state, own, year)
        if own == WHOLE_STATE:
            return joined(f"{state_title(state)} statewide" if state else "Statewide", year, by=", ")
        place = contest_name(state, "", year)
        return f"{place}, under the map {quoted(own)}" if place else f"The map {quoted(own)}"

    names = {key: name(*key) for key in set(keys)}
    return [names[key] for key in keys]


def main_maps(tables: Mapping[str, pd.DataFrame]) -> Iterator[MainMap]:
    """A few maps in their last year: the user's own, then the legislatures', the largest first.

    Other offices' count only where there is none of these, and partial maps only where none is whole.
    """
    maps = (
        tables["maps"]
        if "maps" in tables
        else tables["districts"].groupby(MAP).size().reset_index(name="seats")
    )
    latest = maps.sort_values("year", kind="stable").drop_duplicates(["state", "map"], keep="last")
    latest = latest[latest["seats"] > 1]
    ordinary = latest["map"].isin(tables["contests"]["office"])
    minor = ordinary & ~latest["map"].map(standard_office).isin(LEGISLATURES)
    latest = latest.assign(ordinary=ordinary)[~minor | bool(minor.all())]
    latest = latest.sort_values(["ordinary", "seats"], ascending=[True, False], kind="stable")[:_MAIN_MAPS]
    for row, name in zip(latest.to_dict("records"), map_names(latest, tables["contests"]), strict=True):
        yield MainMap(row["state"], row["map"], row["year"], row["seats"], "maps" in tables, name)
