"""The places of returns: their ids, in any letter case, and what their names suggest."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from electorate.jobs.inputs.cells import Mask, Positions, as_mask, in_order, matching, run_starts
from electorate.jobs.inputs.returns.ledger import Ledger, combinations, ranks, sums
from electorate.jobs.inputs.returns.totals import plain_stems
from electorate.jobs.inputs.returns.vocabulary import (
    AREA_WIDE,
    BARE_TOTAL,
    NO_MODE,
    POOLED,
    POOLED_MODE,
    TOTAL,
    TOTAL_PLACE,
)

_PARTS = ("state", "county", "town", "ward", "precinct")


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


def _own_texts(ledger: Ledger, column: str) -> pa.Array:
    """Without the ".0" that a program gave to whole numbers, unless other ids have decimals too."""
    texts = pc.ascii_trim(ledger.texts(column), '"')
    if pc.any(pc.ends_with(texts, ".0")).as_py() and not matching(texts, r"^\d+\.\d*[1-9]\d*$").any():
        return pc.replace_substring_regex(texts, r"^(\d+)\.0$", r"\1")
    return texts


def _ranked(keys: pa.Array) -> Positions:
    """Each of a ledger's texts' rank among the distinct ones. The last, which is empty, has rank 0."""
    order = np.roll(np.arange(len(keys)), 1) if in_order(keys[:-1]) else np.asarray(pc.sort_indices(keys))
    found = np.empty(len(keys), np.int32)
    found[order] = np.cumsum(run_starts(keys.take(order))) - 1
    return found


class Places:
    """The distinct places, in the order of their ids.

    Attributes:
        of_line: Each line's place.
        county, town: A number for each place's county, and for its town within that county.
    """

    def __init__(self, ledger: Ledger, whole_ids: bool) -> None:
        texts = {name: _own_texts(ledger, name) for name in _PARTS}
        spelling, first = combinations(*map(ledger.codes, _PARTS))
        codes = {name: ledger.codes(name)[first] for name in _PARTS}
        rank = {name: _ranked(folded(texts[name]))[codes[name]] for name in _PARTS}
        self.several_states = len(set(rank["state"].tolist()) - {0}) > 1
        if not self.several_states:
            rank["state"] = np.zeros_like(rank["state"])

        def count(*names: str) -> int:
            return len(combinations(rank["state"], *(rank[name] for name in names))[1])

        self._id = [] if whole_ids else ["county"]
        # A town matters where it is not just the county again, and a ward where precincts' names recur.
        if not whole_ids and (count("county", "town") > count("county") or not rank["county"].any()):
            self._id.append("town")
        if not whole_ids and count(*self._id, "ward", "precinct") > count(*self._id, "precinct"):
            self._id.append("ward")
        self._id.append("precinct")
        place, one = combinations(rank["state"], *(rank[name] for name in self._id))
        self.of_line = place[spelling]
        self.county = combinations(rank["state"][one], rank["county"][one])[0]
        self.town = combinations(self.county, rank["town"][one] * ("town" in self._id))[0]

        # Each place, town and county goes by the commonest of its own spellings.
        uses = np.bincount(spelling).astype(float)
        groups = {"county": self.county, "town": self.town}
        self._texts: dict[str, pa.Array] = {}
        for name in _PARTS:
            group = groups.get(name, np.arange(len(one)))
            chosen = _commonest(group[place], texts[name], codes[name], uses)
            self._texts[name] = texts[name].take(chosen[group] % len(texts[name]))

    def __len__(self) -> int:
        return len(self.county)

    @cached_property
    def ids(self) -> "pd.Series[str]":
        """Such as "Kent:01-28". Each is unique within its state."""
        return self.joined(*self._id)

    @cached_property
    def full_ids(self) -> "pd.Series[str]":
        """With the state first, if there are several."""
        return self.joined("state", *self._id) if self.several_states and len(self._id) > 1 else self.ids

    def text(self, part: str) -> pa.Array:
        """Each place's county, town or precinct. A town that only repeats its county is empty."""
        return self._texts[part] if part != "town" or part in self._id else pa.repeat("", len(self))

    def joined(self, *parts: str) -> "pd.Series[str]":
        """Each place's id, made of only these of its parts."""
        *outer, last = (self._texts[name] for name in parts if name in ("state", *self._id))
        # Leaving out an empty part is only safe while the last is filled.
        starts = [pc.replace_substring_regex(part, "(?s).$", r"\0:") for part in outer]
        return pd.Series(pd.array(pc.binary_join_element_wise(*starts, last, ""), dtype="str"))


def _commonest(group: Positions, texts: pa.Array, codes: Positions, uses: NDArray[np.float64]) -> Positions:
    """The code of each group's most used text."""
    pair, first = combinations(group, codes)
    if len(first) > int(group.max()) + 1:
        pair, first = combinations(group, -_ranked(texts)[codes])
        first = first[ranks(sums(pair, uses), group[first]) == 0]
    return codes[first].astype(np.intp)


def _pooled_by_mode(places: Places, ledger: Ledger) -> Mask:
    """The places that have only absentee or like votes, of modes that their county's precincts all lack."""
    modes = ledger.texts("mode")
    apart, unlabelled = matching(modes, POOLED_MODE), matching(modes, f"{NO_MODE}|{TOTAL}")
    if not apart.any():
        return np.zeros(len(places), bool)
    voted = ledger.live & (ledger.votes > 0)
    held = np.zeros((len(places), len(modes)), bool)
    held[places.of_line[voted], ledger.codes("mode")[voted]] = True
    polling = held[:, ~apart].any(axis=1)
    in_county = np.zeros((int(places.county.max()) + 1, len(modes)), bool)
    np.logical_or.at(in_county, places.county[polling], held[polling])
    usual = in_county[places.county]
    # Counts that name no mode may include these votes.
    by_mode = usual.any(axis=1) & ~usual[:, unlabelled].any(axis=1)
    return np.asarray(by_mode & held.any(axis=1) & ~(held & usual).any(axis=1))


class PlaceNames:
    """What each place's name suggests.

    Attributes:
        total: It is named as a total, or `is_total` says that it is one.
        bare: It names no place of its own, or just its county.
        above: It is the total of a district or a state, whichever county it is filed under.
        wide: It is "Countywide" or has no name, which may mean a total or a pool.
        pooled: It holds the absentee or like votes of many precincts.
        by_mode: Its vote modes show that it is such a pool, whatever its name.
    """

    def __init__(self, places: Places, is_total: Mapping[str, bool], ledger: Ledger) -> None:
        names, counties = pc.ascii_rtrim(places.text("precinct"), ":"), places.text("county")
        self.vouched, self.real = (
            places.full_ids.isin([name for name in is_total if is_total[name] == kind]).to_numpy()
            if is_total
            else np.zeros(len(places), bool)
            for kind in (True, False)
        )
        distinct = counties.dictionary_encode()
        of_totals = matching(distinct.dictionary, f"{TOTAL}|^statewide$")[np.asarray(distinct.indices)]
        worded = matching(names, TOTAL_PLACE) | of_totals
        self.by_mode = by_mode = _pooled_by_mode(places, ledger) & ~of_totals
        self.total = (worded & ~self.real & ~by_mode) | self.vouched
        self.wide = matching(names, AREA_WIDE) & ~self.total & ~by_mode
        self.pooled = (matching(names, POOLED) | by_mode) & ~self.total
        self.bare, self.above = of_totals.copy(), of_totals.copy()
        if len(named := np.flatnonzero(worded)):
            names, counties = names.take(named), counties.take(named)
            stems = (
                plain_stems(pc.replace_substring_regex(texts, "(?i) (county|parish)", ""))
                for texts in (names, counties)
            )
            self.bare[named] |= matching(names, BARE_TOTAL) | as_mask(pc.equal(*stems))
            self.above[named] |= matching(names, r"\b(state(wide)?|district|cd)\b")

    @property
    def precinct(self) -> Mask:
        return np.asarray(~(self.total | self.wide | self.pooled))
