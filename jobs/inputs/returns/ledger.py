"""The lines of the returns, each of which ends up either used or set aside with a reason."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from electorate.jobs.inputs.cells import TRUE_TEXT, Mask, Positions, matching
from electorate.jobs.inputs.columns import FILE, ROW, ROWS
from electorate.jobs.inputs.frames import stacked

_SHOWN = (
    FILE,
    ROW,
    "state",
    "county",
    "precinct",
    "year",
    "office",
    "district",
    "candidate",
    "party",
    "mode",
    "votes",
)

# These go for a whole race, candidate or mode, so the precinct adds nothing.
_ROUTINE = (
    "not an office",
    "not a candidate",
    "no Democrat or Republican",
    "not one of the two leading candidates",
    "a special election",
    "not the general election",
    "already counted in a total",
)
_WHOSE = (FILE, "state", "year", "office", "district", "candidate")


def combinations(*codes: Positions) -> tuple[Positions, Positions]:
    """Number the distinct combinations of codes in sorted order, and find each one's first row."""
    rows = len(codes[0])
    varying = [part for part in codes if rows and part.min() < part.max()]
    changes = np.zeros(rows, bool)
    changes[:1] = True
    for part in varying:
        changes[1:] |= part[1:] != part[:-1]
    if 2 * np.count_nonzero(changes) > rows:
        return _numbered(_keys(varying, rows))
    # Like rows mostly stand together, and then only the first of each run need be numbered.
    starts = np.flatnonzero(changes)
    numbers, first = _numbered(_keys([part[starts] for part in varying], len(starts)))
    return np.repeat(numbers, np.diff(starts, append=rows)), starts[first]


def _keys(codes: Sequence[Positions], rows: int) -> NDArray[np.int64]:
    """One number for each row, which sorts as its codes do."""
    keys, size = np.zeros(rows, np.int64), 1
    for part in codes:
        least = int(part.min())
        span = int(part.max()) - least + 1
        if size * span >= 2**62:
            keys, first = _numbered(keys)
            size = len(first)
        keys *= span
        keys += part
        keys -= least
        size *= span
    return keys


def _numbered(keys: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each key's rank and each rank's first row, as np.unique gives them, but mostly without sorting."""
    rows = np.arange(len(keys))
    if (keys[1:] > keys[:-1]).all():
        return rows, rows.copy()
    if (size := int(keys.max()) + 1) > 2 * len(keys):
        sample = keys[:4096]
        if 2 * len(np.unique(sample)) > len(sample):  # Hashing is the slower where few keys recur.
            _, first, ranks = np.unique(keys, return_index=True, return_inverse=True)
            return ranks, first
        keys, distinct = pd.factorize(keys, sort=True, size_hint=1024)
        size = len(distinct)
    first = np.full(size, -1)
    first[keys[::-1]] = rows[::-1]
    present = first >= 0
    return keys if present.all() else (np.cumsum(present) - 1).take(keys), first[present]


def sums(group: Positions, values: NDArray[Any], groups: int = 0) -> NDArray[np.float64]:
    return np.bincount(group, values, groups).astype(float, copy=False)


def greatest(values: NDArray[Any], group: Positions) -> NDArray[Any]:
    """For each of some values that are not negative, the greatest of its group."""
    found = np.zeros(int(group.max(initial=0)) + 1, values.dtype)
    np.maximum.at(found, group, values)
    return found[group]


def ranks(values: NDArray[np.float64], group: Positions) -> Positions:
    """Each value's place in its group: 0 for the greatest, and for the first of equals."""
    order = np.lexsort((-values, group))
    found = np.empty(len(order), np.intp)
    found[order] = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    return found


def categorical(texts: Any, rows: Positions) -> "pd.Categorical[str]":
    """The one of `texts`, which may be any kind of array, at each of `rows`."""
    codes, distinct = pd.factorize(pd.Index(pd.array(texts, dtype="str")), sort=True)
    small = codes.astype(np.min_scalar_type(-len(distinct) - 2))
    return pd.Categorical.from_codes(small.take(rows), pd.Index(distinct), validate=False)


class Ledger:
    """`lines` has source_file, source_row, `votes` (NaN where unknown) and any text, as Categoricals."""

    def __init__(self, lines: pd.DataFrame) -> None:
        self.lines = lines
        self._texts: dict[str, pa.Array] = {}
        self.votes_in = float(lines["votes"].sum())
        self._reasons = [""]
        self._parts: list[pd.DataFrame] = []
        self._reason = np.zeros(len(lines), np.int8)

    @property
    def live(self) -> Mask:
        """The lines that are not set aside."""
        return np.asarray(self._reason == 0)

    @property
    def votes(self) -> NDArray[np.float64]:
        return self.lines["votes"].to_numpy()

    def codes(self, column: str) -> Positions:
        """Each line's place in `texts`. An empty cell is −1, as is all of a column that the files lack."""
        if column not in self.lines:
            return np.full(len(self.lines), -1, np.int8)
        return np.asarray(self.lines[column].array.codes)

    def texts(self, column: str) -> pa.Array:
        """A column's distinct texts, and last the empty one."""
        if column not in self._texts:
            known = [pa.array(self.lines[column].cat.categories, pa.string())] if column in self.lines else []
            self._texts[column] = pa.chunked_array([*known, pa.array([""])]).combine_chunks()
        return self._texts[column]

    def values(self, column: str, rows: Positions) -> NDArray[Any]:
        return np.asarray(np.array(self.texts(column).to_pylist(), object)[self.codes(column)[rows]])

    def matching(self, column: str, pattern: str) -> Mask:
        """The lines whose text in a column holds a regular expression."""
        chosen = matching(self.texts(column), pattern)
        return chosen.take(self.codes(column)) if chosen.any() else np.zeros(len(self.lines), bool)

    def mapped(self, column: str, function: Callable[[str], Any]) -> NDArray[Any]:
        """A function of each line's text, called once for each distinct text."""
        return np.array([function(text) for text in self.texts(column).to_pylist()]).take(self.codes(column))

    def flagged(self, column: str) -> Mask:
        """The lines in which a column is true, however it is written."""
        return self.mapped(column, lambda flag: flag.lower() in TRUE_TEXT)

    def set_aside(self, rows: Mask | Positions, reason: str) -> None:
        """A line keeps the first reason that it is given."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        if len(rows := rows[self._reason[rows] == 0]):
            if reason not in self._reasons:
                self._reasons.append(reason)
            self._reason[rows] = self._reasons.index(reason)

    def divide(self, rows: Positions, shares: NDArray[np.float64]) -> None:
        """Replace the lines by these `rows`, each with a share of its votes."""
        self.lines = self.lines.take(rows).reset_index(drop=True)
        self.lines["votes"] *= shares
        self._reason = self._reason[rows]

    def keep_part(self, rows: Positions, votes: NDArray[np.float64], reason: str) -> None:
        """Leave these lines with `votes`, and set the rest of their counts aside."""
        counts = self.votes.copy()
        self._parts.append(self._shown(rows).assign(votes=counts[rows] - votes, reason=reason))
        counts[rows] = votes
        self.lines["votes"] = counts

    def copy(self) -> "Ledger":
        """A ledger of the same lines, in which more can be set aside."""
        other = copy(self)
        other._reason, other._reasons = self._reason.copy(), [*self._reasons]
        return other

    def given(self, *reasons: str) -> Mask:
        """The lines that were set aside for one of these reasons."""
        return np.isin(self._reasons, reasons)[self._reason]

    def excluded(self) -> pd.DataFrame:
        return stacked([self._with_reasons(np.flatnonzero(self._reason)), *self._parts])

    def excluded_in_brief(self) -> pd.DataFrame:
        """With one row for all the lines that a candidate lost for a routine reason, and their count."""
        routine = self.given(*_ROUTINE)
        parts = [self._with_reasons(np.flatnonzero(~self.live & ~routine)), *self._parts]
        if len(rows := np.flatnonzero(routine)):
            group, first = combinations(self._reason[rows], *(self.codes(name)[rows] for name in _WHOSE))
            counts = self.votes[rows]
            totals = {"votes": sums(group, np.where(counts > 0, counts, 0)), ROWS: np.bincount(group)}
            parts.append(self._with_reasons(rows[first]).filter([*_WHOSE, ROW, "reason"]).assign(**totals))
        return stacked(parts)

    def _with_reasons(self, rows: Positions) -> pd.DataFrame:
        reasons = pd.Categorical.from_codes(self._reason[rows] - 1, pd.Index(self._reasons[1:], dtype="str"))
        return self._shown(rows).assign(reason=reasons)

    def _shown(self, rows: Positions) -> pd.DataFrame:
        return self.lines.filter(_SHOWN).take(rows).reset_index(drop=True)
