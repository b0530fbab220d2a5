"""The lines of the returns, each of which ends up either used or set aside with a reason."""

from collections.abc import Callable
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
    key, size = np.zeros(len(codes[0]), np.int64), 1
    for part in codes:
        least, most = (int(part.min()), int(part.max())) if len(part) else (0, 0)
        if (span := most - least + 1) > 1:
            if size * span >= 2**62:
                key, size = _numbered(key, size)
            key *= span
            key += part
            key -= least
            size *= span
    numbers, count = _numbered(key, size)
    first = np.empty(count, np.int64)
    first[numbers[::-1]] = np.arange(len(key) - 1, -1, -1)
    return numbers, first


def _numbered(key: NDArray[np.int64], size: int) -> tuple[NDArray[np.int64], int]:
    """The rank of each key below `size` among the distinct keys, and how many of those there are."""
    if size <= 2 * len(key):
        present = np.zeros(size, bool)
        present[key] = True
        return (np.cumsum(present) - 1).take(key), int(np.count_nonzero(present))
    # Like rows mostly stand together, so only the first of each run is looked up.
    starts = np.flatnonzero(np.append(True, key[1:] != key[:-1])[: len(key)])
    heads = key[starts]
    sample = heads[:4096]
    if 2 * len(np.unique(sample)) < len(sample):
        ranks, distinct = pd.factorize(heads, sort=True, size_hint=1024)
        count = len(distinct)
    else:  # Hashing is slower than sorting where few keys recur, and files are mostly in order already.
        order = heads.argsort(kind="stable")
        new = np.diff(heads[order], prepend=-1) > 0
        ranks, count = np.empty_like(order), int(np.count_nonzero(new))
        ranks[order] = np.cumsum(new) - 1
    return np.repeat(ranks, np.diff(starts, append=len(key))), count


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
        return np.asarray(
            np.array([function(text) for text in self.texts(column).to_pylist()])[self.codes(column)]
        )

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
