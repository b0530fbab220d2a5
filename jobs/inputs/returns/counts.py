"""The two leading candidates' lines, grouped for adding up."""

import numpy as np

from electorate.jobs.inputs.cells import Mask, Positions
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.problems import about
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.contests import Contests
from electorate.jobs.inputs.returns.ledger import Ledger, combinations
from electorate.jobs.inputs.returns.places import Places
from electorate.jobs.inputs.source import Source, Waiver


class Counts:
    """The lines still in use. A unit is a precinct in one district, numbered in the order of the table.

    Attributes:
        rows: Each count's line in the ledger.
        runner: Each count's row in the contests' `runners`.
        unit: Each count's unit.
        cell: Each count's candidate in that unit: 2u for the left one, and 2u + 1 for the right.
        kept: Which counts have not been dropped since.
        first: Each unit's first line in the ledger.
    """

    def __init__(
        self, inputs: Inputs, source: Source, ledger: Ledger, places: Places, contests: Contests
    ) -> None:
        self._inputs, self._source = inputs, source
        self.ledger, self.places, self.contests = ledger, places, contests
        self.rows = np.flatnonzero(ledger.live)
        self.runner = contests.runner_of_line[self.rows]
        seat_rank = np.append(ledger.lines["seat"].cat.categories.argsort().argsort(), -1).astype(np.int32)
        self.unit, first = combinations(places.of_line[self.rows], seat_rank.take(self.codes("seat")))
        self.first = self.rows[first]
        self.cell = 2 * self.unit + (self.runner & 1)
        self.votes = ledger.votes[self.rows]
        self.kept = np.ones(len(self.rows), bool)

    def codes(self, column: str) -> Positions:
        return self.ledger.codes(column)[self.rows]

    def matching(self, column: str, pattern: str) -> Mask:
        return self.ledger.matching(column, pattern)[self.rows]

    def warn(self, rows: Positions, problem: str) -> None:
        """Warn about these lines of the ledger, if there are any."""
        if len(rows):
            self._inputs.audit.warn(self._about(rows, problem))

    def refuse(self, rows: Positions, waiver: Waiver, problem: str, remedy: str) -> None:
        if len(rows):
            self._inputs.audit.refuse_unless_accepted(
                self._source, waiver, self._about(rows, problem), remedy
            )

    def _about(self, rows: Positions, problem: str) -> str:
        return about(self.ledger.lines[[FILE, ROW]].iloc[np.sort(rows)], problem)

    def drop(self, counts: Mask | Positions, reason: str) -> None:
        self.ledger.set_aside(self.rows[counts], reason)
        self.kept[counts] = False

    def drop_units(self, units: Mask, reason: str) -> None:
        if units.any():
            self.drop(units[self.unit], reason)
