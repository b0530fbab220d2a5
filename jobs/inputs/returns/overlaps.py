"""Where a candidate has several lines in a precinct, drop those that would count votes twice."""

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import quoted
from electorate.jobs.inputs.cells import Mask, Positions
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.returns.ballots import LEVELS, Ballots
from electorate.jobs.inputs.returns.doubts import MOST_MISCOUNTED, Doubt, Doubts, saying
from electorate.jobs.inputs.returns.layouts import Layout
from electorate.jobs.inputs.returns.ledger import combinations, greatest, sums
from electorate.jobs.inputs.returns.races import party_names
from electorate.jobs.inputs.returns.vocabulary import NO_MODE, TOTAL

_COUNTED = "already counted in a total"
_COPY = "repeats an earlier row"
_UNSURE = (
    "this count names no mode, and may include the other modes', to which it was added.",
    "If it does, leave those out with `where`.",
)
_SLACK = 1e-6
# Sums hold throughout a county if they hold in this share of it, since clerks slip.
_THROUGHOUT, _HERE_AND_THERE = 0.9, 0.25
# Counts that differ by less than this share may be one count and its correction.
_ALIKE = 0.05
# With fewer votes than this, labelled lines could agree by chance.
_TELLING_VOTES = 50


class Overlaps:
    """The lines of the cells that have several."""

    def __init__(self, ballots: Ballots, stated: Positions, layouts: set[Layout], doubts: Doubts) -> None:
        self._layouts = layouts
        self._ballots, self._ledger, self._doubts = ballots, ballots.ledger, doubts
        crowded = np.flatnonzero((np.bincount(ballots.cell_of_row) > 1)[ballots.cell_of_row])
        self._rows, self._cell = ballots.rows[crowded], ballots.cell_of_row[crowded]
        self._votes, self._kept = self._ledger.votes[self._rows], np.ones(len(crowded), bool)
        self._ballot = ballots.ballot[self._cell]
        names = np.array([name or None for name in party_names(self._ledger)], object)
        self._party = pd.factorize(names)[0].take(self._codes("party"))
        modes = [text.casefold() or None for text in self._ledger.texts("mode").to_pylist()]
        self._mode = pd.factorize(np.array(modes, object))[0].take(self._codes("mode"))
        # A statewide race may be reported by district, and a candidate may have write-in votes too.
        parts = [stated[self._rows], self._codes("writein")]
        if "results" in layouts:  # There, each write-in and each unnamed candidate has a row.
            unnamed = (
                (self._party < 0)
                | (self._codes("candidate") < 0)
                | self._ledger.flagged("writein")[self._rows]
            )
            parts.append(np.arange(1, len(crowded) + 1) * unnamed)
        self._part = combinations(self._cell, *parts)[0]

    def _codes(self, column: str) -> Positions:
        return self._ledger.codes(column)[self._rows]

    def _matching(self, column: str, pattern: str) -> Mask:
        return self._ledger.matching(column, pattern)[self._rows]

    def _drop(self, lines: Mask | Positions, reason: str) -> None:
        self._ledger.set_aside(self._rows[lines], reason)
        self._kept[lines] = False

    def settle(self, repeats: str) -> Positions:
        """Drop copies, then totals over modes, then totals over parties. Gives the lines left unclear."""
        if not len(self._rows):
            return self._rows
        party_line = combinations(self._part, self._party)[0]
        line, first = combinations(party_line, self._mode)
        repeated = len(first) < len(line) and repeats != "sum"
        if repeated:
            self._drop_copies(line, whole_ballots="results" not in self._layouts)
        if self._mode.min() < self._mode.max():
            series = combinations(self._ballots.listed, self._ballots.county)[0][self._ballot]
            self._prefer(self._matching("mode", TOTAL), party_line)
            unlabelled = self._matching("mode", NO_MODE)
            self._prefer_sums(party_line, self._mode, series, unlabelled, partial=True)
        self._prefer(self._matching("party", TOTAL) | self._matching("candidate", TOTAL), self._part)
        if len(combinations(self._part)[1]) < int(party_line.max()) + 1:
            series = combinations(self._ballots.person[self._cell], self._ballots.county[self._ballot])[0]
            self._prefer_sums(self._part, self._party, series, self._party < 0, partial=False)
        return self._unclear(line, "named" in self._layouts) if repeated else self._rows[:0]

    def _drop_copies(self, line: Positions, whole_ballots: bool) -> None:
        """A ballot's rows are copies if every count on it comes again. One count alone may be chance."""
        voted = np.flatnonzero(self._votes > 0)
        same, first = combinations(line[voted], pd.factorize(self._votes[voted])[0])
        again = np.ones(len(voted), bool)
        again[first] = False
        if whole_ballots:
            ballots = self._ballots
            counts = np.bincount(ballots.ballot[ballots.cell_of_row], self._ledger.votes[ballots.rows] > 0)
            copied = np.bincount(self._ballot[voted], np.bincount(same)[same] > 1, len(counts))
            telling = sums(self._ballot, np.nan_to_num(self._votes), len(counts)) >= _TELLING_VOTES
            again &= (copied == counts)[self._ballot[voted]] & (telling[self._ballot] | (self._party >= 0))[
                voted
            ]
        self._drop(voted[again], _COPY)

    def _prefer(self, totals: Mask, group: Positions) -> None:
        """Where a total stands beside its parts, keep the total or, if that is unknown, the parts."""
        total, part = totals & self._kept, ~totals & self._kept
        if not total.any() or not part.any():
            return
        size = int(group.max()) + 1
        stated, added = (sums(group[kind], self._votes[kind], size) for kind in (total, part))
        has_total, has_part = (np.bincount(group[kind], minlength=size) > 0 for kind in (total, part))
        both = has_total & has_part
        # Precincts that share an id have a total each, but a faulty join gives one for every pair of parts.
        stated[both & (np.bincount(group[total], minlength=size) > 1) & (stated > added + 0.5)] = np.nan
        unknown = np.isnan(stated)
        short, over = (
            np.flatnonzero(total & (both & (gap > 0.5))[group]) for gap in (added - stated, stated - added)
        )
        words = "this total is less than the sum of its parts.", "Correct one or the other."
        gaps = (added - stated)[group[short]]
        self._doubts.add(
            Doubt(self._cell[short], self._rows[short], gaps, saying(*words), MOST_MISCOUNTED, "sums")
        )
        self._doubts.warn(
            self._rows[over], "this total was used, since the file lists only some of its parts."
        )
        self._drop(total & (both & unknown)[group], "a total row")
        self._drop(part & (both & ~unknown)[group], _COUNTED)

    def _prefer_sums(
        self, group: Positions, label: Positions, series: Positions, unlabelled: Mask, partial: bool
    ) -> None:
        """Find the label whose count is a copy or the sum of the rest of its `group`, throughout a `series`.

        Args:
            partial: Whether an `unlabelled` total may stand beside only most of its parts.
        """
        counted = np.flatnonzero(self._kept & (self._votes > 0))
        lines = np.bincount(group[counted])[group[counted]]
        if not len(counted := counted[lines > 1]):
            return
        lines, votes, own = lines[lines > 1], self._votes[counted], group[counted]
        rest = np.bincount(own, votes)[own] - votes
        kind, first = combinations(series[counted], label[counted])

        def throughout(holds: Mask, among: Positions) -> Mask:
            telling = (np.bincount(among, votes * holds) >= _TELLING_VOTES) & (np.bincount(among, holds) > 2)
            return np.asarray(telling & (np.bincount(among, holds) >= _THROUGHOUT * np.bincount(among)))

        # In a few small precincts, two labels may have the same count. In all of a county's they are copies.
        equal = np.abs(rest - (lines - 1) * votes) < _SLACK
        copies = np.flatnonzero(throughout(equal, series[counted])[series[counted]] & equal)
        self._drop(
            np.delete(counted[copies], combinations(own[copies])[1]), "the same count under another label"
        )

        summing = np.abs(rest - votes) < _SLACK
        bare = unlabelled[counted[first]]
        totals = throughout(summing, kind) | (bare & (np.bincount(kind, ~summing) == 0))
        if partial:
            most = 2 * np.bincount(kind, rest) > np.bincount(kind, votes)
            covering = bare & ~totals & throughout(votes + _SLACK > rest, kind)
            totals |= covering & most
            unsure = (covering & ~most)[kind]
            lines, gaps = counted[unsure], rest[unsure]
            self._doubts.add(
                Doubt(self._cell[lines], self._rows[lines], gaps, saying(*_UNSURE), MOST_MISCOUNTED, "modes")
            )
        found = np.zeros(len(group), bool)
        found[counted[totals[kind]]] = True
        self._prefer(found, group)

    def _unclear(self, line: Positions, by_column: bool) -> Positions:
        """Counts that agree in precinct, candidate, party and mode are fusion lines, or else ambiguous.

        In returns `by_column`, a precinct's fusion lines all stand in one row.
        """
        kept = np.flatnonzero(self._kept)
        group, votes, person = (
            line[kept],
            np.nan_to_num(self._votes[kept]),
            self._ballots.person[self._cell[kept]],
        )
        copies = np.bincount(group)[group]
        series = combinations(
            self._ballots.county[self._ballot[kept]], person, self._party[kept], self._mode[kept]
        )[0]

        def throughout(holds: Mask) -> Mask:
            return np.asarray((np.bincount(series, ~holds) == 0)[series])

        # Fusion lines come as often in each of several precincts, in one file, and are no copies.
        origin = (self._ledger.lines[ROW].to_numpy()[self._rows] if by_column else self._codes(FILE))[kept]
        regular = throughout((copies == greatest(copies, series)) & (origin == greatest(origin, group)))
        everywhere = np.bincount(self._ballots.runner_in_county)[
            self._ballots.runner_in_county[self._cell[kept]]
        ]
        regular &= np.bincount(series)[series] >= copies * everywhere
        several = (np.bincount(person, (copies > 1) / copies) > 1.5)[person]
        largest = greatest(votes, group)
        copied = throughout(votes == largest) & ~throughout(largest == 0)
        fused = (self._party[kept] < 0) & (copies > 1) & regular & several & ~copied
        self._doubts.warn(
            self._rows[kept[fused][:1]],
            "a candidate has several counts in every precinct, with no party. "
            "They were added as fusion lines.",
        )
        summed = fused & (copies > 2) & throughout(np.isclose(2 * largest, np.bincount(group, votes)[group]))
        totals = np.flatnonzero(summed & (votes == largest))
        self._drop(kept[totals[combinations(group[totals])[1]]], "a total row")
        # A zero beside a count changes nothing, whichever of them is meant.
        repeated = ~fused & (votes > 0) & (np.bincount(group, votes > 0)[group] > 1)
        if repeated.any():
            one_file = origin == greatest(origin, group)
            repeated &= ~self._sharing_an_id(kept[repeated], group[repeated], one_file[repeated])[
                self._ballot[kept]
            ]
        unclear = np.flatnonzero(repeated)
        return self._rows[kept[np.delete(unclear, combinations(group[unclear])[1])]]

    def _sharing_an_id(self, lines: Positions, group: Positions, one_file: Mask) -> Mask:
        """The ballots that are of several precincts with one name, such as that of their polling place.

        Nearly all of such a ballot comes again, on the same party lines, with counts that are neither copies
        nor sums of each other. Unlabelled modes or totals would do so all over a county.
        """
        ballots, ballot, votes = self._ballots, self._ballot[lines], self._votes[lines]
        count, live = len(ballots.place), self._ledger.live[ballots.rows]
        whole = sums(
            ballots.ballot[ballots.cell_of_row], np.nan_to_num(self._ledger.votes[ballots.rows]) * live, count
        )
        largest = greatest(votes, group)
        alike = np.abs(2 * largest - sums(group, votes)[group]) <= _ALIKE * largest
        again, copied, labelled = (
            sums(ballot, votes * kind, count) for kind in (one_file, alike, self._party[lines] >= 0)
        )
        found = (again > _THROUGHOUT * whole) & (copied < _THROUGHOUT * again) & (labelled > 0)
        affected = np.bincount(ballot, minlength=count) > 0
        found &= (np.bincount(ballots.county, affected) <= _HERE_AND_THERE * np.bincount(ballots.county))[
            ballots.county
        ]
        self._doubts.warn(
            self._rows[lines[found[ballot]]],
            "several precincts have this one's id, with counts of their own. They were added up.",
        )
        many = np.bincount(ballot, np.bincount(group)[group] > 2, count) > 0
        ballots.level[found & many] = LEVELS.index("town")
        return np.asarray(found)


def ambiguity(ballots: Ballots, line: int) -> tuple[str, str]:
    """The problem of a line that nothing tells from an earlier one, and its remedy."""
    cell = ballots.cell_of_line[line]
    earlier = ballots.ledger.lines.iloc[ballots.first[cell]]
    name = ballots.people[ballots.person[cell]].name
    return (
        f"this is ambiguous. Precinct {quoted(ballots.id_of(line))} already has a row for {quoted(name)} "
        f"({earlier[FILE]}, row {earlier[ROW]}), and no party or mode tells them apart, so it was left out.",
        "Such rows may be different precincts with one id, or parts of one count. Give each precinct its own "
        'id, or set repeats = "sum" or repeats = "exclude" (--repeats).',
    )
