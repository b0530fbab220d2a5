"""Rows that only add up other rows: proved by arithmetic first, and by their names second."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from electorate.jobs.core.wording import quoted
from electorate.jobs.inputs.cells import Mask, Positions, matching
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.problems import reject
from electorate.jobs.inputs.returns.vocabulary import TOTAL_PLACE, TOTAL_WORD

Votes = NDArray[np.float64]

_SLACK = 1e-3
# How many such coincidences a table may be expected to have, for a sum to prove a total or to raise a doubt.
_PROOF, _DOUBT, _PROOF_WITH_NAME = 2e-4, 2e-3, 0.2
_NUMBERING = "0123456789 -_#./"


def find_totals(table: pd.DataFrame, is_total: Mapping[str, bool]) -> Mask:
    """Which rows of a table of precinct, left_votes and right_votes are totals. It is in the files' order.

    Raises:
        InputError: A row may be a total or a precinct, and `is_total` does not say which.
    """
    totals, doubts = search_totals(table, is_total)
    for cause, rows in doubts.items():
        name = table["precinct"][rows].iloc[0]
        reject(table.loc[rows, [FILE, ROW]], " ".join(doubt_about(name, cause)))
    return totals


def search_totals(table: pd.DataFrame, is_total: Mapping[str, bool]) -> tuple[Mask, dict[str, Mask]]:
    """The rows that are totals and, by cause, those that may be."""
    voted = np.flatnonzero(table["left_votes"] + table["right_votes"] > 0)

    def spread(found: Mask) -> Mask:
        rows = np.zeros(len(table), bool)
        rows[voted[found]] = True
        return rows

    if not len(voted):
        return np.zeros(len(table), bool), {}
    totals, doubts = _Search(table if len(voted) == len(table) else table.take(voted), is_total).totals()
    return spread(totals), {cause: spread(rows) for cause, rows in doubts.items() if rows.any()}


def doubt_about(name: str, cause: str) -> tuple[str, str]:
    """The problem of a row that may be a total, and its remedy."""
    return (
        f"{quoted(name)} may be a total, which would count votes twice: {cause}.",
        f"Set is_total = {{ {json.dumps(name, ensure_ascii=False)} = true }} (--is-total) to leave it out, "
        'or false to keep it. The id "*" stands for every row in doubt.',
    )


def plain_stems(ids: pa.Array) -> pa.Array:
    """What "Kent:Ashby Ward 2", "Kent:Ashby Total" and "Kent:Ashby" have in common."""
    words = r"\b((grand |sub-?)?totals?( for| of)?|ward|precinct|pct|district|ed)\b|[^\pL\pN]+"
    return pc.replace_substring_regex(pc.utf8_lower(pc.ascii_rtrim(ids, _NUMBERING)), words, "")


@dataclass
class _Sums:
    """`rows` that equal a sum of `parts` others, for both candidates, and the `chance` of such a match."""

    rows: Positions
    parts: Positions
    chance: Votes


class _Search:
    def __init__(self, table: pd.DataFrame, is_total: Mapping[str, bool]) -> None:
        self._table, self._default = table, is_total.get("*")
        self._left, self._right = (table[side].to_numpy(float) for side in ("left_votes", "right_votes"))
        self._size = self._left + self._right
        self._sizes = np.sort(self._size)
        self._ids = ids = pa.table({"id": table["precinct"]})["id"].combine_chunks()
        self._found, self._real = (
            table["precinct"].isin([name for name in is_total if is_total[name] == kind]).to_numpy(copy=True)
            for kind in (True, False)
        )
        # "Total Wine Plaza" has the word, but only "Ashby Total" is named as a total.
        self._worded = matching(ids, TOTAL_WORD) & ~self._real
        self._named = self._worded.copy()
        self._named[self._worded] = matching(ids.filter(self._worded), TOTAL_PLACE)

        # "Kent:Ashby Ward 2", "Kent:Ashby Total" and "Kent:Ashby" share a stem, and the last heads it.
        stems = pc.ascii_rtrim(ids, _NUMBERING)
        unnumbered = np.asarray(pc.equal(pc.binary_length(stems), pc.binary_length(ids)))
        coded = pc.dictionary_encode(stems)
        self._prefix, prefixes = np.asarray(coded.indices), pc.utf8_lower(coded.dictionary)
        self._stem = _codes(plain_stems(prefixes))[self._prefix]
        self._heads = unnumbered & ~matching(prefixes, r"\b(ward|precinct|pct|district|ed)\b")[self._prefix]
        counties = pc.replace_substring_regex(prefixes, "(^|:)[^:]*$", "")
        self._county = _codes(pa.concat_arrays([pa.array([""], ids.type), counties]))[1:][self._prefix]
        self._district = _column_codes(table, "district")
        self._race = _joint(*(_column_codes(table, f"{side}_position") for side in ("left", "right")))
        self._areas = _distinct(
            np.zeros(len(table), int),
            self._district,
            self._race,
            self._county,
            _joint(self._district, self._county),
            _joint(self._race, self._county),
            *(_column_codes(table, name) for name in (FILE, "group")),
        )
        self._groups = _distinct(*self._areas, self._stem, _joint(self._district, self._stem))

    def totals(self) -> tuple[Mask, dict[str, Mask]]:
        """Once the totals of one level are gone, those of the next equal the sums of what is left."""
        while True:
            proved, doubtful = self._weigh()
            if not proved.any():
                break
            self._found |= proved
        causes = {
            "its votes equal the sum of other rows', though perhaps by chance": doubtful,
            "it is named like one, but its votes are no sum of other rows'": self._misnamed(),
            "its votes are nearly the sum of the other rows' in its area": self._nearly_summing(),
            "it is named after other rows, and has as many votes as they have together": self._outweighing(),
            "the rows that are named like it are totals": self._akin_to_totals(),
            "it has over ten times the votes of any other row": self._outsize(),
        }
        causes = {cause: rows & ~self._found & ~self._real for cause, rows in causes.items()}
        if self._default:
            self._found |= np.logical_or.reduce(list(causes.values()))
        return self._found, causes if self._default is None else {}

    def _weigh(self) -> tuple[Mask, Mask]:
        """The rows that a sum proves to be totals, and those that it only puts in doubt."""
        proved, doubtful = np.zeros((2, len(self._size)), bool)
        live, others = ~self._found, np.count_nonzero(self._found)
        needed = np.where(self._named, _PROOF_WITH_NAME, 10 * _DOUBT)
        # A row with the word in its name may be another total, or one of the parts.
        for fewest, parts in ((1, live & ~self._worded), (2, live)):
            if fewest == 2 and not (live & self._worded).any():
                break
            for sums in self._sums(live, parts):
                rows, several = sums.rows, sums.parts >= 2
                worded = self._worded[rows] & (sums.parts >= fewest) & (sums.chance < needed[rows])
                # Neighbours that are numbered alike are precincts alike, and two may well add up to a third.
                numbered = (sums.parts == 2) & self._numbered_like_neighbours(rows) & (others == 0)
                chance = np.where(several, sums.chance * np.where(numbered, 100, 1) / (1 + others), np.inf)
                proved[rows[worded | (chance < _PROOF)]] = True
                doubtful[rows[chance < _DOUBT]] = True
        for group in (self._stem, _joint(self._district, self._stem)) if self._heads.any() else ():
            sums = self._rest_of(group, live & ~self._worded)
            headed = self._heads[sums.rows] & (sums.chance < _PROOF_WITH_NAME)
            alone = np.bincount(group, self._heads & live & ~self._worded)[group[sums.rows]] == 1
            proved[sums.rows[headed & alone & (sums.parts >= (1 if others else 2))]] = True
        return proved & ~self._real, doubtful

    def _sums(self, live: Mask, parts: Mask) -> Iterator[_Sums]:
        rows = np.flatnonzero(live)
        yield self._runs(rows, parts)
        yield self._runs(rows[::-1], parts)
        # Only so large a row can equal one of many sums other than by chance.
        large = self._size > self._sizes[max(len(self._sizes) - 5000, 0)] / 2
        suspects = np.flatnonzero(live & (self._worded | large))
        for group in self._groups:
            yield self._rest_of(group, parts)
            yield self._elsewhere(group, parts, suspects)
        yield self._together(live & self._worded, parts)

    def _chance(self, rows: Positions, steps: Positions | int = 1) -> Votes:
        """Some row as large lands on a given sum about once per step of that sum, for each candidate."""
        as_large = len(self._sizes) - np.searchsorted(self._sizes, self._size[rows])
        as_large = np.where(self._worded[rows], as_large.clip(max=np.count_nonzero(self._worded)), as_large)
        left, right = ((side[rows] / steps).clip(min=1) for side in (self._left, self._right))
        return np.asarray(as_large / (left * right))

    def _runs(self, rows: Positions, parts: Mask) -> _Sums:
        """Those of `rows` that equal the sum of the parts just before them."""
        counted = parts[rows]
        left, size = self._left[rows], self._size[rows]
        left_before, before, place = (
            np.cumsum(each * counted) - each * counted for each in (left, size, np.ones(len(rows), int))
        )
        at = np.flatnonzero(self._worded[rows] | (size + _SLACK > before - np.roll(before, 2)))
        start = np.searchsorted(before, before[at] - size[at] - _SLACK)
        equal = np.abs(before[at] - before[start] - size[at]) < _SLACK
        equal &= np.abs(left_before[at] - left_before[start] - left[at]) < _SLACK
        found, length = rows[at[equal]], (place[at] - place[start])[equal]
        return _Sums(found, length, self._chance(found, length.clip(min=1)))

    def _added(self, group: Positions, parts: Mask) -> tuple[Votes, Votes, Positions]:
        left, right = (
            np.bincount(group, side * parts).astype(float, copy=False) for side in (self._left, self._right)
        )
        return left, right, np.bincount(group, parts).astype(int)

    def _rest_of(self, group: Positions, parts: Mask) -> _Sums:
        """The parts that equal the sum of the rest of their group."""
        rows = np.flatnonzero(np.abs(np.bincount(group, self._size * parts)[group] - 2 * self._size) < _SLACK)
        if not len(rows := rows[parts[rows]]):
            return _Sums(rows, rows, np.zeros(0))
        left, _, count = self._added(group, parts)
        rows = rows[np.abs(left[group[rows]] - 2 * self._left[rows]) < _SLACK]
        others = count[group[rows]] - 1
        # A precinct is seldom as large as three others together, and hardly ever as large as ten.
        return _Sums(rows, others, self._chance(rows) / (others - 1).clip(min=1) ** 2)

    def _elsewhere(self, group: Positions, parts: Mask, rows: Positions) -> _Sums:
        """Those of `rows` that equal the sum of a group that they are no part of."""
        left, right, count = self._added(group, parts)
        # An irrational weight tells the pairs of counts apart.
        keys, wanted = left + np.pi * right, self._left[rows] + np.pi * self._right[rows]
        order = np.flatnonzero(count > 1)
        order = order[keys[order].argsort()]
        above = len(order) - np.searchsorted(keys[order], wanted - _SLACK)
        rows, match, above = rows[above > 0], order[len(order) - above[above > 0]], above[above > 0]
        equal = np.abs(left[match] - self._left[rows]) + np.abs(right[match] - self._right[rows]) < _SLACK
        equal &= ~parts[rows] | (group[rows] != match)
        found = _Sums(rows[equal], count[match[equal]], self._chance(rows[equal]) * above[equal])
        # A town of one precinct has a total too.
        lone = np.flatnonzero(self._worded & ~parts & ~self._found)
        lone = lone[np.abs(keys[group[lone]] - self._left[lone] - np.pi * self._right[lone]) < _SLACK]
        return _Sums(
            np.append(found.rows, lone),
            np.append(found.parts, count[group[lone]]),
            np.append(found.chance, np.zeros(len(lone))),
        )

    def _together(self, worded: Mask, parts: Mask) -> _Sums:
        """Rows named as totals that between them add up their district, whichever parts each one covers."""
        rows = np.flatnonzero(worded & ~parts)
        if len(rows):
            equal = np.zeros(len(rows), bool)
            for group in self._areas:
                stated, added = (np.array(self._added(group, kind)[:2]) for kind in (worded, parts))
                equal |= (np.abs(stated - added) < _SLACK).all(axis=0)[group[rows]]
            rows = rows[equal]
        return _Sums(rows, np.ones(len(rows), int), np.zeros(len(rows)))

    def _numbered_like_neighbours(self, rows: Positions) -> Mask:
        before, after = (self._prefix.take(rows + step, mode="clip") for step in (-1, 1))
        alike = ((before == self._prefix[rows]) & (rows > 0)) | (
            (after == self._prefix[rows]) & (rows + 1 < len(self._prefix))
        )
        return np.asarray(alike)

    def _misnamed(self) -> Mask:
        """Unproved rows with the word in their name, unless they pass for precincts."""
        worded, plain = self._worded & ~self._found, ~self._worded & ~self._found
        if not worded.any() or not plain.any():
            return np.zeros_like(worded)
        # A county that gives only its total counts nothing twice.
        alone = (np.bincount(self._county, ~self._found)[self._county] == 1) & (self._county > 0)
        alone &= ~matching(self._ids, rf"^[^:]*({TOTAL_WORD}|\bstate(wide)?\b)[^:]*:")
        akin = np.bincount(self._stem, plain)[self._stem] > 0
        bare = matching(self._ids, r"(?:^|:)\W*((grand|county|district|state)\W*\d*\W*)?\w*\W*$")
        large, largest = np.quantile(self._size[plain], [0.9, 1])
        suspect = np.where(self._named, akin | bare | (self._size > large), akin & (self._size > large))
        return np.asarray(worded & ~alone & (suspect | (self._size > 2 * largest)))

    def _nearly_summing(self) -> Mask:
        """A stated total may include a few votes that no precinct lists, or a precinct may be missing."""
        live, near = ~self._found, np.zeros(len(self._size), bool)
        for group in self._areas:
            share = self._size / np.bincount(group, self._size * live).clip(min=_SLACK)[group]
            if len(rows := np.flatnonzero(live & (np.abs(share - 0.5) < 0.03) & (self._size >= 200))):
                left, right, count = (sums[group[rows]] for sums in self._added(group, live))
                gap = np.maximum(
                    np.abs(2 * self._left[rows] / left.clip(min=1) - 1),
                    np.abs(2 * self._right[rows] / right.clip(min=1) - 1),
                )
                # The more rows there are, the less likely that one precinct is as large as them all.
                near[rows[(count > 5) & (gap < np.minimum(0.001 * count, 0.03))]] = True
        return near

    def _outweighing(self) -> Mask:
        """A town's total is no exact sum if one of its precincts is suppressed or missing."""
        town = _joint(self._district, self._stem)
        *sums, count = (added[town] for added in self._added(town, ~self._found & ~self._heads))
        covering = (self._left >= sums[0]) & (self._right >= sums[1])
        return np.asarray(self._heads & covering & (count >= (1 if (self._found & self._heads).any() else 3)))

    def _akin_to_totals(self) -> Mask:
        """Such as "CD 3", where "CD 1" and "CD 2" are proved."""
        found, live = (np.bincount(self._prefix, kind)[self._prefix] for kind in (self._found, ~self._found))
        return np.asarray(~self._heads & (found >= 2) & (found >= live))

    def _outsize(self) -> Mask:
        """A slip of the keys, or the total of places that the table lacks."""
        size = self._size * ~self._found
        if np.count_nonzero(size) < 20:
            return np.zeros(len(size), bool)
        return np.asarray(size > 10 * np.partition(size, -2)[-2])


def _codes(texts: pa.Array) -> Positions:
    return np.asarray(pc.dictionary_encode(texts).indices)


def _column_codes(table: pd.DataFrame, name: str) -> Positions:
    return pd.factorize(table[name])[0] + 1 if name in table else np.zeros(len(table), int)


def _joint(one: Positions, other: Positions) -> Positions:
    return pd.factorize(one.astype(np.int64) * (int(other.max()) + 1) + other)[0] + 1


def _distinct(*groupings: Positions) -> list[Positions]:
    """Without those that only repeat another, as pairs of candidates mostly repeat the districts."""
    kept: list[Positions] = []
    for group in groupings:
        if not any(np.array_equal(group - group[0], other - other[0]) for other in kept):
            kept.append(group)
    return kept
