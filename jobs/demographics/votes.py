"""Each group's voters in each unit, worked out from its people and the unit's votes."""

from dataclasses import dataclass

import numpy as np

from electorate.jobs.demographics.load import Election
from electorate.kernels.arrays import Floats
from electorate.kernels.demographics import adjusted_voters


@dataclass(frozen=True)
class Votes:
    """`all_voters` and those of the `two_party` are (groups, units), and `dem_votes` is (units,)."""

    all_voters: Floats
    two_party: Floats
    dem_votes: Floats


def votes_of(election: Election) -> Votes:
    people = np.array(election.people.T, float, order="C")
    turnout = np.full(len(people), 0.5) if election.turnout is None else np.array(election.turnout, float)
    dem, rep, total = (np.array(election.votes[name]) for name in ("dem_votes", "rep_votes", "total_votes"))
    # Rounding can leave a unit a little short of its votes.
    counted = np.minimum(total, people.sum(axis=0))
    voters = adjusted_voters(people, turnout, counted) * (total / counted)
    return Votes(voters, voters * (dem + rep) / total, dem)
