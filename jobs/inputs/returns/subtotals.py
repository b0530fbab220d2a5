"""Places that stand for several precincts: totals, which must not count again, and pools, which must."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from electorate.jobs.core.wording import quoted
from electorate.jobs.inputs.cells import Mask, Positions
from electorate.jobs.inputs.returns.ballots import LEVELS, Ballots
from electorate.jobs.inputs.returns.doubts import MOST_LOST, MOST_MISCOUNTED, Doubt, Doubts
from electorate.jobs.inputs.returns.ledger import combinations, ranks
from electorate.jobs.inputs.returns.places import PlaceNames
from electorate.jobs.inputs.returns.totals import doubt_about, plain_stems, search_totals
from electorate.jobs.inputs.source import Waiver

Votes = NDArray[np.float64]

_TOWN, _COUNTY, _DISTRICT = map(LEVELS.index, ("town", "county", "district"))
_TOTAL_ROW = "a total row"
_SLACK = 1e-3
# A stated total may miss its parts by this share, and still be plainly theirs.
_NEAR = 0.03
# The share of a county's total that may be in none of its precincts, as where most people vote by mail.
_MOST_POOLED = 0.8
# A precinct with this many votes hardly ever equals three others together, for two candidates at once.
_TELLING_VOTES = 200


class Subtotals:
    """Settles each ballot of a place that may be no precinct: by its sums first, and by its name second."""

    def __init__(
        self, ballots: Ballots, names: PlaceNames, is_total: Mapping[str, bool], doubts: Doubts
    ) -> None:
        self._ballots, self._names, self._is_total, self._doubts = ballots, names, is_total, doubts
        self._places, self._place = ballots.places, ballots.place
        self._size = ballots.sizes()
        self._lead = ballots.sizes((ballots.standings()[1] == 0)[ballots.runner])
        self._area = combinations(ballots.race, ballots.county)[0]
        in_town = np.asarray(pc.binary_length(self._places.text("town"))) > 0
        self._local = np.where(in_town, _TOWN, _COUNTY)[self._place]
        self._open = names.total[self._place] | (names.wide & ~names.real)[self._place]
        self._parts = ~self._open
        pools = (names.pooled | names.wide | (names.bare & names.real))[self._place]
        ballots.level[pools] = self._local[pools]

    def settle(self, searched: list[tuple[Positions, Positions]]) -> None:
        """`searched` pairs an election's ballots with those of an office to search for any total."""
        self._close(self._names.vouched[self._place] | (self._open & (self._size == 0)))
        parts = self._parts
        for group in (self._area, self._ballots.race):
            self._close(self._summing(group))
        summed = parts & ~self._parts
        known = np.zeros(len(self._place), bool)
        for election, office in searched:
            known |= self._search(election, office, summed)
        if self._open.any():
            self._reconcile(known)

    def _close(self, totals: Mask, reason: str = _TOTAL_ROW) -> None:
        if totals.any():
            self._ballots.drop(totals[self._ballots.ballot], reason)
            self._open, self._parts = self._open & ~totals, self._parts & ~totals

    def _keep(self, pools: Mask, level: Positions | int) -> None:
        self._ballots.level[pools] = np.broadcast_to(level, pools.shape)[pools]
        self._open, self._parts = self._open & ~pools, self._parts | pools

    def _doubt(
        self,
        chosen: Mask,
        stakes: Votes,
        explain: Callable[[str], tuple[str, str]],
        tolerance: float,
        waiver: Waiver | None = None,
    ) -> None:
        """`stakes` are by cell, and `explain` takes a place's id."""
        if chosen.any():
            ballots = self._ballots
            cells = np.flatnonzero(chosen[ballots.ballot] & (stakes > 0))
            self._doubts.add(
                Doubt(
                    cells,
                    ballots.first[cells],
                    stakes[cells],
                    lambda line: explain(ballots.id_of(line)),
                    tolerance,
                    waiver,
                )
            )

    def _borne_out(self) -> Mask:
        """The ballots of each town or county whose stated total equals its parts, which so count once."""
        ballots, names = self._ballots, self._names
        stated, found = self._open & (names.bare | names.wide)[self._place], np.zeros(len(self._place), bool)
        for group in (self._places.town[self._place], ballots.county):
            exact = stated & (self._gaps(self._added(group, self._parts)) < _SLACK**2)
            area = combinations(ballots.race, group)[0]
            found |= np.bincount(area, exact)[area] > 0
        return found

    def _summing(self, group: Positions) -> Mask:
        """The ballots of any name that equal the rest of their group."""
        halves = self._parts & (self._size >= _TELLING_VOTES) & ~self._names.real[self._place]
        for votes in (self._size, self._lead):
            halves &= np.abs(np.bincount(group, votes * self._parts)[group] - 2 * votes) < _SLACK
            if not halves.any():
                return np.asarray(halves)
        others = np.bincount(group, self._parts & (self._size > 0))[group] - 1
        rivalled = self._lead < self._size
        return np.asarray(halves & (others >= np.where(self._ballots.level > 0, 1, np.where(rivalled, 3, 6))))

    def _search(self, held: Positions, office: Positions, summed: Mask) -> Mask:
        """Close the totals among these ballots, beyond those that were `summed` already.

        Gives the other ballots of that election in the places of either kind.
        """
        ballots, place = self._ballots, self._place
        election = np.zeros(len(place), bool)
        election[held] = True
        proved = place[office[summed[office]]]
        office = office[(self._open | self._parts)[office]]
        office = office[ballots.first[ballots.starts[office]].argsort()]
        table = pd.DataFrame(
            {
                "precinct": self._places.full_ids.array.take(place[office]),
                "district": ballots.race[office],
                "left_votes": self._lead[office],
                "right_votes": (self._size - self._lead)[office],
            }
        )
        totals, doubts = search_totals(table, self._is_total)
        for cause, rows in doubts.items():
            suspects = np.zeros(len(place), bool)
            suspects[office[rows]] = True
            suspects &= self._parts & ((ballots.level == 0) | ("sum" in cause))
            suspects &= ~self._names.by_mode[place] & ~self._borne_out()
            self._doubt(suspects, ballots.votes, partial(doubt_about, cause=cause), MOST_MISCOUNTED)
        found, places = np.zeros(len(place), bool), np.zeros(len(self._places), bool)
        found[office[totals]] = places[place[office[totals]]] = places[proved] = True
        # A county's own total is still to be held against all of its precincts.
        self._close(found & ~self._names.bare[place])
        elsewhere = election & places[place] & (self._open | self._parts)
        self._open, self._parts = self._open | elsewhere, self._parts & ~elsewhere
        return np.asarray(elsewhere)

    def _added(self, group: Positions, parts: Mask) -> Votes:
        """For each cell, its candidate's votes in the `parts` of its group of ballots."""
        ballots = self._ballots
        same = combinations(ballots.runner, group[ballots.ballot])[0]
        return np.asarray(np.bincount(same, ballots.votes * (parts[ballots.ballot] & ballots.used))[same])

    def _gaps(self, added: Votes) -> Votes:
        """How far each ballot is from these sums, as a share of its own votes."""
        ballots = self._ballots
        gaps = np.bincount(ballots.ballot, np.abs(ballots.votes - added) * ballots.used)
        return np.asarray(gaps / self._size.clip(min=_SLACK))

    def _reconcile(self, known: Mask) -> None:
        """Hold each total against the precincts that it may cover. `known` ones were proved elsewhere."""
        ballots, names, place = self._ballots, self._names, self._place
        bare, wide = names.bare[place], names.wide[place]
        self._keep_sole_records(bare | wide)
        stem = pd.factorize(plain_stems(pa.array(self._places.ids)).to_pandas())[0]
        scopes: list[tuple[Positions, Positions | int]] = [
            (stem[place], _TOWN),
            (self._places.town[place], self._local),
            (ballots.county, _COUNTY),
            (ballots.race, _DISTRICT),
        ]
        gaps = np.array([self._gaps(self._added(group, self._parts)) for group, _ in scopes])
        gaps[0, bare] = np.inf
        nearest, gap = gaps.argmin(axis=0), gaps.min(axis=0)
        together = self._add_up_together(self._area) | self._add_up_together(ballots.race)
        self._close(self._open & ((gap < _SLACK**2) | (together & ~wide)))
        covering = wide & self._open & (gap > _NEAR)
        if covering.any():
            short = np.bincount(ballots.ballot, ballots.votes < self._added(ballots.county, self._parts)) > 0
            cause = "it has more votes than all the precincts of its county"
            self._doubt(
                covering & ~short, ballots.votes, lambda name: doubt_about(name, cause), MOST_MISCOUNTED
            )
            if self._is_total.get("*"):
                self._close(covering & ~short)
            self._keep(covering & self._open, self._local)
        vouched = np.zeros(int(self._area.max()) + 1, bool)
        for scope, (group, level) in enumerate(scopes):
            plainly = gap <= np.where(bare, _MOST_POOLED, 0.5 if scope == 0 else _NEAR)
            stated = self._open & (nearest == scope) & plainly
            if stated.any():
                stated &= ranks(self._size * stated, combinations(ballots.race, group)[0]) == 0
                self._settle_gaps(stated, group, level)
                vouched[self._area[stated]] |= scope > 0
        vouched[self._area[~self._open & ~self._parts & bare & (self._size > 0)]] = True
        unproved = self._open & ~known & ~vouched[self._area]
        cause = "it is named like one, but its votes are no sum of other rows'"
        if self._is_total.get("*") is False:
            self._keep(unproved, self._local)
        elif "*" not in self._is_total:
            self._doubt(unproved, ballots.votes, lambda name: doubt_about(name, cause), MOST_LOST)
        self._close(self._open)

    def _keep_sole_records(self, bare: Mask) -> None:
        """A county that gives nothing but totals has real votes there: its towns', or else its own."""
        ballots, race = self._ballots, self._ballots.race
        local = ~self._names.above[self._place]
        for kind, level in ((local & ~bare, _TOWN), (local & bare, _COUNTY), (~local, _DISTRICT)):
            group = self._area if level < _DISTRICT else race
            sole = self._open & kind & (np.bincount(group, self._size * self._parts)[group] == 0)
            if sole.any():
                # A state's total may be filed as a county of its own.
                sole &= self._gaps(self._added(race, self._parts | sole) - ballots.votes) > _NEAR
                if level > _TOWN:
                    sole &= (
                        ranks(self._size * sole, combinations(race, self._places.town[self._place])[0]) == 0
                    )
                self._keep(sole, np.minimum(self._local, level) if level < _DISTRICT else level)

    def _add_up_together(self, group: Positions) -> Mask:
        """The totals of a group whose sum is one or several times that of its precincts."""
        stated, added = (np.bincount(group, self._size * kind) for kind in (self._open, self._parts))
        times = (stated / added.clip(min=_SLACK)).round()
        slack = np.where(times > 1, _NEAR * added, _SLACK)
        return np.asarray(((times > 0) & (np.abs(stated - times * added) < slack))[group])

    def _settle_gaps(self, stated: Mask, group: Positions, level: Positions | int) -> None:
        """A total above its parts has votes of its own. One below them shows that a part counts twice."""
        ballots, area = self._ballots, combinations(self._ballots.race, group)[0]
        rest = (ballots.votes - self._added(group, self._parts)) * (stated[ballots.ballot] & ballots.used)
        short = stated & (np.bincount(ballots.ballot, rest < -_SLACK) > 0)
        if short.any():
            leading = (ballots.standings()[1] == 0)[ballots.runner]
            surplus = self._parts & ~self._names.real[self._place] & (self._size > 0)
            for votes, gap in ((self._size, rest), (self._lead, rest * leading)):
                surplus &= np.abs(votes + np.bincount(area[ballots.ballot], gap)[area]) < _SLACK
            surplus &= np.bincount(area, surplus)[area] == 1
            self._doubts.warn(
                ballots.first[ballots.starts[np.flatnonzero(surplus)]],
                "the file's own total leaves this place out, so its votes were taken to be in the others'.",
            )
            self._close(surplus, "already counted in a total")
            self._doubt(
                short & (np.bincount(area, surplus)[area] == 0),
                np.abs(rest),
                _disagreement,
                MOST_MISCOUNTED,
                "sums",
            )
            self._close(short)
        if (own := stated & ~short).any():
            cells = np.flatnonzero(own[ballots.ballot] & ballots.used)
            ballots.keep_part(cells, rest[cells].clip(min=0), _TOTAL_ROW)
            self._size = ballots.sizes()
            self._keep(own, level)


def _disagreement(name: str) -> tuple[str, str]:
    return (
        f"the total {quoted(name)} is less than the sum of its precincts, so some of them may count twice.",
        "Leave those out with `is_total` or `where`.",
    )
