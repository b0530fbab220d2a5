"""Districts' leans on each election's map: from the presidential vote, or from a positions fit."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from electorate.cluster.errors import InputError
from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import examples, quoted
from electorate.jobs.forecast.candidates import seat_keys
from electorate.jobs.inputs.columns import FILE, Column
from electorate.jobs.inputs.problems import reject, require_unique
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.vocabulary import DEMOCRATIC, office_of, party_of
from electorate.jobs.inputs.source import Source

_COLUMNS = (
    Column("lines", "number"),
    Column("district", aliases=("cd",)),
    Column("year", "number", aliases=("elec",)),
    Column("left_share", "number", aliases=("pct",), minimum=0, share=True),
    Column("votes", "number", required=False, aliases=("presvotes_DR",), blanks=True, minimum=0),
    Column("party", required=False),
)
# Two maps that give a district the same past vote, to within this, left it alone.
_SAME_SHARE = 0.003
_TRAITS = ("lean", "trend", "turnout")


def _by_year(rows: pd.DataFrame) -> pd.DataFrame:
    """One map's seats. The columns are `share` and the traits, each as it stood in each year."""
    shares, votes = (
        rows.pivot(index="seat", columns="year", values=name) for name in ("left_share", "votes")
    )
    probits, sizes = shares.apply(ndtri), votes.replace(0, np.nan).apply(np.log)
    leans = probits - probits.mean()
    traits = (leans.ffill(axis=1), leans.diff(axis=1), (sizes - sizes.median()).clip(-0.7, 0.7))
    return pd.concat([shares, *traits], axis=1, keys=["share", *_TRAITS])


@dataclass(frozen=True)
class Leans:
    """`table` has lines, seat, year, left_share and votes, with no year from the forecast's on."""

    table: pd.DataFrame
    label: str

    @cached_property
    def _maps(self) -> dict[Hashable, pd.DataFrame]:
        return {lines: _by_year(rows) for lines, rows in self.table.groupby("lines")}

    def lines_for(self, year: int) -> int | None:
        """That election's own map or, failing that, the nearest of the same census."""
        known = np.unique(self.table["lines"])
        known = known[(known - 2) // 10 == (year - 2) // 10]
        return int(known[np.abs(known - year).argmin()]) if len(known) else None

    def _shares(self, year: int) -> pd.DataFrame:
        return pd.DataFrame(self._maps[self.lines_for(year)]["share"])

    def of(self, year: int, before: int) -> pd.DataFrame:
        """By seat of that election: `lean`, `trend`, `turnout`, and the `lean_year`.

        The lean is from the last vote `before` that year or, where the map has none, from its first.
        """
        on_map = self._maps[self.lines_for(year)]
        years = on_map["lean"].columns
        latest = years[max(years.searchsorted(before), 1) - 1]
        return pd.DataFrame({name: on_map[name, latest] for name in _TRAITS}).assign(lean_year=latest)

    def unchanged(self, year: int, earlier: int) -> pd.Index:
        """The seats that have the same ground in both elections, as far as their past votes tell."""
        gap = (self._shares(year) - self._shares(earlier)).abs().max(axis=1)
        same_census = (year - 2) // 10 == (earlier - 2) // 10
        return gap.index[(gap < _SAME_SHARE) | (gap.isna() & same_census)]


def read_leans(source: Source, year: int, home: str, inputs: Inputs) -> Leans:
    table = inputs.table(source, _COLUMNS)
    label = table[FILE].iloc[0]
    if "party" in table:
        table = table[table["party"].map(party_of) == DEMOCRATIC]
    table = table[(table["year"] < year) & (table["lines"] <= year)]
    table = table.assign(seat=seat_keys(table["district"], home), votes=table.get("votes", np.nan))
    require_unique(table.assign(district=table["seat"]), ["lines", "district", "year"])
    if table["left_share"].median() > 1:
        table["left_share"] /= 100
    if (wrong := ~table["left_share"].between(0.011, 0.999)).any():
        reject(
            table[wrong],
            "left_share is not between 1% and 100%. Give all as fractions, or all as percentages.",
        )
    return Leans(table.astype({"lines": int, "year": int}), label)


def fitted_leans(positions: Result, name: str, map_name: str | None, year: int, home: str) -> Leans:
    """Each year's median voters on one map, which leave incumbents out. The last serve the forecast."""
    table, label = positions["districts"], f"the positions fit {quoted(name)}"
    maps = list(table["map"].unique())
    chosen = [one for one in maps if map_name is None or office_of(one) == office_of(map_name)]
    if len(chosen) != 1:
        raise InputError(f"The maps of {label} are {examples(maps, 20)}. Name one of them with `map`.")
    table = table[table["map"] == chosen[0]]
    if (table["year"] >= year).any():
        raise InputError(
            f"The returns of {label} reach {year}, the year to forecast. Fit it to earlier ones."
        )
    states = table["state"].fillna(home) if home and "state" in table else home
    table = table.assign(seat=seat_keys(table["district"], states), votes=np.nan, lines=table["year"])
    table["left_share"] = ndtr(-table["median"])
    latest = table[table["year"] == table["year"].max()].assign(lines=year)
    return Leans(pd.concat([table, latest])[["lines", "seat", "year", "left_share", "votes"]], label)
