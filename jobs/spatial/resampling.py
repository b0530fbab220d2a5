"""A mixture's headline estimates, their bootstrap over districts, and the likelihood of held-out ones."""

from dataclasses import dataclass

import numpy as np

from electorate.jobs.core.context import Context
from electorate.jobs.spatial import polarization
from electorate.jobs.spatial.election import ElectionArrays
from electorate.jobs.spatial.mixture import ordered, to_parameters
from electorate.jobs.spatial.search import Mode, basin_hops, highest, polished
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.spatial_density import INTERCEPT, SLOPE, log_posterior, log_prior

CLUSTER_FIGURES = ("weight", "mean", "sd", "voter_share")
# With fewer, the bootstrap has too few distinct resamples for its tails to mean anything.
FEWEST_DISTRICTS = 8
RIVAL_MODES = 3
_FOLDS = 10


@dataclass(frozen=True)
class Estimates:
    """`clusters` has a row for each of `CLUSTER_FIGURES`. `polarization` is by population and metric."""

    clusters: Floats
    polarization: dict[tuple[str, str], float]
    district_means: Floats


def estimates_of(mixture: Floats, election: ElectionArrays, whole: ElectionArrays) -> Estimates:
    """`election` gave the mixture, and is `whole` or a resample of it. Every district gets a mean."""
    weight, mean, sd = to_parameters(mixture)
    chances = election.memberships(mixture)
    voters = election.counted_voters
    voter_share = chances @ voters / voters.sum()
    metrics = {
        "voters": polarization.of_voters(election, voter_share, mean, sd, chances),
        "candidates": polarization.of_candidates(election),
    }
    everyone = whole.voters
    positions = mean @ (chances if election is whole else whole.memberships(mixture))
    return Estimates(
        np.array([weight, mean, sd, voter_share]),
        {(population, name): value for population in metrics for name, value in metrics[population].items()},
        whole.by_district(everyone * positions) / whole.by_district(everyone),
    )


def independent_units(election: ElectionArrays) -> int:
    """Districts that share a midpoint say no more about the scale than one of them does."""
    # (−0.9 + 1.1) / 2 and (−1 + 1.2) / 2 differ in their last digits.
    return min(election.districts, len(np.unique(election.midpoint.round(9))))


def log_likelihood(election: ElectionArrays, mixture: Floats) -> float:
    prior = sum(map(log_prior, mixture[INTERCEPT], mixture[SLOPE]))
    return log_posterior(election.votes, mixture) - prior


def refitted(random: np.random.Generator, election: ElectionArrays, starts: list[Floats]) -> Mode:
    """The best mode for other data. It is free to leave those that it starts from."""
    best = highest([polished(start, election) for start in starts])
    return highest([best, *basin_hops(random, election, best, moves=2 * best.mixture.shape[1])])


def resampled_estimates(
    copies: Integers, random: np.random.Generator, whole: ElectionArrays, starts: list[Floats]
) -> Estimates:
    resample = whole.resampled(copies)
    return estimates_of(ordered(refitted(random, resample, starts).mixture, whole), resample, whole)


def _held_out(
    fold: tuple[np.random.Generator, Integers], whole: ElectionArrays, starts: list[Floats]
) -> float:
    random, held = fold
    mixture = refitted(random, whole.resampled(1 - held), starts).mixture
    return log_likelihood(whole.resampled(held), mixture)


def held_out_log_likelihood(
    context: Context, whole: ElectionArrays, districts: int, starts: list[Floats], batch: int
) -> float:
    """Summed over ten folds of districts, which are the same for every K. NaN with under three districts."""
    if districts < 3:
        return np.nan
    fold_of = context.random("folds").permutation(districts) % _FOLDS
    folds = [
        (context.random("fold", fold), (fold_of == fold).astype(int)) for fold in range(fold_of.max() + 1)
    ]
    return sum(context.tasks.map(_held_out, folds, min(batch, _FOLDS // 2), whole, starts))
