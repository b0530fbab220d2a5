"""The lines that are still in use, grouped for adding up."""

from copy import copy
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from electorate.jobs.inputs.cells import Mask, Positions
from electorate.jobs.inputs.returns.candidates import Person
from electorate.jobs.inputs.returns.ledger import Ledger, combinations, greatest, ranks, sums
from electorate.jobs.inputs.returns.places import Places

LEVELS = ("precinct", "town", "county", "district")
# With less of a precinct's votes than this, a name may be a stray write-in's, or a zero that pads the file.
_STANDING = 0.05


class Ballots:
    """A ballot is one race in one place, and a cell is one candidate on one ballot.

    Attributes:
        rows: The ledger's lines, with `cell_of_row`.
        ballot, person, first: Each cell's ballot, its one of the `people`, and its first line.
        starts: Each ballot's first cell.
        place, county, listed: Each ballot's place, its county, and its race as the files list it.
        seat: The district on a map in which each ballot of a statewide race lies, if there is one.
        votes, used: Each cell's votes, and whether it is still in use.
        unknown, empty: Whether one of a cell's counts is withheld, and whether it has none at all.
        race, level: Each ballot's race once those that share a name are told apart, and its one of `LEVELS`.
        runner, runner_race, runner_person: Each cell's runner, who is one person in one race.
    """

    def __init__(
        self,
        ledger: Ledger,
        places: Places,
        rows: Positions,
        listed: Positions,
        seat: "pd.Categorical[str]",
        person: Positions,
        people: list[Person],
        mixed: Mask,
    ) -> None:
        """`mixed` marks the `rows` of totals and pools that may cover several races of one name."""
        self.ledger, self.places, self.rows, self.people = ledger, places, rows, people
        place = places.of_line[rows]
        ballot, first = combinations(listed, place, seat.codes)
        if mixed.any() and (part := _parts(ballot, listed, person, ledger.votes[rows] > 0, mixed)).any():
            ballot, first = combinations(ballot, part)
        self.place, self.listed, self.seat = place[first], listed[first], seat[first]
        self.county = places.county[self.place]
        # Counting people from each race's first keeps the keys dense.
        starts = np.searchsorted([one.race for one in people], np.arange(int(listed.max()) + 2))
        width = np.diff(starts)[self.listed]
        self.cell_of_row, first = combinations(
            (np.cumsum(width) - width - starts[self.listed])[ballot] + person
        )
        self.ballot, self.person, self.first = ballot[first], person[first], rows[first]
        self.starts = np.flatnonzero(np.diff(self.ballot, prepend=-1))
        self.used = np.ones(len(first), bool)
        self.level = np.zeros(len(self.place), np.int8)

    @cached_property
    def cell_of_line(self) -> Positions:
        cells = np.full(len(self.ledger.lines), -1)
        cells[self.rows] = self.cell_of_row
        return cells

    @cached_property
    def runner_in_county(self) -> Positions:
        return combinations(self.person, self.county[self.ballot])[0]

    def id_of(self, line: int) -> str:
        return str(self.places.full_ids.iloc[self.places.of_line[line]])

    def add_up(self) -> None:
        """Give each cell the votes of its lines that are left. An empty line beside a count is no count."""
        live, cells = self.ledger.live[self.rows], len(self.ballot)
        rows, cell = (
            (self.rows, self.cell_of_row) if live.all() else (self.rows[live], self.cell_of_row[live])
        )
        counts = self.ledger.votes[rows]
        self.unknown, self.empty = np.zeros((2, cells), bool)
        if "withheld" in self.ledger.lines:
            self.unknown[cell[self.ledger.lines["withheld"].to_numpy()[rows]]] = True
        if (lacking := np.isnan(counts)).any():
            self.empty = np.bincount(cell, ~lacking, cells) == 0
            counts = np.where(lacking, 0, counts)
        self.votes = sums(cell, counts, cells)
        if len(rows) > cells:  # The last digits of a longer sum depend on the order of the rows.
            self.votes = np.where(np.bincount(cell, minlength=cells) > 2, self.votes.round(6), self.votes)
        self.first[cell[::-1]] = rows[::-1]

    def sizes(self, cells: Mask | None = None) -> NDArray[np.float64]:
        """Each ballot's votes in the cells that are in use."""
        chosen = self.used if cells is None else self.used & cells
        return sums(self.ballot, self.votes * chosen, len(self.place))

    def fields(self) -> Positions:
        """Number the sets of ballots that have the same candidates.

        In a county, one candidate in common joins two ballots. Across counties that may be a namesake, so
        most of one set's votes must be for candidates of the other.
        """
        size, local = self.sizes()[self.ballot], self.runner_in_county
        standing = np.flatnonzero((self.votes >= _STANDING * size) & (size > 0))
        # A ballot goes with its first such candidate, who is joined to its others.
        head = local[self.starts]
        head[self.ballot[standing[::-1]]] = local[standing[::-1]]
        sets = _joined(head[self.ballot[standing]], local[standing], int(local.max()) + 1)[head]
        pair, first = combinations(self.person[standing], sets[self.ballot[standing]])
        at = sets[self.ballot[standing[first]]], self.person[standing[first]]
        count, votes = int(sets.max()) + 1, np.bincount(pair, self.votes[standing])
        shares = csr_array((votes / np.bincount(at[0], votes)[at[0]], at), (count, len(self.people)))
        alike = ((shares @ shares.sign().T) > 0.5).tocoo()
        field = _joined(alike.row, alike.col, count)
        # A set with no votes shows nothing, and goes with any that has its first candidate.
        home = np.full(len(self.people), -1)
        home[at[1]] = field[at[0]]
        usual = home[self.person[self.starts]]
        return np.asarray(np.where((size[self.starts] == 0) & (usual >= 0), usual, field[sets]))

    def divide_into(self, race: Positions) -> None:
        self.race = race
        self.runner, first = combinations(
            self.person, (race - race[np.searchsorted(self.listed, self.listed)])[self.ballot]
        )
        self.runner_race, self.runner_person = race[self.ballot[first]], self.person[first]

    def standings(self) -> tuple[NDArray[np.float64], Positions]:
        """Each runner's votes, and their rank in their race."""
        votes = sums(self.runner, self.votes * self.used)
        return votes, ranks(votes, self.runner_race)

    def drop(self, cells: Mask, reason: str) -> None:
        if (cells := cells & self.used).any():
            self.ledger.set_aside(self.rows[cells[self.cell_of_row]], reason)
            self.used = self.used & ~cells

    def keep_part(self, cells: Positions, votes: NDArray[np.float64], reason: str) -> None:
        """Leave these cells with `votes`, which their first lines then hold."""
        others = np.isin(self.cell_of_row, cells) & (self.rows != self.first[self.cell_of_row])
        self.ledger.set_aside(self.rows[others], reason)
        self.ledger.keep_part(self.first[cells], votes, reason)
        self.votes[cells] = votes

    def copy(self) -> "Ballots":
        """Ballots from which more can be dropped, while these stay as they are."""
        other = copy(self)
        other.ledger = self.ledger.copy()
        return other

    def of_ballots(self, cells: Mask) -> Mask:
        """The cells of every ballot that has one of these."""
        chosen = np.zeros(len(self.place), bool)
        chosen[self.ballot[cells]] = True
        return chosen[self.ballot]


def _parts(ballot: Positions, listed: Positions, person: Positions, voted: Mask, mixed: Mask) -> Positions:
    """Numbers that divide a `mixed` ballot's lines between candidates who never meet in a precinct."""
    own = np.flatnonzero(voted & ~mixed & (np.bincount(listed, mixed) > 0)[listed])
    people, part = int(person.max()) + 1, np.zeros(len(ballot), np.intp)
    if not len(own):
        return part
    head = np.zeros(int(ballot.max()) + 1, np.intp)
    head[ballot[own]] = person[own]
    field = (_joined(head[ballot[own]], person[own], people) + 1) * (
        np.bincount(person[own], minlength=people) > 0
    )
    found = field[person[mixed]]
    # Whoever has no votes in any precinct stays with the last field.
    part[mixed] = np.where(found > 0, greatest(found, ballot[mixed]) - found, 0)
    return part


def _joined(ones: Positions, others: Positions, count: int) -> Positions:
    """The connected component of each of `count` nodes, given the two ends of each edge."""
    distinct = combinations(ones, others)[1]
    graph = csr_array((np.ones(len(distinct), bool), (ones[distinct], others[distinct])), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1])
