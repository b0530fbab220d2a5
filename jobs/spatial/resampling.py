"""A mixture's headline estimates, their bootstrap over districts, and the likelihood of held-out ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.jobs.core.context import Context
from electorate.jobs.spatial import polarization
from electorate.jobs.spatial.election import ElectionArrays
from electorate.jobs.spatial.mixture import ordered, to_parameters
from electorate.jobs.spatial.search import Mode, random_moves
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.spatial_density import log_likelihood
from electorate.kernels.spatial_em import climb

CLUSTER_FIGURES = ("weight", "mean", "sd", "voter_share")
# With fewer, the bootstrap has too few distinct resamples for its tails to mean anything.
FEWEST_DISTRICTS = 8
RIVAL_MODES = 3
_FOLDS = 10
_RESAMPLES_AT_ONCE = 25
# In log units. Resamples differ by hundreds.
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Estimates:
    """`clusters` has a row for each of `CLUSTER_FIGURES`. `copies` says how often each district counted."""

    copies: Integers
    clusters: Floats
    consolidation: float
    district_means: Floats


def estimates_of(mixture: Floats, election: ElectionArrays, copies: Integers) -> Estimates:
    """A district that does not count gets a mean too."""
    weight, mean, sd = to_parameters(mixture)
    chances, voters = (
        election.memberships(mixture),
        election.voters * copies[election.district][election.race],
    )
    return Estimates(
        copies,
        np.array([weight, mean, sd, chances @ voters / voters.sum()]),
        polarization.consolidation(election.group, voters, chances, mean, sd),
        election.by_district(mean @ chances * election.voters) / election.district_voters,
    )


def polarization_of(estimates: list[Estimates], election: ElectionArrays) -> pd.DataFrame:
    """The `value` of each `population` and `metric`, for each of the estimates, numbered as `resample`."""
    parts = []
    for first in range(0, len(estimates), _RESAMPLES_AT_ONCE):
        some = estimates[first : first + _RESAMPLES_AT_ONCE]
        _, mean, sd, voter_share = np.stack([one.clusters for one in some], axis=1)
        voters = polarization.of_voters(voter_share, mean, sd)
        if election.group.max() >= 0:
            voters["consolidation"] = np.array([one.consolidation for one in some])
        candidates = polarization.of_candidates(election, np.array([one.copies for one in some]))
        parts.append(np.transpose([*voters.values(), *candidates.values()]))
    resample, figure = np.indices((len(estimates), len(voters) + len(candidates))).reshape(2, -1)
    return pd.DataFrame(
        {
            "resample": resample,
            "population": np.where(figure < len(voters), "voters", "candidates"),
            "metric": np.array([*voters, *candidates])[figure],
            "value": np.concatenate(parts).ravel(),
        }
    )


def independent_units(election: ElectionArrays) -> int:
    """Districts that share a midpoint say no more about the scale than one of them does."""
    # (−0.9 + 1.1) / 2 and (−1 + 1.2) / 2 differ in their last digits.
    return min(election.districts, len(np.unique(election.midpoint.round(9))))


def refitted(random: np.random.Generator, election: ElectionArrays, copies: Integers, starts: Floats) -> Mode:
    """The best mode when each district counts so many times. It is free to leave those it starts from."""
    clusters = starts.shape[2]
    moves = random_moves(random, election, 2 * clusters, clusters)
    mixtures, heights = climb(election.resampled_votes(copies), starts, moves, _TOLERANCE, True)
    return Mode(mixtures[heights.argmax()], heights.max())


def resampled_estimates(
    copies: Integers, random: np.random.Generator, election: ElectionArrays, starts: Floats
) -> Estimates:
    return estimates_of(
        ordered(refitted(random, election, copies, starts).mixture, election), election, copies
    )


def _held_out(fold: tuple[np.random.Generator, Integers], election: ElectionArrays, starts: Floats) -> float:
    random, held = fold
    return log_likelihood(
        election.resampled_votes(held), refitted(random, election, 1 - held, starts).mixture
    )


def held_out_log_likelihood(
    context: Context, whole: ElectionArrays, districts: int, starts: Floats, batch: int
) -> float:
    """Summed over ten folds of districts, which are the same for every K. NaN with under three districts."""
    if districts < 3:
        return np.nan
    fold_of = context.random("folds").permutation(districts) % _FOLDS
    folds = [
        (context.random("fold", fold), (fold_of == fold).astype(int)) for fold in range(fold_of.max() + 1)
    ]
    return sum(context.tasks.map(_held_out, folds, min(batch, _FOLDS // 2), whole, starts))
