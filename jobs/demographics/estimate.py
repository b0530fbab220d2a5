"""The best support for each group, and how it varies over resamples of the units."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from electorate.jobs.context import Context
from electorate.jobs.intervals import bootstrap
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.demographics import Votes, log_likelihood, maximise


def as_votes(two_party_voters: Floats, dem_votes: Floats) -> Votes:
    """Fresh arrays in one layout, so that each kernel is compiled once."""
    return Votes(
        np.array(two_party_voters, float, order="C"), np.array(dem_votes, float), np.ones(len(dem_votes))
    )


def _batch(votes: Votes) -> int:
    """How many searches take about 50 ms."""
    return max(1, 4_000_000 // (votes.voters.size * max(1, len(votes.voters) // 8) + 3000))


def _restart(random: np.random.Generator, votes: Votes) -> tuple[float, bool, Floats]:
    support, converged = maximise(random.uniform(0.02, 0.98, len(votes.voters)), votes, 0.0)
    return log_likelihood(support, votes), converged, support


def search(context: Context, votes: Votes, restarts: int) -> tuple[Floats, pd.DataFrame]:
    """The best support from random starts, and the `restarts` table."""
    outcomes = context.repeat("restart", restarts, _restart, context.tasks.share(votes), batch=_batch(votes))
    values, converged, supports = map(np.array, zip(*outcomes, strict=True))
    best = supports[values.argmax()]
    return best, pd.DataFrame(
        {
            "restart": np.arange(restarts),
            "log_likelihood": values,
            "converged": converged,
            "distance_from_best": np.abs(supports - best).max(axis=1),
        }
    )


def _refit(
    copies: Integers, random: np.random.Generator, elections: Sequence[tuple[Votes, Integers, Floats]]
) -> list[Floats]:
    supports = []
    for votes, places, best in elections:
        drawn = np.flatnonzero(copies[places])
        resample = Votes(
            votes.voters.take(drawn, axis=1), votes.dem_votes[drawn], copies[places[drawn]].astype(float)
        )
        support, _ = maximise(best, resample, 0.0)
        # A resample without any of a group says nothing about it; staying at the start would feign accuracy.
        unseen = ~resample.voters.any(axis=1)
        if unseen.any():
            support[unseen] = random.uniform(size=unseen.sum())
        supports.append(support)
    return supports


def resampled_support(
    context: Context, replicates: int, elections: Sequence[tuple[Votes, Integers, Floats]]
) -> Floats:
    """Support (elections, replicates, groups), with one draw of the units for all of the elections.

    An election is its votes, each unit's place among the units of all elections, and its best support.
    """
    units = 1 + max(places.max() for _, places, _ in elections)
    shared = context.tasks.share(elections)
    supports = bootstrap(context, units, replicates, _refit, shared, batch=_batch(elections[0][0]))
    return np.array(supports).swapaxes(0, 1)
