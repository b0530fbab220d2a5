"""The votes as the model sees them: one cell for each candidate on each precinct's ballot."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from electorate.kernels.arrays import Floats, Integers

if TYPE_CHECKING:
    from electorate.kernels.blocs import Groups, Regressions


@dataclass(frozen=True)
class Cells:
    """Only the cells that exist, sorted by candidate and then precinct.

    Attributes:
        precinct, candidate, votes: (cells,)
        ballot: (cells,), an index shared by the cells of one race in one precinct.
        totals: (cells,), all votes on that ballot.
        race, period: (candidates,), the index of each one's race, and of its year in `years`.
    """

    precinct: Integers
    candidate: Integers
    votes: Floats
    ballot: Integers
    totals: Floats
    race: Integers
    period: Integers
    years: Integers
    precincts: int

    @property
    def candidates(self) -> int:
        return len(self.race)

    @property
    def races(self) -> int:
        return int(self.race.max()) + 1

    @property
    def decades(self) -> Floats:
        """Each year's distance from the middle of the data, which is the time that trends multiply."""
        return np.asarray((self.years - self.years.mean()) / 10)

    @cached_property
    def starts(self) -> Integers:
        """Where each candidate's cells begin, and where the last one's end."""
        return np.searchsorted(self.candidate, np.arange(self.candidates + 1))

    @cached_property
    def precinct_year(self) -> NDArray[np.uint32]:
        """Each cell's row in a flattened (years, precincts) table."""
        rows = np.repeat((self.period * self.precincts).astype(np.uint32), np.diff(self.starts))
        rows += self.by_candidate.rows
        return rows

    @cached_property
    def present(self) -> NDArray[np.bool_]:
        """(years, precincts): whether the precinct has cells in that year."""
        counts = np.bincount(self.precinct_year, minlength=len(self.years) * self.precincts)
        return counts.reshape(len(self.years), self.precincts) > 0

    @cached_property
    def by_candidate(self) -> Groups:
        """Each candidate's precincts."""
        # Imported here, so that checking the inputs does not load Numba.
        from electorate.kernels.blocs import Groups

        return Groups.of(self.starts, self.precinct)

    @cached_property
    def regressions(self) -> tuple[Regressions, Regressions]:
        """Each precinct's regression on its candidates, and each candidate's on their precinct-years."""
        from electorate.kernels.blocs import Groups, Regressions

        return (
            Regressions(self.by_candidate, self.votes, self.totals).transposed(self.precincts),
            Regressions(Groups.of(self.starts, self.precinct_year), self.votes, self.totals),
        )

    def per_candidate(self, values: Floats | None = None) -> Floats:
        """Each candidate's sum of `values`, or count of cells."""
        return np.bincount(self.candidate, values, self.candidates).astype(float)

    def overall_shares(self) -> Floats:
        """Each candidate's share of all votes on the ballots that they were on."""
        return self.per_candidate(self.votes) / self.per_candidate(self.totals)

    def weighted(self, copies: Integers | NDArray[np.bool_]) -> Cells:
        """Count each cell that many times, which for a Poisson model is to scale its votes and total."""
        kept = np.flatnonzero(copies)
        times = copies[kept]
        return replace(
            self,
            precinct=self.precinct[kept],
            candidate=self.candidate[kept],
            votes=self.votes[kept] * times,
            ballot=self.ballot[kept],
            totals=self.totals[kept] * times,
        )
