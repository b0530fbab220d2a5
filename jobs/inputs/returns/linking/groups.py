"""Two elections' precincts, and the groups into which they are being linked."""

from enum import IntEnum
from functools import reduce

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from electorate.jobs.inputs.cells import Mask
from electorate.kernels.arrays import Integers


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


def components(count: int, one: Integers, other: Integers) -> Integers:
    graph = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


def refined(key: Integers, codes: Integers) -> Integers:
    """Numbers each combination of a key and a code."""
    return np.asarray(pd.factorize(key * (codes.max() + 1) + codes)[0])


def looked_up(flags: Mask, index: Integers) -> Mask:
    """False where the index is −1."""
    return np.asarray(np.append(flags, False)[index])


class Groups:
    """The rows of `side_by_side`, with their `unit` so far.

    Attributes:
        group: A number from 0 up that linked rows share, or −1.
        method: How each row was linked.
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows, self.later = rows, rows["later"].to_numpy()
        self.group = np.full(len(rows), -1)
        self.method = np.full(len(rows), Method.UNLINKED)

    @property
    def free(self) -> Mask:
        return self.group < 0

    @property
    def leading(self) -> Mask:
        """All but the earlier rows that only a minor election had, which may be others renamed."""
        return np.asarray(self.later | ~self.rows["minor"].to_numpy())

    def key(self, *parts: str) -> Integers:
        """Numbers each combination of parts within a county."""
        return reduce(refined, (self.rows[part].to_numpy() for part in ("county", *parts)))

    def has(self, part: str) -> Mask:
        return self.rows[part].to_numpy() > 0

    def link(self, key: Integers, chosen: Mask, method: Method) -> None:
        """Make a new group of the chosen rows that share each key."""
        self.group[chosen] = self.group.max() + 1 + key[chosen]
        self.method[chosen] = method
        self._renumber()

    def undo(self, chosen: Mask) -> None:
        self.group[chosen], self.method[chosen] = -1, Method.UNLINKED
        self._renumber()

    def _renumber(self) -> None:
        self.group[~self.free] = pd.factorize(self.group[~self.free])[0]

    def greatest(self, values: Integers | Mask) -> Integers:
        """Of each group's rows' values, none of which is negative."""
        greatest = np.zeros(self.group.max() + 1, np.intp)
        np.maximum.at(greatest, self.group[~self.free], values[~self.free].astype(np.intp))
        return greatest

    def homes(self, place: Integers) -> Integers:
        """Each group's place, or −1 if it lies in several."""
        highest, lowest = self.greatest(place + 1) - 1, place.max() - self.greatest(place.max() - place)
        return np.where(highest == lowest, highest, -1)

    def edges(self) -> pd.DataFrame:
        """Each linked `row` by its label, the first row of its group as `to`, and the `method`."""
        rows, group = self.rows.index.to_numpy()[~self.free], self.group[~self.free]
        first = rows[np.unique(group, return_index=True)[1]]
        return pd.DataFrame({"row": rows, "to": first[group], "method": self.method[~self.free]})
