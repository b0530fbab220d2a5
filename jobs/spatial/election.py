"""One election's votes as arrays, which is all that a task needs."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from electorate.jobs.spatial.load import RACE
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.spatial_em import memberships
from electorate.kernels.spatial_layout import Votes, pack


@dataclass
class ElectionArrays:
    """Precincts sorted by race, a race being a district with one pair of candidates.

    Attributes:
        left_votes, right_votes, group: By precinct. `group` is a code, or −1 for none.
        sizes, district, left_position, right_position: By race. `district` is a code.
        copies: By race, how often it counts: 1, except in a resample.
        votes: The same votes, laid out for the kernels.
    """

    left_votes: Floats
    right_votes: Floats
    group: Integers
    sizes: Integers
    district: Integers
    left_position: Floats
    right_position: Floats
    copies: Floats
    votes: Votes = field(init=False)

    def __post_init__(self) -> None:
        self.votes, self._cells = pack(
            self.left_votes, self.right_votes, self.sizes, self.midpoint, self.copies
        )

    @classmethod
    def of(cls, precincts: pd.DataFrame) -> Self:
        """From a precincts table that is sorted by `RACE`."""
        races = precincts.groupby(RACE, sort=False).size().reset_index(name="size")
        grouped = "group" in precincts
        return cls(
            precincts["left_votes"].to_numpy(float),
            precincts["right_votes"].to_numpy(float),
            pd.factorize(precincts["group"], sort=True)[0] if grouped else np.full(len(precincts), -1),
            races["size"].to_numpy(np.int64),
            pd.factorize(races["district"])[0],
            races["left_position"].to_numpy(float),
            races["right_position"].to_numpy(float),
            np.ones(len(races)),
        )

    @property
    def districts(self) -> int:
        return int(self.district.max()) + 1

    @property
    def midpoint(self) -> Floats:
        return (self.left_position + self.right_position) / 2

    @property
    def voters(self) -> Floats:
        return self.left_votes + self.right_votes

    @property
    def counted_voters(self) -> Floats:
        return self.voters * np.repeat(self.copies, self.sizes)

    def candidates(self) -> list[tuple[Floats, Floats]]:
        """The left side's positions with how often each counts, then the right's.

        A candidate who is in several of a district's races is listed once.
        """
        sides = []
        for positions in (self.left_position, self.right_position):
            _, first = np.unique(self.district + 1j * positions, return_index=True)
            sides.append((positions[first], self.copies[first]))
        return sides

    def by_race(self, values: Floats) -> Floats:
        """Sum the last axis, which runs over precincts, within each race."""
        return np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes, axis=-1)

    def by_district(self, values: Floats) -> Floats:
        return np.bincount(self.district, self.by_race(values)).astype(float)

    def memberships(self, mixture: Floats) -> Floats:
        """The chance that each precinct is in each cluster: (clusters, precincts)."""
        return memberships(self.votes, mixture).reshape(mixture.shape[1], -1).take(self._cells, axis=1)

    def resampled(self, district_copies: Integers) -> Self:
        """The election with each district counted so many times, and left out at zero."""
        copies = district_copies[self.district].astype(float)
        races = copies > 0
        precincts = np.repeat(races, self.sizes)
        return replace(
            self,
            **{name: getattr(self, name)[precincts] for name in ("left_votes", "right_votes", "group")},
            **{name: getattr(self, name)[races] for name in ("sizes", *RACE)},
            copies=copies[races],
        )
