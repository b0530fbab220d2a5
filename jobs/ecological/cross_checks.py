"""The two older methods, which courts expect to see beside a model's estimates."""

import numpy as np

from electorate.jobs.core.crosstabs.uncertainty import ratio, shares_of
from electorate.jobs.ecological.contest import Contest
from electorate.kernels.arrays import Floats, Integers

HOMOGENEOUS = 0.9


def goodman(contest: Contest) -> Floats:
    """Least squares of the choices' shares on the groups', weighted by the units' people.

    With abstention this is the double regression: a choice's rate over the rate of voting.
    """
    people, votes = contest.margins.people, contest.margins.votes
    scale = np.sqrt(people.sum(axis=1, keepdims=True))
    rates, _, rank, _ = np.linalg.lstsq(people / scale, votes / scale)
    return shares_of(rates if rank == people.shape[1] else np.full_like(rates, np.nan), contest.counted)


def homogeneous(contest: Contest) -> tuple[Floats, Integers]:
    """The vote of the units where a group is at least nine tenths of the people, and how many those are."""
    people, votes = contest.margins.people, contest.margins.votes[:, contest.counted]
    alike = people >= HOMOGENEOUS * people.sum(axis=1, keepdims=True)
    sums = alike.T @ votes
    return ratio(sums, sums.sum(axis=1, keepdims=True)), alike.sum(axis=0)
