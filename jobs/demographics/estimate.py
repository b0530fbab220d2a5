"""The best support for each group, and how it varies over resamples of the units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import bootstrap
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.demographics import Blocks, log_likelihood, maximise


class Fitted(NamedTuple):
    """An election to resample. `places` has each unit's index among the units of all the elections."""

    votes: Blocks
    places: Integers
    support: Floats


def _batch(votes: Blocks) -> int:
    """How many searches take about 50 ms."""
    return max(1, 8_000_000 // (votes.voters.size * max(1, len(votes.voters) // 8) + 3000))


def _restart(random: np.random.Generator, votes: Blocks) -> tuple[float, bool, Floats]:
    support, converged = maximise(random.uniform(0.02, 0.98, len(votes.voters)), votes, 0.0)
    return log_likelihood(support, votes, 0.0), converged, support


def search(context: Context, votes: Blocks, restarts: int) -> tuple[Floats, pd.DataFrame]:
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


def _refit(copies: Integers, random: np.random.Generator, elections: Sequence[Fitted]) -> list[Floats]:
    supports = []
    for votes, places, best in elections:
        resample = votes.weighted(copies[places])
        support, _ = maximise(best, resample, 0.0)
        # A resample without any of a group says nothing about it; staying at the start would feign accuracy.
        unseen = resample.voters @ resample.copies == 0
        if unseen.any():
            support[unseen] = random.uniform(size=unseen.sum())
        supports.append(support)
    return supports


def resampled_support(context: Context, replicates: int, elections: Sequence[Fitted]) -> Floats:
    """Support (elections, replicates, groups), with one draw of the units for all of the elections."""
    units = 1 + max(election.places.max() for election in elections)
    shared = context.tasks.share(elections)
    supports = bootstrap(context, units, replicates, _refit, shared, batch=_batch(elections[0].votes))
    return np.array(supports).swapaxes(0, 1)
