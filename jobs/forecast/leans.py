"""Each precinct's lean, pooled over contests and with the precincts that vote like it.

    probit(left share) = level[race] + stretch[contest] × lean[precinct] + noise

Leans come from a mixture of normals, and the noise is Student-t on top of the binomial's. Thousands of
precincts settle the levels, stretches and mixture, so EM's point estimates are enough for those.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from electorate.jobs.forecast import priors
from electorate.jobs.forecast.data import History
from electorate.kernels.arrays import Floats, Integers

TOLERANCE = 1e-4
MAX_SWEEPS = 1000
# How many precincts' worth of weight the starting values keep, so that a tiny table stays finite.
PRIOR_PRECINCTS = 2.0


@dataclass(frozen=True)
class Leans:
    """`mean` and `variance` are by precinct, and `stretch` by contest; the anchors' stretch averages 1."""

    mean: Floats
    variance: Floats
    stretch: Floats
    noise_variance: float
    converged: bool


@dataclass(frozen=True)
class _Mixture:
    weight: Floats
    mean: Floats
    variance: Floats


def observed_probits(left_votes: Floats, right_votes: Floats) -> tuple[Floats, Floats]:
    """The probit of each left share and its binomial variance, with half a vote added to each side."""
    total = left_votes + right_votes + 1
    share = (left_votes + 0.5) / total
    probit = ndtri(share)
    return probit, share * (1 - share) / total * 2 * np.pi * np.exp(probit**2)


def _pool(measured: Floats, error_variance: Floats, mixture: _Mixture) -> tuple[Floats, Floats, _Mixture]:
    """Each lean's posterior mean and variance, and the mixture that fits those posteriors."""
    prior_mean, prior_variance = mixture.mean[:, None], mixture.variance[:, None]
    precision = 1 / (prior_variance + error_variance)
    gap = measured - prior_mean
    surprise = gap * gap * precision
    member = mixture.weight[:, None] * np.sqrt(precision) * np.exp(-0.5 * (surprise - surprise.min(axis=0)))
    member /= member.sum(axis=0)
    trust = prior_variance * precision
    mean = prior_mean + trust * gap
    first, second = member * mean, member * (mean * mean + trust * error_variance)
    size = member.sum(axis=1) + 1e-9
    centre = first.sum(axis=1) / size
    squares = second.sum(axis=1) - size * centre**2
    spread = (squares + PRIOR_PRECINCTS * np.var(measured) / len(size) + 1e-6) / (size + PRIOR_PRECINCTS)
    pooled = first.sum(axis=0)
    return pooled, second.sum(axis=0) - pooled**2, _Mixture(size / size.sum(), centre, spread)


def _means(group: Integers, values: Floats, weight: Floats) -> Floats:
    return np.bincount(group, weight * values) / np.bincount(group, weight)


def fit_leans(history: History, clusters: int) -> Leans:
    votes, anchors = history.votes, history.anchors
    precinct, race, contest = (votes[name].to_numpy() for name in ("precinct", "race", "contest"))
    probit, binomial = observed_probits(votes.left_votes.to_numpy(), votes.right_votes.to_numpy())
    recency = history.contests.weight.to_numpy()[contest]
    # Only a precinct that is seen twice can tell noise or stretch from lean.
    repeated = (np.bincount(precinct)[precinct] > 1).astype(float)

    noise_variance, stretch = priors.NOISE_SD**2, np.ones(len(history.contests))
    typical = np.ones(len(votes))
    level = _means(race, probit, 1 / (binomial + noise_variance))
    start = _means(precinct, probit - level[race], 1 / (binomial + noise_variance))
    mixture = _Mixture(
        np.full(clusters, 1 / clusters),
        np.quantile(start, (np.arange(clusters) + 0.5) / clusters),
        np.full(clusters, np.var(start) / clusters + noise_variance),
    )
    for _ in range(MAX_SWEEPS):
        error_variance = binomial + noise_variance
        weight, row_stretch = typical / error_variance, stretch[contest]
        evidence = recency * weight * row_stretch
        precision = np.bincount(precinct, evidence * row_stretch)
        measured = np.bincount(precinct, evidence * (probit - level[race])) / precision
        mean, variance, mixture = _pool(measured, 1 / precision, mixture)
        lean, lean_variance = mean[precinct], variance[precinct]

        previous, level = level, _means(race, probit - row_stretch * lean, weight)
        offset = probit - level[race]
        squared_error = (offset - row_stretch * lean) ** 2 + row_stretch**2 * lean_variance
        pull = priors.STRETCH_SD**-2
        stretch = (np.bincount(contest, repeated * weight * offset * lean) + pull) / (
            np.bincount(contest, repeated * weight * (lean * lean + lean_variance)) + pull
        )
        # Only the products of stretch and lean are identified.
        unit = stretch[anchors].mean()
        stretch /= unit
        mixture = _Mixture(mixture.weight, mixture.mean * unit, mixture.variance * unit**2)

        typical = (priors.NOISE_DEGREES + 1) / (priors.NOISE_DEGREES + squared_error / error_variance)
        # Fisher scoring for the variance that is left beyond the binomial's.
        information = repeated * recency / error_variance**2
        prior_information = PRIOR_PRECINCTS / priors.NOISE_SD**4
        excess = information @ (typical * squared_error - binomial) + prior_information * priors.NOISE_SD**2
        noise_variance = max(excess / (information.sum() + prior_information), 1e-6)
        if converged := bool(np.abs(level - previous).max() < TOLERANCE):
            break
    degrees = priors.NOISE_DEGREES
    return Leans(mean - mean.mean(), variance, stretch, noise_variance * degrees / (degrees - 2), converged)
