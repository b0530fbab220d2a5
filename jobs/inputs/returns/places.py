"""Precincts' ids: a county and a name, in any letter case."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from electorate.jobs.inputs.cells import Positions, in_order, run_starts
from electorate.jobs.inputs.returns.ledger import Ledger, combinations


def folded(texts: pa.Array) -> pa.Array:
    """What the spellings of one place have in common."""
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.utf8_upper(pc.utf8_normalize(texts, "NFKD"))
    texts = pc.ascii_upper(pc.ascii_trim(texts, '".'))
    spaced = pc.any(pc.match_substring(texts, "  ")).as_py()
    return pc.replace_substring_regex(texts, " +", " ") if spaced else texts


def join_key(ids: "pd.Series[str]") -> "pd.Series[str]":
    """An id as it is compared with another file's, where "Kent County:1" is "KENT:1"."""
    keys = pc.replace_substring_regex(folded(pa.array(ids, pa.string())), r'"|( COUNTY| PARISH|\.)(:)', r"\2")
    return pd.Series(pd.array(keys, dtype="str"), ids.index)


def _sorting(keys: pa.Array) -> Positions:
    """The order of a ledger's texts, whose last is the empty one."""
    return np.roll(np.arange(len(keys)), 1) if in_order(keys[:-1]) else np.asarray(pc.sort_indices(keys))


@dataclass
class _Part:
    """One column of the id: each line's rank among the distinct names, and a spelling for each rank."""

    ranks: Positions
    spellings: pa.Array

    @classmethod
    def of(cls, ledger: Ledger, column: str) -> "_Part":
        texts = pc.ascii_trim(ledger.texts(column), '"')
        codes, keys = ledger.codes(column), folded(texts)
        order = _sorting(keys)
        starts = run_starts(keys.take(order))
        if not starts.all():  # A place goes by its commonest spelling.
            spellings = pa.table(
                {
                    "key": keys,
                    "uses": np.roll(np.bincount(codes + 1, minlength=len(texts)), -1),
                    "text": texts,
                }
            )
            by = [("key", "ascending"), ("uses", "descending"), ("text", "descending")]
            order = np.asarray(pc.sort_indices(spellings, by))
        ranks = np.empty(len(texts), np.int32)
        ranks[order] = np.cumsum(starts) - 1
        return cls(ranks.take(codes), texts.take(order[starts]))


class Places:
    """The distinct precincts, in the order of their ids. `of_line` gives each line's."""

    def __init__(self, ledger: Ledger) -> None:
        self._parts = {
            name: _Part.of(ledger, name)
            for name in ("state", "county", "town", "precinct")
            if name in ledger.lines
        }
        state = self._parts.get("state")
        self.several_states = state is not None and len(np.flatnonzero(np.bincount(state.ranks)[1:])) > 1
        if not self.several_states:
            self._parts.pop("state", None)
        # A town matters where it is not just the county again, as in New England and Wisconsin.
        if {"county", "town"} <= self._parts.keys():
            county, town = self._parts["county"].ranks, self._parts["town"].ranks
            if len(combinations(county, town)[1]) == np.count_nonzero(np.bincount(county)):
                del self._parts["town"]
        self.of_line, self._first = combinations(*(part.ranks for part in self._parts.values()))

    def __len__(self) -> int:
        return len(self._first)

    @cached_property
    def ids(self) -> "pd.Series[str]":
        """Such as "Kent:01-28", with the state first if there are several."""
        return self.joined(*self._parts)

    def ids_of(self, lines: Positions) -> "pd.Series[str]":
        return self._joined(self._parts, self._first[self.of_line[lines]])

    def joined(self, *columns: str) -> "pd.Series[str]":
        """Each precinct's id, made of only these of its parts."""
        return self._joined(columns, self._first)

    def _joined(self, columns: Collection[str], lines: Positions) -> "pd.Series[str]":
        *outer, last = (part for name, part in self._parts.items() if name in columns)
        # Leaving out an empty part is only safe while the last is filled.
        starts = [
            pc.replace_substring_regex(part.spellings, "(?s).$", r"\0:").take(part.ranks[lines])
            for part in outer
        ]
        ids = pc.binary_join_element_wise(*starts, last.spellings.take(last.ranks[lines]), "")
        return pd.Series(pd.array(ids, dtype="str"))
