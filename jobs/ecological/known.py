"""Tables whose cells are known, and how close the model comes to them."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.context import random_stream
from electorate.jobs.core.crosstabs.assumptions import Assumptions, Kind
from electorate.jobs.core.crosstabs.uncertainty import draw_shifts, shares_of, shifted_sums, unit_intervals
from electorate.jobs.core.intervals import tails
from electorate.jobs.core.settings import DEFAULT_LEVEL
from electorate.jobs.core.wording import quoted
from electorate.jobs.ecological.contest import Contest
from electorate.jobs.ecological.estimate import Estimate
from electorate.jobs.ecological.load import load
from electorate.jobs.ecological.settings import Settings
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source
from electorate.kernels.arrays import Floats

_DRAWS = 400


class Known(NamedTuple):
    """`truth` is (groups, choices), and `unit_truth` (units, groups, choices)."""

    name: str
    contest: Contest
    truth: Floats
    unit_truth: Floats | None

    @property
    def election(self) -> str:
        """The name less any number at its end: NZ_2002_07 is a table of NZ_2002."""
        return re.sub(r"[_ -]\d{1,3}$", "", self.name)


def _by_table(path: str, pattern: str, *labels: str, count: str = "votes") -> dict[str, pd.DataFrame]:
    columns = [*map(Column, ("table", *labels)), Column(count, "number", minimum=0)]
    rows = Inputs().table(Source(path=path, where={"table": {"matches": pattern}}), columns)
    return {str(name): part.drop(columns=[FILE, ROW, "table"]) for name, part in rows.groupby("table")}


def _cells(rows: pd.DataFrame, **axes: pd.Index) -> Floats:
    cells = pd.MultiIndex.from_product(list(axes.values()))
    counts = rows.groupby(list(axes))["votes"].sum().reindex(cells, fill_value=0)
    return counts.to_numpy().reshape(tuple(map(len, axes.values())))


def read_known(
    groups: str, choices: str, truth: str, unit_truth: str | None, kind: Kind, pattern: str = "."
) -> list[Known]:
    """The tables whose names match `pattern`. Each file has a column `table`."""
    people = _by_table(groups, pattern, "unit", "group", count="population")
    votes, sums = _by_table(choices, pattern, "unit", "choice"), _by_table(truth, pattern, "group", "choice")
    parts = _by_table(unit_truth, ".", "unit", "group", "choice") if unit_truth else {}
    known = []
    for name, rows in sums.items():
        if name not in people or name not in votes:
            raise InputError(
                f"{truth}: the other files lack the table {quoted(name)}. Add it, or leave it out."
            )
        settings = Settings.model_validate({"groups": people[name], "choices": votes[name], "kind": kind})
        (contest,) = load(settings, Inputs()).contests
        axes = {"group": contest.groups, "choice": contest.choices}
        table = _cells(rows, **axes)
        if not np.allclose(table.sum(axis=0), contest.margins.votes.sum(axis=0), 0.02, 1):
            raise InputError(
                f"{truth}: table {quoted(name)} does not add up to its units' choices. Give every cell, with "
                "the names of the other files and of the table `units`."
            )
        known.append(
            Known(
                name,
                contest,
                table,
                _cells(parts[name], unit=contest.units, **axes) if name in parts else None,
            )
        )
    return known


def errors(known: Known, found: Estimate) -> Floats:
    """Each cell's signed part of the error index: the percentage of the votes that are in the wrong cell."""
    return np.asarray(50 * (found.table - known.truth).ravel() / known.truth.sum())


def _intervals(known: Known, found: Estimate, assumed: Assumptions) -> Floats:
    shifts = draw_shifts(found.odds, found.table, assumed, random_stream(0, known.name), _DRAWS)
    drawn = found.drawn_shares(shifted_sums(found.tables, shifts))
    return np.array([*found.intervals(drawn, tails(DEFAULT_LEVEL)).values()])


def coverage(known: Known, found: Estimate, assumed: Assumptions) -> float:
    """The part of the true shares that the 90% intervals hold."""
    (low, high), truth = _intervals(known, found, assumed), shares_of(known.truth, known.contest.counted)
    return float(((low - 1e-9 <= truth) & (truth <= high + 1e-9)).mean())


def unit_coverage(known: Known, found: Estimate, assumed: Assumptions) -> float:
    """Likewise for the units' cells, but for those that the margins fix. NaN if they are not known."""
    if known.unit_truth is None:
        return np.nan
    low, high = unit_intervals(found.tables, found.odds, assumed, tails(DEFAULT_LEVEL))
    people, votes = known.contest.margins.people[:, :, None], known.contest.margins.votes[:, None]
    free = np.minimum(people, votes) - (people + votes - people.sum(axis=1, keepdims=True)).clip(min=0) > 0.5
    return float(((low - 1e-6 <= known.unit_truth) & (known.unit_truth <= high + 1e-6))[free].mean())


def scores(known: Known, found: Estimate, assumed: Assumptions) -> dict[str, object]:
    return {
        "election": known.election,
        "table": known.name,
        "error_index": np.abs(errors(known, found)).sum(),
        "coverage": coverage(known, found, assumed),
        "width": np.ptp(_intervals(known, found, assumed), axis=0).mean(),
        "unit_coverage": unit_coverage(known, found, assumed),
    }
