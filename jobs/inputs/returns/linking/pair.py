"""Link one election's precincts to the earlier ones: propose links, check them, and combine what is left."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from electorate.jobs.inputs.cells import Mask
from electorate.jobs.inputs.returns.linking.agreement import Agreement, sums
from electorate.kernels.arrays import Floats, Integers


class Method(IntEnum):
    """From the surest to the least sure."""

    SAME_ID = 0
    TIDIED_ID = 1
    CROSSWALK = 2
    SHAPES = 3
    COMBINED = 4
    UNLINKED = 5

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


# Gaps, in units of a true link's: one that hints at a moved boundary, a large one, and one past belief.
_SUSPECT, _LARGE, _WILD = 2.5, 3.5, 6.0
# Log likelihood ratios of a family's links against chance.
_SOME_EVIDENCE, _STRONG, _OVERWHELMING = -1.5, -5.0, -30.0
_COMMON = 0.03
_WEAK_CORRELATION = 0.7
# With more of its votes than this left over, a town has been redrawn.
_REDRAWN = 0.15
_STABLE = 0.9


def components(count: int, one: Integers, other: Integers) -> Integers:
    graph = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


class Pair:
    """Two elections' rows, which have `later`, `votes`, `left_share`, their `unit` so far, and codes for their ids' parts.

    Attributes:
        group: A number that linked rows share, or −1.
        method: How each row was linked.
    """

    def __init__(self, rows: pd.DataFrame, complete: bool) -> None:
        self._rows, self._complete, self._later = rows, complete, rows["later"].to_numpy()
        self.group = np.full(len(rows), -1)
        self.method = np.full(len(rows), Method.UNLINKED)
        self._overturned = np.zeros(len(rows), bool)

    def join(self, overlaps: pd.DataFrame, method: Method) -> None:
        """Link the rows that a crosswalk or shapes pair, by their labels."""
        earlier, later = (
            self._rows.index.get_indexer(pd.Index(overlaps[end])) for end in ("earlier", "later")
        )
        free = self._free[earlier] & self._free[later]
        paired = np.isin(np.arange(len(self._rows)), [earlier[free], later[free]])
        self._link(components(len(paired), earlier[free], later[free]), paired, method)

    def settle(self, districts: Sequence[str]) -> pd.DataFrame:
        """Link the rest. Returns each linked `row`, a row that it is linked `to`, and the `method`."""
        by_number = self._link_ids()
        trusted = pd.factorize(np.where(by_number | self._free, np.nan, self.group))[0]
        self._agreement = Agreement(self._rows, trusted, self._key("town", "kind"))
        self._renumber()
        if not self._free.all():
            self._check(by_number)
        direct = self._edges()
        if self._free.any():
            self._combine_rest(districts)
        return pd.concat([direct, self._edges().query(f"method == {Method.COMBINED:d}")])

    def _edges(self) -> pd.DataFrame:
        self._renumber()
        rows, group = self._rows.index.to_numpy()[~self._free], self.group[~self._free]
        first = rows[np.unique(group, return_index=True)[1]]
        return pd.DataFrame({"row": rows, "to": first[group], "method": self.method[~self._free]})

    def unseen(self, earlier: pd.DataFrame) -> pd.DataFrame:
        """The earlier rows that nothing was linked to, as they would be at the later election."""
        votes, angle = self._agreement.votes[~self._later], self._agreement.angle[~self._later]
        return earlier.assign(votes=votes, left_share=np.sin(angle) ** 2)[self._free[~self._later]]

    @property
    def _free(self) -> Mask:
        return self.group < 0

    def _key(self, *parts: str) -> Integers:
        """Numbers each combination of parts within a county."""
        key = self._rows["county"].to_numpy()
        for part in parts:
            codes = self._rows[part].to_numpy()
            key = pd.factorize(key * (codes.max() + 1) + codes)[0]
        return key

    def _has(self, part: str) -> Mask:
        return self._rows[part].to_numpy() > 0

    def _link(self, key: Integers, chosen: Mask, method: Method) -> None:
        self.group[chosen] = self.group.max() + 1 + key[chosen]
        self.method[chosen] = method

    def _renumber(self) -> None:
        linked = ~self._free
        self.group[linked] = pd.factorize(self.group[linked])[0]

    def _link_unique(self, key: Integers, rivals: Mask, method: Method = Method.TIDIED_ID) -> None:
        """Link two free rows that share a key, if no other of the `rivals` has it."""
        counts = [np.bincount(key, rivals & side) for side in (~self._later, self._later)]
        alone = (counts[0] == 1) & (counts[1] == 1) & (np.bincount(key, rivals & self._free) == 2)
        self._link(key, alone[key] & rivals, method)

    def _link_ids(self) -> Mask:
        """Returns the rows that only a number links."""
        self._link_unique(self._rows["id"].to_numpy(), self._free, Method.SAME_ID)
        if not self._free.any():
            return self._free
        for parts in (["tokens"], ["town", "kind", "ward", "number"], ["town", "ward", "number"]):
            self._link_unique(self._key(*parts), self._free)
        # A part may be left out where it tells no two precincts apart.
        for parts in (
            ["kind", "ward", "stem"],
            ["kind", "number"],
            ["kind", "ward"],
            ["kind"],
            ["number"],
            ["ward"],
            [],
        ):
            self._link_unique(self._key("town", *parts), self._has("town"))
        unnamed = self._free
        self._link_unique(self._key("ward", "number"), self._free & self._has("number"))
        self._link_unique(self._key("code"), self._free & self._has("code"))
        return unnamed & ~self._free

    def _of_links(self, values: Integers | Mask) -> Integers:
        """The greatest value among each link's rows."""
        greatest = np.zeros(self.group.max() + 1, np.intp)
        np.maximum.at(greatest, self.group[~self._free], values[~self._free])
        return greatest

    def _check(self, by_number: Mask) -> None:
        """Undo the links of a town or county that was renumbered, and tidied links that do not fit."""
        links = self._agreement.totals(self.group)
        guessed, tidied = (self._of_links(rows) > 0 for rows in (by_number, self.method == Method.TIDIED_ID))
        county, town = self._of_links(self._key()), self._of_links(self._key("town", "kind"))
        family = np.where(guessed | (np.bincount(town)[town] == 1), -1 - 2 * county - guessed, town)
        ratio, correlation = self._agreement.evidence(links, family)
        size, share = np.abs(self._agreement.scores(links))
        # A precinct may well grow by half, but it does not double unless it is redrawn.
        wild = (share > _WILD) | (size > _WILD) & (np.abs(links.gaps[0]) > np.log(2))
        total = ratio.sum(axis=0)
        doubted = (family >= 0) & ~guessed & ~(correlation.mean(axis=0) >= _WEAK_CORRELATION)
        # Sizes alone cannot overturn the same id, since turnout may be of another kind.
        doubted &= (total < _SOME_EVIDENCE) & (tidied | np.isfinite(correlation[1]))
        renumbered = doubted & ((total < _OVERWHELMING) | (total < _STRONG) & (ratio[1] < _SOME_EVIDENCE))
        # Where many places were renumbered, it takes less to believe it of another.
        if renumbered.mean() > _COMMON:
            renumbered = doubted & ((total < _STRONG) | (ratio[1] < 0) | tidied)
        unproven = (total < -_STRONG) | (np.maximum(size, share) > _LARGE)
        false = renumbered | tidied & wild | guessed & unproven
        undone = ~self._free & false[self.group]
        self._overturned = undone & ~by_number
        self.group[undone], self.method[undone] = -1, Method.UNLINKED

    def _combine_rest(self, districts: Sequence[str]) -> None:
        named, warded = self._has("town"), self._has("ward")
        stable = [name for name in districts if self._is_stable(name)]
        places = [
            np.where(self._has("stem") & ~self._overturned, self._key("town", "kind", "ward", "stem"), -1),
            np.where(warded, self._key("town", "kind", "ward"), -1),
            np.where(named, self._key("town", "kind"), -1),
            np.where(named, self._key("town"), -1),
        ]
        elsewhere = self._in_districts_not_held(stable if self._complete else districts)
        for place in places:
            self._combine_as_before(place)
            self._combine_fitting(np.where(elsewhere, -1, place), whole=True)
        self._combine(places[-1], self._free)
        shared = [name for name in stable if self._held(name).mean() > 0.5]
        places += [self._key(*shared), self._key()]
        places = [np.where(elsewhere & ~self._overturned, -1, place) for place in places]
        # Without a county, nothing says that what is left of two elections lies on the same ground.
        near = self._rows["has_county"].to_numpy() | self._complete | self._overturned
        for place in places[4:]:
            self._combine_fitting(np.where(near, place, -1), whole=False)
        self._combine(self._key(), self._free & near & (places[-1] >= 0))
        if self._complete:
            for place in places:
                self._absorb(place)

    def _in_districts_not_held(self, districts: Sequence[str]) -> Mask:
        """Free rows of a district that the other election lacks altogether, as when it was uncontested."""
        absent, present = np.zeros((2, len(self._rows)), bool)
        for name in districts:
            held = self._held(name)
            if held.any():
                absent, present = absent | ~held & self._has(name), present | held
        return absent & ~present

    def _held(self, map_name: str) -> Mask:
        """Whether both elections have each row's district."""
        district = self._rows[map_name].to_numpy()
        held = self._agreement.totals(district).two_sided | (np.bincount(district, ~self._free) > 0)
        return np.asarray(held[district] & (district > 0))

    def _is_stable(self, map_name: str) -> bool:
        """Whether a map is the same in both elections, by the links or else by its districts' parts in counties."""
        held, district = self._held(map_name), self._rows[map_name].to_numpy()
        if (~self._free).mean() > 0.5:
            return bool(
                (self._homes(district)[self._of_links(held) > 0] >= 0).sum()
                > _STABLE * self._of_links(held).sum()
            )
        parts = self._agreement.totals(np.where(held, self._key(map_name), -1))
        votes = parts.votes.sum(axis=0)
        return bool(votes @ (self._agreement.misfit(parts) < _SUSPECT) > _STABLE * votes.sum())

    def _combine(self, place: Integers, chosen: Mask, where: Mask | bool = True) -> None:
        """Make one group of the `chosen` rows of each place that has some in both elections."""
        count = place.max() + 1
        ready = self._agreement.totals(np.where(chosen, place, -1), count).two_sided & where
        self._link(place, chosen & np.append(ready, False)[place], Method.COMBINED)

    def _combine_as_before(self, place: Integers) -> None:
        """A place that earlier elections made one unit loses nothing by taking in its free rows."""
        earlier = self._rows["unit"][~self._later].groupby(place[~self._later]).agg(["min", "max", "size"])
        whole = earlier.index[(earlier["min"] == earlier["max"]) & (earlier["size"] > 1)]
        chosen = np.isin(place, np.intersect1d(whole, place[self._free]))
        home = self._homes(place)
        self._combine(place, chosen & (self._free | self._rows_of(home >= 0)))

    def _homes(self, place: Integers) -> Integers:
        """Each link's place, or −1 if it lies in several."""
        self._renumber()
        highest, lowest = self._of_links(place + 1) - 1, place.max() - self._of_links(place.max() - place)
        return np.where(highest == lowest, highest, -1)

    def _rows_of(self, links: Mask) -> Mask:
        return np.asarray(np.append(links, False)[self.group])

    def _combine_fitting(self, place: Integers, whole: bool) -> None:
        """Combine a place's free rows if they agree: alone, with the links that they upset, or with all."""
        if not (self._free & (place >= 0)).any():
            return
        agreement, count = self._agreement, place.max() + 1
        home = self._homes(place)
        links, rest = agreement.totals(self.group), agreement.totals(np.where(self._free, place, -1), count)
        widened = self._free | self._rows_of(self._upset(home, rest.surplus))
        wider = agreement.totals(np.where(widened, place, -1), count)
        explained = (agreement.misfit(wider) < _LARGE) & (np.abs(wider.surplus) < np.abs(rest.surplus) / 2)
        chosen = np.where(np.append(explained, False)[place], widened, self._free)
        fits = explained | (agreement.misfit(rest) < _LARGE)
        if whole:
            inside = self._free | self._rows_of(home >= 0)
            every = agreement.totals(np.where(inside, place, -1), count)
            left_over = rest.votes.max(axis=0) > _REDRAWN * every.votes.max(axis=0)
            moved = np.abs(every.surplus) < np.abs(sums(home, links.surplus, count)) / 2
            redrawn = left_over & moved & ~fits & (agreement.misfit(every) < _LARGE)
            chosen, fits = np.where(np.append(redrawn, False)[place], inside, chosen), fits | redrawn
        self._combine(place, chosen, fits)

    def _upset(self, home: Integers, surplus: Floats) -> Mask:
        """The links whose size changed most, as far as that makes up for their place's `surplus` of free votes."""
        links = self._agreement.totals(self.group)
        score, lacking = self._agreement.scores(links)[0], np.append(surplus, 0)[home]
        # Where a precinct may simply be absent, it takes more to disturb its neighbour of the same id.
        bar = np.where(self._complete | (self._of_links(self.method) > Method.SAME_ID), _SUSPECT, _LARGE)
        suspects = np.flatnonzero((np.abs(score) > bar) & (links.surplus * lacking < 0))
        suspects = suspects[np.argsort(-np.abs(score[suspects]), kind="stable")]
        change = np.abs(links.surplus[suspects])
        so_far = pd.Series(change).groupby(home[suspects]).cumsum().to_numpy()
        return np.isin(np.arange(len(home)), suspects[so_far - change / 2 < np.abs(lacking[suspects])])

    def _absorb(self, place: Integers) -> None:
        """Add free rows that only one election has to the group in their place that has most room for them."""
        if not (self._free & (place >= 0)).any():
            return
        home, links = self._homes(place), self._agreement.totals(self.group)
        rest = self._agreement.totals(np.where(self._free, place, -1), place.max() + 1)
        hosts = np.flatnonzero(np.append(rest.rows.any(axis=0), False)[home])
        added = rest.votes[:, home[hosts]]
        gap = np.abs(np.diff(np.log1p(links.votes[:, hosts] + added), axis=0)[0])
        was_combined = self._of_links(self.method == Method.COMBINED)[hosts] > 0
        options = pd.DataFrame({"place": home[hosts], "host": hosts, "gap": gap, "apart": ~was_combined})
        best = options[gap < np.log(2)].sort_values(["apart", "gap", "host"]).drop_duplicates("place")
        host = best.set_index("place")["host"].reindex(place, fill_value=-1).to_numpy()
        self.group = np.where(self._free, host, self.group)
        self.method[np.isin(self.group, best["host"])] = Method.COMBINED
