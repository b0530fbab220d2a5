"""One election's votes as arrays, which is all that a task needs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from electorate.jobs.spatial.load import RACE
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.spatial_chains import AnchoredTarget, anchored_target
from electorate.kernels.spatial_density import memberships
from electorate.kernels.spatial_layout import Votes, pack, reweighted, spread
from electorate.kernels.spatial_powell import PowellTarget, single_votes


@dataclass
class ElectionArrays:
    """Precincts sorted by race, a race being a district with one pair of candidates.

    Attributes:
        left_votes, right_votes, group: By precinct. `group` is a code, or −1 for none.
        sizes, district, left_position, right_position: By race. `district` is a code.
        votes: The same votes, laid out for the kernels.
    """

    left_votes: Floats
    right_votes: Floats
    group: Integers
    sizes: Integers
    district: Integers
    left_position: Floats
    right_position: Floats
    votes: Votes = field(init=False)

    def __post_init__(self) -> None:
        self.votes, self._cells, self._column_races = pack(
            self.left_votes, self.right_votes, self.sizes, self.midpoint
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
        )

    @cached_property
    def districts(self) -> int:
        return int(self.district.max()) + 1

    @cached_property
    def midpoint(self) -> Floats:
        return (self.left_position + self.right_position) / 2

    @cached_property
    def median_midpoint(self) -> float:
        return float(np.median(self.midpoint))

    @cached_property
    def mean_gap(self) -> float:
        return float(np.mean(self.right_position - self.left_position))

    @cached_property
    def race(self) -> Integers:
        """Each precinct's."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def powell_target(self) -> PowellTarget:
        return PowellTarget(single_votes(self.votes))

    @cached_property
    def voters(self) -> Floats:
        return self.left_votes + self.right_votes

    @cached_property
    def district_voters(self) -> Floats:
        return self.by_district(self.voters)

    def candidates(self) -> list[tuple[Floats, Integers]]:
        """The left side's positions with their districts, then the right's.

        A candidate who is in several of a district's races is listed once.
        """
        sides = []
        for positions in (self.left_position, self.right_position):
            _, first = np.unique(self.district + 1j * positions, return_index=True)
            sides.append((positions[first], self.district[first]))
        return sides

    def by_race(self, values: Floats) -> Floats:
        """Sum the last axis, which runs over precincts, within each race."""
        return np.add.reduceat(values, self.sizes.cumsum() - self.sizes, axis=-1)

    def by_district(self, values: Floats) -> Floats:
        return np.bincount(self.district, self.by_race(values)).astype(float)

    def memberships(self, mixture: Floats, left_votes: Floats | None = None) -> Floats:
        """The chance that each precinct is in each cluster: (clusters, precincts).

        Args:
            left_votes: Other votes than the real ones, from the same turnout.
        """
        votes = self.votes
        if left_votes is not None:
            left = spread(left_votes, self._cells, len(votes.left))
            votes = votes._replace(left=left, right=votes.left + votes.right - left)
        return memberships(votes, mixture).reshape(mixture.shape[1], -1).take(self._cells, axis=1)

    def anchored(self, mixture: Floats) -> AnchoredTarget:
        """The posterior for chains that stay near `mixture`."""
        return anchored_target(self.left_votes, self.right_votes, self.sizes, self.midpoint, mixture)

    def resampled_votes(self, district_copies: Integers) -> Votes:
        """With each district counted so many times, and left out at zero."""
        return reweighted(self.votes, district_copies[self.district[self._column_races]].astype(float))
