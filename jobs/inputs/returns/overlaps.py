"""Where a candidate has several lines in a precinct, drop those that would count votes twice."""

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import counted, quoted
from electorate.jobs.inputs.cells import Mask, Positions
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.problems import at_row
from electorate.jobs.inputs.returns.counts import Counts
from electorate.jobs.inputs.returns.ledger import combinations
from electorate.jobs.inputs.returns.vocabulary import TOTAL, party_of


def drop_overlaps(counts: Counts, repeats: str, by_candidate: bool) -> None:
    """First totals over vote modes, then totals over parties, then lines that nothing tells apart.

    In returns with columns `by_candidate`, a precinct's fusion lines all stand in one row.
    """
    if np.bincount(counts.cell).max(initial=0) < 2:
        return
    party = _parties(counts)
    party_line = combinations(counts.cell, party)[0]
    _prefer_totals(counts, counts.matching("mode", TOTAL), party_line)
    _prefer_totals(counts, _unlabelled_sums(counts, counts.codes("mode") < 0, party_line), party_line)
    _prefer_totals(counts, counts.matching("party", TOTAL) | counts.matching("candidate", TOTAL), counts.cell)
    _prefer_totals(counts, _unlabelled_sums(counts, party < 0, counts.cell), counts.cell)
    if repeats != "sum":
        _settle_repeats(counts, party, by_candidate, refuse=repeats == "refuse")


def _parties(counts: Counts) -> Positions:
    """Each count's party as a code that "DEM" and "Democrat" share, and −1 for none."""
    texts = [party_of(text) or text.casefold() or None for text in counts.ledger.texts("party").to_pylist()]
    return np.asarray(pd.factorize(np.array(texts, object))[0].take(counts.codes("party")))


def _prefer_totals(counts: Counts, totals: Mask, group: Positions) -> None:
    """Where a total stands beside its parts, keep the total or, if that is withheld, the parts."""
    total, part = totals & counts.kept, ~totals & counts.kept
    if not total.any() or not part.any():
        return
    size = int(group.max()) + 1
    stated, added = (np.bincount(group[kind], counts.votes[kind], size) for kind in (total, part))
    has_total, has_part = (np.bincount(group[kind], minlength=size) > 0 for kind in (total, part))
    both, withheld = has_total & has_part, np.isnan(stated)
    short, over = (
        counts.rows[total & (both & (gap > 0.5))[group]] for gap in (added - stated, stated - added)
    )
    counts.refuse(short, "sums", "this total is less than the sum of its parts.", "Correct one or the other.")
    counts.warn(over, "this total was used, since the file lists only some of its parts.")
    counts.drop(total & (both & withheld)[group], "a total row")
    counts.drop(part & (both & ~withheld)[group], "already counted in a total")


def _unlabelled_sums(counts: Counts, unlabelled: Mask, group: Positions) -> Mask:
    """Counts with no label that equal the sum of their group's labelled ones, all through a county."""
    bare, labelled = unlabelled & counts.kept, ~unlabelled & counts.kept
    if not bare.any() or not labelled.any():
        return np.zeros_like(bare)
    bare &= np.bincount(group, labelled)[group] > 0
    gap = np.abs(np.bincount(group, np.where(labelled, counts.votes, 0))[group] - counts.votes)
    series = combinations(counts.codes("county"), counts.runner)[0]
    # An unknown count is evidence for neither.
    agreeing, differing = (np.bincount(series, bare & holds) > 0 for holds in (gap < 1e-6, gap >= 1e-6))
    return np.asarray(bare & (agreeing & ~differing)[series])


def _settle_repeats(counts: Counts, party: Positions, by_candidate: bool, refuse: bool) -> None:
    """Counts that agree in precinct, candidate, party and mode are fusion lines, or else ambiguous."""
    kept = np.flatnonzero(counts.kept)
    labels = [party[kept], counts.codes("mode")[kept]]
    if "race" not in counts.ledger.lines:  # A statewide race may be reported by district.
        labels.append(counts.codes("district")[kept])
    group, first = combinations(counts.cell[kept], *labels)
    if len(first) == len(kept):
        return
    runner, votes = counts.runner[kept], np.nan_to_num(counts.votes[kept])
    series = combinations(counts.codes("county")[kept], runner, *labels)[0]

    def throughout(holds: Mask) -> Mask:
        return np.asarray((np.bincount(series, ~holds) == 0)[series])

    copies, file = np.bincount(group)[group], counts.codes(FILE)[kept]
    largest = _greatest(votes, group)
    # Fusion lines come as often in each of several precincts, in one file, and are no copies of each other.
    regular = throughout((copies == _greatest(copies, series)) & (file == _greatest(file, group)))
    if by_candidate:
        row = counts.ledger.lines[ROW].to_numpy()[counts.rows[kept]]
        regular &= throughout(row == _greatest(row, group))
    several = (np.bincount(runner[first], copies[first] > 1) > 1)[runner]
    copied = throughout(votes == largest) & ~throughout(largest == 0)
    fused = (party[kept] < 0) & (copies > 1) & regular & several & ~copied

    unclear = (copies > 1) & ~fused
    if refuse and unclear.any():
        raise InputError(_ambiguity(counts, kept[unclear], group[unclear]))
    counts.warn(
        counts.rows[kept[fused][:1]],
        "a candidate has several counts in every precinct, with no party. They were added as fusion lines.",
    )
    summed = fused & (copies > 2) & throughout(np.isclose(2 * largest, np.bincount(group, votes)[group]))
    totals = np.flatnonzero(summed & (votes == largest))
    counts.drop(kept[totals[combinations(group[totals])[1]]], "a total row")
    counts.drop_units(
        np.bincount(counts.unit[kept[unclear]], minlength=len(counts.first)) > 0, "repeated rows"
    )


def _greatest(values: np.ndarray, group: Positions) -> np.ndarray:
    """For each of some values that are not negative, the greatest of its group."""
    greatest = np.zeros(int(group.max()) + 1, values.dtype)
    np.maximum.at(greatest, group, values)
    return greatest[group]


def _ambiguity(counts: Counts, unclear: Positions, group: Positions) -> str:
    rows = counts.rows[unclear]
    first, second = (counts.ledger.lines.iloc[row] for row in rows[group == group[0]][:2])
    name = counts.contests.runners["candidate"].iloc[counts.runner[unclear[0]]]
    places = counts.places.of_line[rows]
    return at_row(
        second[FILE],
        second[ROW],
        f"this is ambiguous. Precinct {quoted(counts.places.ids.iloc[places[0]])} already has a row for "
        f"{quoted(name)} ({first[FILE]}, row {first[ROW]}), and no party or mode tells them apart. Such "
        f"rows, in {counted(len(np.unique(places)), 'precinct')}, may be different precincts with one id, "
        'parts of one count, or copies. Give each precinct its own id, or set repeats = "sum" or '
        'repeats = "exclude" (--repeats).',
    )
