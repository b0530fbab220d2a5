"""Each group's voters and best support, and how that varies over resamples and in the posterior."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from electorate.jobs.core.context import Context
from electorate.jobs.core.sampling import Sample, sample_posterior
from electorate.jobs.demographics.load import UsableUnits
from electorate.jobs.demographics.settings import Settings
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.demographics import PackedVotes, adjusted_voters, log_likelihood, maximise, refitted


@dataclass(frozen=True)
class GroupVoters:
    """`all_voters` and those of the `two_party` are (groups, units), and `dem_votes` is (units,)."""

    all_voters: Floats
    two_party: Floats
    dem_votes: Floats


def group_voters(election: UsableUnits, turnout: Floats) -> GroupVoters:
    people = np.array(election.people.T, float, order="C")
    dem, rep, total = (np.array(election.votes[name]) for name in ("dem_votes", "rep_votes", "total_votes"))
    # Rounding can leave a unit a little short of its votes.
    counted = np.minimum(total, people.sum(axis=0))
    voters = adjusted_voters(people, turnout, counted) * (total / counted)
    return GroupVoters(voters, voters * (dem + rep) / total, dem)


class PointEstimate(NamedTuple):
    """An election to resample. `places` has each unit's index among the units of all the elections."""

    votes: PackedVotes
    places: Integers
    support: Floats


def _batch(votes: PackedVotes) -> int:
    """How many searches take about 50 ms."""
    return max(1, 8_000_000 // (votes.voters.size * max(1, len(votes.voters) // 8) + 3000))


def _restart(random: np.random.Generator, votes: PackedVotes) -> tuple[float, bool, Floats]:
    support, converged = maximise(random.uniform(0.02, 0.98, len(votes.voters)), votes, 0.0)
    return log_likelihood(support, votes, 0.0), converged, support


def search(context: Context, votes: PackedVotes, restarts: int) -> tuple[Floats, pd.DataFrame]:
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


def _resampled(random: np.random.Generator, elections: Sequence[PointEstimate], count: int) -> Floats:
    """A refit is far quicker than a call from Python, so one kernel makes `count` of them."""
    units = 1 + max(election.places.max() for election in elections)
    copies = random.multinomial(units, np.full(units, 1 / units), count)
    supports = np.array([refitted(best, votes, copies.take(places, 1)) for votes, places, best in elections])
    # A resample without any of a group says nothing about it; staying at the start would feign accuracy.
    return np.where(np.isnan(supports), random.uniform(size=supports.shape), supports)


def resampled_support(context: Context, replicates: int, elections: Sequence[PointEstimate]) -> Floats:
    """Support (elections, replicates, groups), with one draw of the units for all of the elections."""
    count, shared = min(replicates, _batch(elections[0].votes)), context.tasks.share(elections)
    parts = context.repeat("bootstrap", -(-replicates // count), _resampled, shared, count)
    return np.concatenate(parts, axis=1)[:, :replicates]


def _peak(votes: PackedVotes, best: Floats) -> Floats:
    """The chains move in log odds, where the peak is finite even if the best support is 0 or 1."""
    return np.asarray(logit(maximise(best.clip(1e-3, 1 - 1e-3), votes, 1.0)[0]))


def sample_support(context: Context, votes: PackedVotes, best: Floats, settings: Settings) -> Sample:
    """The posterior under a uniform prior, taking the model's variance as true."""
    target = context.tasks.share(votes)
    peak = context.tasks.run(_peak, target, best)
    return sample_posterior(context, "chain", target, peak, expit, settings.chains, settings.draws)
