"""Refits on resampled districts: the bootstrap, and the likelihood of held-out districts."""

import numpy as np

from electorate.jobs.core.context import Context
from electorate.jobs.spatial.election import Election, Packed
from electorate.jobs.spatial.estimates import Estimates, estimates_of
from electorate.jobs.spatial.mixture import ordered
from electorate.jobs.spatial.moves import Mode, climbed, highest, polished
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.spatial_density import INTERCEPT, SLOPE, log_posterior, log_prior

# With fewer, the bootstrap has too few distinct resamples for its tails to mean anything.
FEWEST_DISTRICTS = 8
RIVAL_MODES = 3
_FOLDS = 10


def independent_units(election: Election) -> int:
    """Districts that share a midpoint say no more about the scale than one of them does."""
    # (−0.9 + 1.1) / 2 and (−1 + 1.2) / 2 differ in their last digits.
    return min(election.districts, len(np.unique(election.midpoint.round(9))))


def log_likelihood(packed: Packed, mixture: Floats) -> float:
    prior = sum(map(log_prior, mixture[INTERCEPT], mixture[SLOPE]))
    return log_posterior(packed.votes, mixture) - prior


def refitted(random: np.random.Generator, packed: Packed, starts: list[Floats]) -> Mode:
    """The best mode for other data. It is free to leave those that it starts from."""
    best = highest([polished(packed, start) for start in starts])
    return highest([best, *climbed(random, packed, best, moves=2 * best.mixture.shape[1])])


def resampled_estimates(
    copies: Integers, random: np.random.Generator, whole: Packed, starts: list[Floats]
) -> Estimates:
    resample = Packed(whole.election.resampled(copies))
    return estimates_of(ordered(refitted(random, resample, starts).mixture, whole.election), resample, whole)


def _held_out(fold: tuple[np.random.Generator, Integers], whole: Packed, starts: list[Floats]) -> float:
    random, held = fold
    mixture = refitted(random, Packed(whole.election.resampled(1 - held)), starts).mixture
    return log_likelihood(Packed(whole.election.resampled(held)), mixture)


def held_out_log_likelihood(
    context: Context, whole: Packed, districts: int, starts: list[Floats], batch: int
) -> float:
    """Summed over ten folds of districts, which are the same for every K. NaN with under three districts."""
    if districts < 3:
        return np.nan
    fold_of = context.random("folds").permutation(districts) % _FOLDS
    folds = [
        (context.random("fold", fold), (fold_of == fold).astype(int)) for fold in range(fold_of.max() + 1)
    ]
    return sum(context.tasks.map(_held_out, folds, min(batch, _FOLDS // 2), whole, starts))
