"""Add up each candidate's lines in a precinct, counting nothing twice."""

import numpy as np
import pandas as pd

from electorate.jobs.inputs.cells import Mask, Positions
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.doubts import sums_the_rest
from electorate.jobs.inputs.problems import about, counted, quoted, reject
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.contests import Contests, district_label
from electorate.jobs.inputs.returns.ledger import Ledger, combinations
from electorate.jobs.inputs.returns.places import Places
from electorate.jobs.inputs.returns.vocabulary import TOTAL, party_of

# A candidate who has no row may have had no votes only if the other had fewer than this.
_UNANIMOUS = 50


class Tally:
    """A unit is a precinct in one district. Cell 2u is its left candidate, and 2u + 1 its right."""

    def __init__(self, inputs: Inputs, ledger: Ledger, places: Places, contests: Contests) -> None:
        self._inputs, self._ledger, self._places, self._contests = inputs, ledger, places, contests
        self._rows = rows = np.flatnonzero(ledger.live)
        self._runner = contests.runner_of_line[rows]
        seats = ledger.lines["seat"].cat.categories
        # Units come out in the order of the table: by precinct, then by district.
        rank = np.append(seats.argsort().argsort(), -1).astype(np.int32)
        self._unit, first = combinations(places.of_line[rows], rank.take(ledger.codes("seat")[rows]))
        self._first = rows[first]
        self._cell = 2 * self._unit + (self._runner & 1)
        self._cells = 2 * len(first)
        self._votes = ledger.votes[rows]
        self._kept = np.ones(len(rows), bool)

    def table(self, repeats: str) -> pd.DataFrame:
        """A row for each unit whose votes are known. The other units' lines are set aside."""
        ledger = self._ledger
        if np.bincount(self._cell).max(initial=0) > 1:
            party = self._party_lines()
            by_party = combinations(self._cell, party)[0]
            self._prefer_totals(ledger.matching("mode", TOTAL)[self._rows], by_party)
            self._prefer_totals(
                self._unlabelled_sums(ledger.codes("mode")[self._rows] < 0, by_party), by_party
            )
            named = ledger.matching("party", TOTAL) | ledger.matching("candidate", TOTAL)
            self._prefer_totals(named[self._rows], self._cell)
            self._prefer_totals(self._unlabelled_sums(party < 0, self._cell), self._cell)
            self._settle_repeats(party, repeats)
        cell = self._cell[self._kept]
        lines = np.bincount(cell, minlength=self._cells).reshape(-1, 2)
        votes = np.bincount(cell, self._votes[self._kept], self._cells).reshape(-1, 2)
        # The last digits of a longer sum depend on the order of the rows.
        votes[lines > 2] = votes[lines > 2].round(6)
        size = votes[:, 0] + votes[:, 1]
        self._drop_units(np.isnan(size), "votes are suppressed or missing")
        self._drop_county_sums(votes)
        lone = (lines[:, 0] == 0) != (lines[:, 1] == 0)
        omits_zeros = lone.any() and not (ledger.votes == 0).any()
        if (incomplete := lone & ~(omits_zeros & (size < _UNANIMOUS))).any():
            problem = (
                "the other candidate has no row in this precinct, so it was left out. Check its spelling."
            )
            self._inputs.warn(about(ledger.lines.iloc[np.sort(self._first[incomplete])], problem))
        self._drop_units(incomplete, "the other candidate has no row")
        self._drop_units(size == 0, "no votes")

        units = np.flatnonzero(np.bincount(self._unit[self._kept], minlength=len(size)))
        if (assumed := lone[units]).any():
            problem = "the other candidate has no row here, which was read as 0, since no row says 0."
            self._inputs.warn(about(ledger.lines.iloc[self._first[units[assumed]]], problem))
        return self._rows_of(units, votes)

    def _rows_of(self, units: Positions, votes: np.ndarray) -> pd.DataFrame:
        ledger, places, runners = self._ledger, self._places, self._contests.runners
        rows = self._first[units]
        seat, first = combinations(ledger.codes("state")[rows], ledger.codes("seat")[rows])
        states = ledger.values("state", rows[first]) if places.several_states else [""] * len(first)
        labels = map(district_label, states, ledger.values("seat", rows[first]))
        district = pd.Categorical(list(labels)).take(seat)
        votes = votes.take(units, axis=0)
        left = self._contests.runner_of_line[rows] // 2 * 2
        names, positions = pd.Categorical(runners["candidate"]), runners["position"].to_numpy(float)
        return pd.DataFrame(
            {
                "precinct": places.ids.array.take(places.of_line[rows]),
                "district": district,
                "left_votes": votes[:, 0],
                "right_votes": votes[:, 1],
                "left_position": positions[left],
                "right_position": positions[left + 1],
                "left_candidate": names.take(left),
                "right_candidate": names.take(left + 1),
                FILE: ledger.lines[FILE].array.take(rows),
                ROW: ledger.lines[ROW].to_numpy()[rows],
            }
        )

    def _party_lines(self) -> Positions:
        """Each line's party as a code that "DEM" and "Democrat" share, and −1 for none."""
        texts = [
            party_of(text) or text.casefold() or None for text in self._ledger.texts("party").to_pylist()
        ]
        return np.asarray(pd.factorize(np.array(texts, object))[0][self._ledger.codes("party")[self._rows]])

    def _prefer_totals(self, totals: Mask, group: Positions) -> None:
        """Where a total stands beside its parts, keep the total or, if that is withheld, the parts."""
        total = totals & self._kept
        part = self._kept & ~total
        if not total.any() or not part.any():
            return
        size = int(group.max()) + 1
        sums = [np.bincount(group[kind], self._votes[kind], size) for kind in (total, part)]
        both = (np.bincount(group[total], minlength=size) > 0) & (
            np.bincount(group[part], minlength=size) > 0
        )
        withheld = both & np.isnan(sums[0])
        if (differing := total & (both & (np.abs(sums[0] - sums[1]) > 0.5))[group]).any():
            self._warn(differing, "this total differs from the sum of its parts, and was used as it stands.")
        self._drop(total & withheld[group], "a total row")
        self._drop(part & (both & ~withheld)[group], "already counted in a total")

    def _unlabelled_sums(self, unlabelled: Mask, group: Positions) -> Mask:
        """Lines with no label that equal the sum of their group's labelled lines, all through a county."""
        bare, labelled = unlabelled & self._kept, ~unlabelled & self._kept
        if not bare.any() or not labelled.any():
            return np.zeros_like(bare)
        bare &= np.bincount(group, labelled)[group] > 0
        differing = bare & (
            np.abs(np.bincount(group, np.where(labelled, self._votes, 0))[group] - self._votes) > 1e-6
        )
        series = combinations(self._ledger.codes("county")[self._rows], self._runner)[0]
        return np.asarray(bare & (np.bincount(series, differing) == 0)[series])

    def _drop_county_sums(self, votes: np.ndarray) -> None:
        """A total row may go by any name, such as its county's."""
        county = combinations(
            *(self._ledger.codes(name)[self._first] for name in ("state", "county", "seat"))
        )[0]
        summing = sums_the_rest(np.nan_to_num(votes), county)
        if summing.any():
            problem = (
                "the votes here equal the sum of the county's other precincts, and were left out as a total."
            )
            self._inputs.warn(about(self._ledger.lines.iloc[np.sort(self._first[summing])], problem))
            self._drop_units(summing, "a total row")

    def _settle_repeats(self, party: Positions, repeats: str) -> None:
        """Deal with lines that agree in precinct, candidate, party and mode."""
        ledger, kept = self._ledger, np.flatnonzero(self._kept)
        labels = [party[kept], *(ledger.codes(name)[self._rows[kept]] for name in ("mode", "district"))]
        if "race" in ledger.lines:  # The district is then part of the cell already.
            labels.pop()
        group, first = combinations(self._cell[kept], *labels)
        if len(first) == len(kept) or repeats == "sum":
            return
        rows, votes = self._rows[kept], np.nan_to_num(self._votes[kept])
        copies = np.bincount(group)[group]
        series = combinations(ledger.codes("county")[rows], self._runner[kept], *labels)[0]
        lines = pd.DataFrame({"copies": copies, "votes": votes, "file": ledger.codes(FILE)[rows]})
        in_group = lines.groupby(group)
        largest, least = (in_group["votes"].transform(end).to_numpy() for end in ("max", "min"))
        one_file = (in_group["file"].transform("max") == lines["file"]).to_numpy()

        def throughout(holds: Mask) -> Mask:
            return np.asarray((np.bincount(series, ~holds) == 0)[series])

        # Ballot lines with no party's name come as often in every precinct, and are no copies of each other.
        regular = throughout(
            (copies == lines["copies"].groupby(series).transform("max").to_numpy()) & one_file
        )
        regular &= (np.bincount(self._runner[kept[first]], copies[first] > 1) > 1)[self._runner[kept]]
        fused = regular & (party[kept] < 0) & ~(throughout(largest == least) & ~throughout(largest == 0))
        summed = fused & (copies > 2) & throughout(np.isclose(2 * largest, np.bincount(group, votes)[group]))
        total = np.zeros(len(kept), bool)
        total[in_group["votes"].idxmax().to_numpy()] = True
        unclear = (copies > 1) & ~fused
        if unclear.any() and repeats == "refuse":
            self._refuse(kept[unclear], group[unclear])
        if (added := (copies > 1) & fused).any():
            self._warn(
                kept[added][:1],
                "a candidate has several rows in every precinct, with no party. They were added up as "
                "fusion lines.",
            )
        self._drop(kept[summed & total], "a total row")
        repeated = np.bincount(self._unit[kept[unclear]], minlength=len(self._first)) > 0
        self._drop_units(repeated, "repeated rows")

    def _refuse(self, lines: Positions, group: Positions) -> None:
        rows = self._rows[lines]
        first, second = (self._ledger.lines.iloc[row] for row in rows[group == group[0]][:2])
        name = self._contests.runners["candidate"].iloc[self._runner[lines[0]]]
        precincts = self._places.of_line[rows]
        reject(
            second.to_frame().T,
            f"this is ambiguous. Precinct {quoted(self._places.ids.iloc[precincts[0]])} already has a row "
            f"for {quoted(name)} ({first[FILE]}, row {first[ROW]}), and no party or mode tells them apart. "
            f"Such rows, in {counted(len(np.unique(precincts)), 'precinct')}, may be different "
            "precincts with one id, parts of one count, or copies. Give each precinct its own id, or set "
            'repeats = "sum" or repeats = "exclude" (--repeats).',
        )

    def _warn(self, lines: Mask | Positions, problem: str) -> None:
        self._inputs.warn(about(self._ledger.lines[[FILE, ROW]].iloc[self._rows[lines]], problem))

    def _drop(self, lines: Mask | Positions, reason: str) -> None:
        self._ledger.set_aside(self._rows[lines], reason)
        self._kept[lines] = False

    def _drop_units(self, units: Mask, reason: str) -> None:
        if units.any():
            self._drop(units[self._unit], reason)
