"""The lines of the returns, each of which ends up either used or set aside with a reason."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from electorate.jobs.inputs.cells import Mask, Positions, matching
from electorate.jobs.inputs.columns import FILE, ROW

_SHOWN = (FILE, ROW, "state", "county", "precinct", "district", "candidate", "party", "mode", "votes")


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


class Ledger:
    """`lines` has source_file, source_row, `votes` (NaN where unknown) and any text, as Categoricals."""

    def __init__(self, lines: pd.DataFrame) -> None:
        self.lines = lines
        self.votes_in = float(lines["votes"].sum())
        self._reasons = [""]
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
        known = [pa.array(self.lines[column].cat.categories, pa.string())] if column in self.lines else []
        return pa.chunked_array([*known, pa.array([""])]).combine_chunks()

    def values(self, column: str, rows: Positions) -> NDArray[Any]:
        return np.asarray(np.array(self.texts(column).to_pylist(), object)[self.codes(column)[rows]])

    def matching(self, column: str, pattern: str) -> Mask:
        """The lines whose text in a column holds a regular expression."""
        chosen = matching(self.texts(column), pattern)
        return chosen.take(self.codes(column)) if chosen.any() else np.zeros(len(self.lines), bool)

    def mapped(self, column: str, function: Callable[[str], Any]) -> NDArray[Any]:
        """A function of each line's text, called once for each distinct text."""
        return np.array([function(text) for text in self.texts(column).to_pylist()]).take(self.codes(column))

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

    def excluded(self) -> pd.DataFrame:
        rows = np.flatnonzero(self._reason)
        reasons = pd.Categorical.from_codes(self._reason[rows] - 1, pd.Index(self._reasons[1:], dtype="str"))
        return self.lines.filter(_SHOWN).take(rows).reset_index(drop=True).assign(reason=reasons)
