"""Every map's districts: who lives in each, its median voter, and its vote apart from candidates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array, vstack
from scipy.special import ndtr, ndtri

from electorate.jobs.core.intervals import interval
from electorate.jobs.positions.data import WHOLE_STATE, Map
from electorate.jobs.positions.leans import Leans
from electorate.jobs.positions.panel import Panel
from electorate.kernels.arrays import Floats, Integers

# A map is used in a year if it places this share of the voters, and is whole if it has that many.
WHOLE = 0.95
_NEWTON_STEPS = 8


@dataclass(frozen=True)
class Districts:
    """`members` is (districts, precincts), and holds voters.

    `table` has map, year, period, district, voters, the `contest` whose candidates are typical of it, and its
    `race`. Either is −1 where there is none.
    """

    table: pd.DataFrame
    members: coo_array

    def average(self, values: NDArray[Any]) -> Floats:
        """Of values by member, over each district's voters."""
        members = self.members
        return np.bincount(members.row, members.data * values) / np.bincount(members.row, members.data)

    @property
    def period(self) -> Integers:
        """By member."""
        return np.asarray(self.table["period"].to_numpy()[self.members.row])


def _likest_contest(panel: Panel, period: int, seats: int, office: str | None) -> int:
    """The named office's or, of those that cover much of the state, the nearest in seats."""
    contests = panel.contests.assign(seats=np.bincount(panel.races["contest"]))
    contests = contests[(contests["period"] == period) & ~contests["statewide"]]
    if office is None:
        contests = contests[contests["coverage"] > 0.25]
    else:
        contests = contests[contests["office"].str.casefold() == office.casefold()]
    return int(np.log(contests["seats"] / seats).abs().idxmin()) if len(contests) else -1


def districts_of(panel: Panel, maps: Mapping[str, Map]) -> Districts:
    races = panel.races.rename(columns={"office": "map"}).reset_index(names="race")
    races = races[~panel.contests["statewide"].to_numpy()[races["contest"]]]
    parts = [
        panel.rows.merge(
            races[["race", "map", "district", "contest"]].astype({"map": "str", "district": "str"})
        )
    ]
    everyone = pd.DataFrame({"precinct": panel.precincts, "district": "", "share": 1.0})
    for name, (places, office) in {
        WHOLE_STATE: (everyone, ""),
        **{name: (one.places, one.office) for name, one in maps.items()},
    }.items():
        places = places.assign(precinct=panel.precincts.get_indexer(pd.Index(places["precinct"])))
        places = places[places["precinct"] >= 0]
        for period, voters in enumerate(panel.voters):
            placed = places.assign(voters=voters[places["precinct"]] * places["share"], period=period)
            if placed["voters"].sum() >= WHOLE * voters.sum():
                contest = _likest_contest(panel, period, placed["district"].nunique(), office)
                parts.append(placed[placed["voters"] > 0].assign(map=name, race=-1, contest=contest))
    rows = pd.concat(parts, ignore_index=True)
    by_district = rows.groupby(["map", "period", "district"])
    table = by_district.agg(contest=("contest", "first"), race=("race", "first"), voters=("voters", "sum"))
    table = table.reset_index()
    table["year"] = panel.years[table["period"]]
    entries = (by_district.ngroup().to_numpy(), rows["precinct"].to_numpy())
    return Districts(
        table, coo_array((rows["voters"].to_numpy(), entries), (len(table), len(panel.precincts)))
    )


def _bell(values: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * values**2) / np.sqrt(2 * np.pi))


def medians(districts: Districts, positions: Floats) -> Floats:
    """The x for which Σ voters × Φ(x − position) is half the voters, by Newton's method with short steps."""
    own, row = positions[districts.members.col], districts.members.row
    median = districts.average(own)
    for _ in range(_NEWTON_STEPS):
        gaps = median[row] - own
        median += ((0.5 - districts.average(ndtr(gaps))) / districts.average(_bell(gaps))).clip(-1, 1)
    return median


def summaries(districts: Districts, positions: Floats) -> csr_array:
    """The districts' medians and then their leans, as linear functions of `Leans.mean` near `positions`.

    The posterior is narrow, so these give each draw's departure from the mean far faster than solving would.
    """
    members, (periods, precincts) = districts.members, positions.shape
    median = medians(districts, positions[-1])
    slopes = (
        (_bell(median[members.row] - positions[-1, members.col]), periods - 1),
        (_bell(positions[districts.period, members.col]), districts.period),
    )
    parts = []
    for slope, period in slopes:
        weight = members.data * slope
        weight /= np.bincount(members.row, weight)[members.row]
        places = (members.row, period * precincts + members.col)
        parts.append(csr_array((weight, places), (members.shape[0], positions.size)))
    return csr_array(vstack(parts))


def baselines(districts: Districts, leans: Leans, level: float) -> tuple[pd.DataFrame, Floats]:
    """The districts with their medians and baselines, and (draws, districts) departures from the baseline.

    `baseline` is the probit of the left share where a race's level is that of the year's average contest, and
    `slope` its change for a unit of level. `lean` is the position of a precinct that votes as the district
    does.
    """
    table, members = districts.table, districts.members
    loading = np.append(leans.loadings, 1.0)[table["contest"]]
    mean, variance = (part[districts.period, members.col] for part in (leans.mean, leans.variance))
    spread = np.sqrt(1 + loading[members.row] ** 2 * variance)
    probits = -loading[members.row] * mean / spread
    baseline = ndtri(districts.average(ndtr(probits)))
    slope = districts.average(_bell(probits) / spread) / _bell(baseline)
    median_errors, lean_errors = np.split(leans.draws - leans.draws.mean(axis=0), 2, axis=1)
    median = medians(districts, leans.mean[-1])
    low, high = median + interval(median_errors, level)
    table = table.assign(
        median=median,
        low=low,
        high=high,
        baseline=baseline,
        slope=slope,
        lean=-ndtri(districts.average(ndtr(-mean))),
        anchored=districts.average(leans.panel.anchored[members.col]) > 0.5,
    )
    return table, -loading * slope * lean_errors
