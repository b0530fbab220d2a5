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
# Log likelihood ratios that overturn the same ids, overturn tidied ones, and uphold links by number alone.
_AGAINST_SAME, _AGAINST_TIDIED, _FOR_NUMBERS = -6.0, -2.0, 4.0
_WEAK_CORRELATION = 0.6
# With more of its votes than this left over, a town has been redrawn.
_REDRAWN = 0.15
_STABLE = 0.9


def components(count: int, one: Integers, other: Integers) -> Integers:
    graph = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


class Pair:
    """Two elections' rows, which have `later`, `votes`, `left_share`, and codes for their ids' parts.

    Attributes:
        group: A number that linked rows share, or −1.
        method: How each row was linked.
    """

    def __init__(self, rows: pd.DataFrame, complete: bool) -> None:
        self._rows, self._complete, self._later = rows, complete, rows["later"].to_numpy()
        self.group = np.full(len(rows), -1)
        self.method = np.full(len(rows), Method.UNLINKED)
        self._overturned = np.zeros(len(rows), bool)

    def join(self, earlier: Integers, later: Integers, method: Method) -> None:
        """Link the rows that a crosswalk or shapes pair."""
        free = self._free[earlier] & self._free[later]
        paired = np.isin(np.arange(len(self._rows)), [earlier[free], later[free]])
        self._link(components(len(paired), earlier[free], later[free]), paired, method)

    def settle(self, districts: Sequence[str]) -> None:
        by_number = self._link_ids()
        self._renumber()
        self.agreement = Agreement(self._rows, self.group, self._complete)
        if not self._free.all():
            self._check(by_number)
        if self._free.any():
            self._combine_rest(districts)
        self._renumber()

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
        for parts in (["kind", "number"], ["kind", "ward"], ["kind"], ["number"], ["ward"], []):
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
        links = self.agreement.totals(self.group)
        guessed, tidied = (self._of_links(rows) > 0 for rows in (by_number, self.method == Method.TIDIED_ID))
        county, town = self._of_links(self._key()), self._of_links(self._key("town", "kind"))
        family = np.where(guessed | (np.bincount(town)[town] == 1), -1 - 2 * county - guessed, town)
        ratio, correlation = self.agreement.evidence(links, family)
        numbered, misfit = family >= 0, self.agreement.misfit(links)
        # Sizes alone cannot overturn an id, since turnout may be of another kind.
        unrelated = (correlation[1] < _WEAK_CORRELATION) & ~(correlation[0] >= _WEAK_CORRELATION)
        false = np.select(
            [guessed, tidied],
            [
                (ratio < _FOR_NUMBERS) | (misfit > _LARGE),
                numbered & (ratio < _AGAINST_TIDIED) | (misfit > _WILD),
            ],
            numbered & unrelated & (ratio < _AGAINST_SAME),
        )
        undone = ~self._free & false[self.group]
        self._overturned = undone & ~by_number
        self.group[undone], self.method[undone] = -1, Method.UNLINKED

    def _combine_rest(self, districts: Sequence[str]) -> None:
        named, warded = self._has("town"), self._has("ward")
        stable = [name for name in districts if self._is_stable(name)]
        places = [
            np.where(self._has("stem"), self._key("town", "kind", "ward", "stem"), -1),
            np.where(warded, self._key("town", "kind", "ward"), -1),
            np.where(named, self._key("town", "kind"), -1),
            np.where(named, self._key("town"), -1),
        ]
        elsewhere = self._in_districts_not_held(districts)
        for place in places:
            self._combine_fitting(np.where(elsewhere, -1, place), whole=True)
        self._combine(places[-1], self._free)
        places += [*([self._key(*stable)] if stable else []), self._key()]
        places = [np.where(elsewhere & ~self._overturned, -1, place) for place in places]
        # Without a county, nothing says that what is left of two elections lies on the same ground.
        near = self._rows["has_county"].to_numpy() | self._complete | self._overturned
        for place in places[4:]:
            self._combine_fitting(np.where(near, place, -1), whole=False)
        self._combine(self._key(), self._free & near & (self._complete | (places[-1] >= 0)))
        if self._complete:
            for place in places:
                self._absorb(place)

    def _in_districts_not_held(self, districts: Sequence[str]) -> Mask:
        """Free rows of a district that the other election lacks altogether, as when it was uncontested."""
        absent = np.zeros(len(self._rows), bool)
        for name in districts:
            district = self._rows[name].to_numpy()
            held = self.agreement.totals(district).two_sided | (np.bincount(district, ~self._free) > 0)
            if held[1:].any():
                absent |= ~held[district] & (district > 0)
        return absent

    def _is_stable(self, district: str) -> bool:
        """Whether a map is the same in both elections, judged by its districts' parts in each county."""
        parts = self.agreement.totals(np.where(self._has(district), self._key(district), -1))
        votes = parts.votes.sum(axis=0)
        return bool(votes @ (self.agreement.misfit(parts) < _SUSPECT) > _STABLE * votes.sum())

    def _combine(self, place: Integers, chosen: Mask, where: Mask | bool = True) -> None:
        """Make one group of the `chosen` rows of each place that has some in both elections."""
        count = place.max() + 1
        ready = self.agreement.totals(np.where(chosen, place, -1), count).two_sided & where
        self._link(place, chosen & np.append(ready, False)[place], Method.COMBINED)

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
        agreement, count = self.agreement, place.max() + 1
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
        links = self.agreement.totals(self.group)
        score, lacking = self.agreement.scores(links)[0], np.append(surplus, 0)[home]
        suspects = np.flatnonzero((np.abs(score) > _SUSPECT) & (links.surplus * lacking < 0))
        suspects = suspects[np.argsort(-np.abs(score[suspects]), kind="stable")]
        change = np.abs(links.surplus[suspects])
        so_far = pd.Series(change).groupby(home[suspects]).cumsum().to_numpy()
        return np.isin(np.arange(len(home)), suspects[so_far - change / 2 < np.abs(lacking[suspects])])

    def _absorb(self, place: Integers) -> None:
        """Add free rows that only one election has to the group in their place that has most room for them."""
        if not (self._free & (place >= 0)).any():
            return
        home, links = self._homes(place), self.agreement.totals(self.group)
        rest = self.agreement.totals(np.where(self._free, place, -1), place.max() + 1)
        hosts = np.flatnonzero(np.append(rest.rows.any(axis=0), False)[home])
        added = rest.votes[:, home[hosts]]
        gap = np.abs(np.diff(np.log1p(links.votes[:, hosts] + added), axis=0)[0])
        was_combined = self._of_links(self.method == Method.COMBINED)[hosts] > 0
        options = pd.DataFrame({"place": home[hosts], "host": hosts, "gap": gap, "apart": ~was_combined})
        best = options[gap < np.log(2)].sort_values(["apart", "gap", "host"]).drop_duplicates("place")
        host = best.set_index("place")["host"].reindex(place, fill_value=-1).to_numpy()
        self.group = np.where(self._free, host, self.group)
        self.method[np.isin(self.group, best["host"])] = Method.COMBINED
