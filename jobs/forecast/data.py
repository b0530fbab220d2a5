"""The checked inputs of a forecast. Rows refer to each other by their place in a table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from electorate.jobs.core.wording import UNNAMED, Parties
from electorate.kernels.arrays import Floats

# Enough for the whole House over nine elections.
MOST_RACES = 4000
PAIR = ["left_position", "right_position"]
VOTES = ["left_votes", "right_votes"]


@dataclass(frozen=True)
class History:
    """Past elections. A contest is one office in one year, and a race is one district of a contest.

    Attributes:
        precincts: The names of the units that the contests share.
        contests: year, office, by_district, and a weight that fades with age; oldest first.
        races: contest, district, left_position, right_position, incumbent, left_share; in the contests'
            order. `incumbent` is 1 for left, −1 for right, 0 for none, and NaN where not known.
        votes: precinct, race, contest, left_votes, right_votes; sorted by precinct, then race.
        office: The office to forecast, or None where only statewide contests are known.
        match_incumbents: Whether a candidate can be known again by their position.
    """

    precincts: pd.Index
    contests: pd.DataFrame
    races: pd.DataFrame
    votes: pd.DataFrame
    office: str | None
    match_incumbents: bool

    @property
    def baseline(self) -> list[int]:
        """The contests that the swing starts from: the last year's for this office, else all of that year."""
        last = self.contests[self.contests.year == self.contests.year.max()]
        return list(last.index[last.office == self.office]) or list(last.index)

    @cached_property
    def usual_turnout(self) -> Floats:
        """Each precinct's votes in an election like the baseline, from turnout = size × contest's factor."""
        precinct, contest = self.votes.precinct.to_numpy(), self.votes.contest.to_numpy()
        cast = (self.votes.left_votes + self.votes.right_votes).to_numpy()
        weight = self.contests.weight.to_numpy()[contest]
        by_precinct, by_contest = np.bincount(precinct, weight * cast), np.bincount(contest, cast)
        factor = np.ones(len(self.contests))
        for _ in range(10):
            size = by_precinct / np.bincount(precinct, weight * factor[contest])
            factor = by_contest / np.bincount(contest, size[precinct])
        return np.asarray(size * factor[self.baseline].mean())


@dataclass(frozen=True)
class Ballot:
    """The next election.

    Attributes:
        districts: district, left_position, right_position, incumbent. `safe` is the side of an unopposed
            candidate, or 0.
        rows: precinct (−1 where it has no past), district, voters, usual_voters (its past turnout)
            and id, as `next` spells it.
    """

    year: int
    districts: pd.DataFrame
    rows: pd.DataFrame


@dataclass(frozen=True)
class ForecastData:
    history: History
    ballot: Ballot
    polls: pd.DataFrame
    parties: Parties = UNNAMED
