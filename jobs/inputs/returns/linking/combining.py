"""Combine the precincts that have no link into the smallest place that both elections share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from electorate.jobs.inputs.cells import Mask
from electorate.jobs.inputs.returns.linking.agreement import LARGE, SUSPECT, Agreement, Totals
from electorate.jobs.inputs.returns.linking.groups import Groups, Method, looked_up
from electorate.kernels.arrays import Floats, Integers

# With more of its votes than this left over, a place has been redrawn.
_REDRAWN = 0.15
# A map is unchanged if more of it than this agrees.
_STABLE = 0.9
_MOST_MERGED = 4


class Combiner:
    """A `place` numbers each row's ward, town or county, and is −1 for a row that takes no part."""

    def __init__(self, groups: Groups, agreement: Agreement, complete: bool) -> None:
        self._groups, self._agreement, self._complete = groups, agreement, complete

    def combine(self, maps: Sequence[str], overturned: Mask) -> None:
        """`maps` are columns of districts, and `overturned` the rows whose ids agreed but votes did not."""
        groups = self._groups
        stable = [name for name in maps if self._is_stable(name)]
        shared = [name for name in stable if self._held(name).mean() > 0.5]
        uncontested = self._in_districts_not_held(maps) & ~overturned
        if self._complete:
            # On a new map, a district that is new need not lie on new ground.
            present = ~self._in_districts_not_held(stable) | overturned
        else:
            away = groups.free & ~groups.later & groups.rows["recurs"].to_numpy()
            present = ~(uncontested | away) | overturned
        present &= groups.leading | ~groups.free
        local = [
            np.where(present & named, groups.key(*parts), -1)
            for named, parts in (
                (groups.has("stem") & ~overturned, ("town", "kind", "ward", "stem")),
                (groups.has("ward"), ("town", "kind", "ward")),
                (groups.has("town"), ("town", "kind")),
                (groups.has("town"), ("town",)),
            )
        ]
        for place in local:
            self._combine_as_before(place)
            self._combine_fitting(place, or_whole=True)
        self._combine(local[-1], groups.free & self._alike_in_extent(local[-1]))
        if not self._complete:
            # Without a county, nothing says that what is left of two partial elections is the same ground.
            present &= groups.has("named_county") & ~groups.rows["minor"].to_numpy() | overturned
            present &= self._alike_in_extent(np.where(present, groups.key(), -1))
        wide = [np.where(present, groups.key(*parts), -1) for parts in (shared, [])]
        for place in wide:
            self._combine_fitting(place, or_whole=False)
        self._combine(wide[-1], groups.free)
        if self._complete:
            for place in (*local, *wide):
                self._absorb(np.where(uncontested & groups.free, -1, place))

    def _alike_in_extent(self, place: Integers) -> Mask:
        """False where one election has so many more free rows that the other must cover only a part."""
        rest = self._totals(place, self._groups.free).rows
        return looked_up(self._complete | (rest.max(axis=0) <= _MOST_MERGED * rest.min(axis=0)), place)

    def _held(self, map_name: str) -> Mask:
        """Whether both elections have each row's district, or its ground."""
        district = self._groups.rows[map_name].to_numpy()
        totals, linked = self._agreement.totals(district), np.bincount(district, ~self._groups.free)
        # A few strays, put in a district by mistake, do not count.
        held = np.maximum(linked, 2 * totals.rows.min(axis=0)) > _REDRAWN * totals.rows.sum(axis=0)
        return np.asarray(held[district] & (district > 0))

    def _in_districts_not_held(self, maps: Sequence[str]) -> Mask:
        """Rows of a district that the other election lacks altogether, as when it was uncontested."""
        absent, present = np.zeros((2, len(self._groups.rows)), bool)
        for name in maps:
            held = self._held(name)
            if held.any():
                absent, present = absent | self._groups.has(name), present | held
        return np.asarray(absent & ~present)

    def _is_stable(self, map_name: str) -> bool:
        """By whether linked precincts keep their district, or else its parts in each county their votes."""
        groups, held = self._groups, self._held(map_name)
        if groups.free.mean() < 0.5:
            weight, kept = groups.greatest(held), groups.homes(groups.rows[map_name].to_numpy()) >= 0
            return bool(weight @ kept > _STABLE * weight.sum())
        parts = self._agreement.totals(np.where(held, groups.key(map_name), -1))
        votes = parts.votes.sum(axis=0)
        return bool(votes @ (self._agreement.misfit(parts) < SUSPECT) > _STABLE * votes.sum())

    def _totals(self, place: Integers, chosen: Mask) -> Totals:
        return self._agreement.totals(np.where(chosen, place, -1), place.max() + 1)

    def _inside(self, place: Integers) -> Mask:
        """The rows that are free, or whose group lies in one place."""
        return self._groups.free | looked_up(self._groups.homes(place) >= 0, self._groups.group)

    def _combine(self, place: Integers, chosen: Mask) -> None:
        """Make one group of the `chosen` rows of each place that has some in both elections."""
        ready = looked_up(self._totals(place, chosen).two_sided, place)
        self._groups.link(place, chosen & ready, Method.COMBINED)

    def _combine_as_before(self, place: Integers) -> None:
        """A place that earlier elections made one unit loses nothing by taking in its free rows."""
        groups = self._groups
        units = groups.rows["unit"][~groups.later].groupby(place[~groups.later]).agg(["min", "max", "size"])
        whole = units.index[(units["min"] == units["max"]) & (units["size"] > 1)]
        self._combine(place, np.isin(place, np.intersect1d(whole, place[groups.free])) & self._inside(place))

    def _combine_fitting(self, place: Integers, or_whole: bool) -> None:
        """Combine a place's free rows if they agree: alone, with the links that they upset, or with all."""
        free, misfit = self._groups.free, self._agreement.misfit
        if not (free & (place >= 0)).any():
            return
        rest = self._totals(place, free)
        widened = free | looked_up(self._upset(place, rest.surplus), self._groups.group)
        wider = self._totals(place, widened)
        explained = (misfit(wider) < LARGE) & (np.abs(wider.surplus) < np.abs(rest.surplus) / 2)
        fits = explained | (misfit(rest) < LARGE)
        chosen = free & looked_up(fits, place) | widened & looked_up(explained, place)
        if or_whole:
            inside = self._inside(place)
            whole, linked = self._totals(place, inside), self._totals(place, inside & ~free)
            redrawn = ~fits & _much_left_over(rest, whole) & (misfit(whole) < LARGE)
            redrawn &= np.abs(whole.surplus) < np.abs(linked.surplus) / 2
            redrawn &= self._complete | (np.abs(self._agreement.scores(linked)[0]) > SUSPECT)
            chosen |= inside & looked_up(redrawn, place)
        self._combine(place, chosen)

    def _upset(self, place: Integers, surplus: Floats) -> Mask:
        """The groups whose size changed most, as far as that makes up for their place's free `surplus`."""
        groups = self._groups
        home, links = groups.homes(place), self._agreement.totals(groups.group)
        score, lacking = np.abs(self._agreement.scores(links)[0]), np.append(surplus, 0)[home]
        # Where a precinct may simply be absent, it takes more to disturb a neighbour that kept its id.
        bar = np.where(self._complete | (groups.greatest(groups.method) > Method.SAME_ID), SUSPECT, LARGE)
        suspects = np.flatnonzero((score > bar) & (links.surplus * lacking < 0))
        suspects = suspects[np.argsort(-score[suspects], kind="stable")]
        change = np.abs(links.surplus[suspects])
        so_far = pd.Series(change).groupby(home[suspects]).cumsum().to_numpy()
        return np.isin(np.arange(len(home)), suspects[so_far - change / 2 < np.abs(lacking[suspects])])

    def _absorb(self, place: Integers) -> None:
        """Add free rows to the group with most room for them or, if they are many, to their whole place."""
        groups = self._groups
        if not (groups.free & (place >= 0)).any():
            return
        rest, home = self._totals(place, groups.free), groups.homes(place)
        hosts = np.flatnonzero(looked_up(rest.rows.sum(axis=0) > 0, home))
        votes = self._agreement.totals(groups.group).votes[:, hosts] + rest.votes[:, home[hosts]]
        options = pd.DataFrame(
            {
                "place": home[hosts],
                "direct": groups.greatest(groups.method)[hosts] != Method.COMBINED,
                "gap": np.abs(np.log1p(votes[1]) - np.log1p(votes[0])),
                "host": hosts,
            }
        )
        best = options[options["gap"] < np.log(2)].sort_values(list(options)).drop_duplicates("place")
        self._combine(
            place, np.isin(groups.group, best["host"]) | groups.free & np.isin(place, best["place"])
        )
        inside = self._inside(place)
        many = _much_left_over(self._totals(place, groups.free), self._totals(place, inside))
        self._combine(place, inside & looked_up(many, place))


def _much_left_over(rest: Totals, whole: Totals) -> Mask:
    return np.asarray(rest.votes.max(axis=0) > _REDRAWN * whole.votes.max(axis=0))
