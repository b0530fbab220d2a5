"""Add up each candidate's counts in each precinct."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from electorate.jobs.inputs.cells import Mask, Positions
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.returns.contests import district_label
from electorate.jobs.inputs.returns.counts import Counts
from electorate.jobs.inputs.returns.ledger import combinations
from electorate.jobs.inputs.returns.totals import find_totals

# A candidate who has no row may have had no votes only if the other had fewer than this.
_UNANIMOUS = 50


def tally(counts: Counts, is_total: dict[str, bool]) -> pd.DataFrame:
    """A row for each unit whose votes are known. The other units' lines are set aside."""
    cell, cells = counts.cell[counts.kept], 2 * len(counts.first)
    lines = np.bincount(cell, minlength=cells).reshape(-1, 2)
    votes = np.bincount(cell, counts.votes[counts.kept], cells).astype(float, copy=False).reshape(-1, 2)
    # The last digits of a longer sum depend on the order of the rows.
    votes[lines > 2] = votes[lines > 2].round(6)
    size = votes[:, 0] + votes[:, 1]
    counts.drop_units(np.isnan(size), "votes are suppressed or missing")
    _settle_absences(counts, ((lines[:, 0] == 0) != (lines[:, 1] == 0)) & (size > 0), size)
    counts.drop_units(size == 0, "no votes")
    units = np.flatnonzero(np.bincount(counts.unit[counts.kept], minlength=len(size)))
    table = _table(counts, counts.first[units], votes.take(units, axis=0))
    # A total row may go by any name, such as its town's, and mostly stands beside its parts in the file.
    listed = counts.first[units].argsort()
    totals = listed[find_totals(table.take(listed), is_total)]
    counts.drop_units(np.isin(np.arange(len(size)), units[totals]), "a total row")
    return table.drop(index=totals.tolist()).reset_index(drop=True) if len(totals) else table


def _settle_absences(counts: Counts, lone: Mask, size: NDArray[np.float64]) -> None:
    """In a `lone` unit only one candidate has a row."""
    if not lone.any():
        return
    zero = lone & (size < _UNANIMOUS) & ~(counts.ledger.votes == 0).any()
    absent = "the other candidate has no row in this precinct"
    counts.warn(counts.first[zero], f"{absent}, which was read as 0, since no row says 0.")
    counts.warn(counts.first[lone & ~zero], f"{absent}, so it was left out. Check its spelling.")
    counts.drop_units(lone & ~zero, "the other candidate has no row")


def _table(counts: Counts, rows: Positions, votes: NDArray[np.float64]) -> pd.DataFrame:
    ledger, places, runners = counts.ledger, counts.places, counts.contests.runners
    seat, first = combinations(ledger.codes("state")[rows], ledger.codes("seat")[rows])
    states = ledger.values("state", rows[first]) if places.several_states else [""] * len(first)
    labels = map(district_label, states, ledger.values("seat", rows[first]))
    left = counts.contests.runner_of_line[rows] & ~1
    names, positions = pd.Categorical(runners["candidate"]), runners["position"].to_numpy(float)
    return pd.DataFrame(
        {
            "precinct": places.ids_of(rows),
            "district": pd.Categorical(list(labels)).take(seat),
            "left_votes": votes[:, 0],
            "right_votes": votes[:, 1],
            "left_position": positions[left],
            "right_position": positions[left + 1],
            "left_candidate": names.take(left),
            "right_candidate": names.take(left + 1),
            FILE: ledger.lines[FILE].array.take(rows),
            ROW: ledger.lines[ROW].to_numpy()[rows],
        },
        copy=False,
    )
