"""Each precinct's lean, pooled over contests and with the precincts that vote like it.

    probit(left share) = level[race] + slope[contest] × lean[precinct] + noise

Leans come from a mixture of normals, and the noise is Student-t on top of the binomial's. Thousands of
precincts settle the levels, slopes and mixture, so EM's point estimates are enough for those.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from electorate.jobs.forecast import priors
from electorate.jobs.forecast.data import History
from electorate.kernels.arrays import Floats, Integers

KNOTS = 17
_EDGE = 1e-12


TOLERANCE = 1e-4
MAX_SWEEPS = 1000
# How many precincts' worth of weight the starting values keep, so that a tiny table stays finite.
PRIOR_PRECINCTS = 2.0


@dataclass(frozen=True)
class Leans:
    """`mean` and `variance` are by precinct, and `slope` by contest; the baseline's slope averages 1."""

    mean: Floats
    variance: Floats
    slope: Floats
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
    distance = gap * gap * precision
    responsibility = (
        mixture.weight[:, None] * np.sqrt(precision) * np.exp(-0.5 * (distance - distance.min(axis=0)))
    )
    responsibility /= responsibility.sum(axis=0)
    reliability = prior_variance * precision
    mean = prior_mean + reliability * gap
    first, second = responsibility * mean, responsibility * (mean * mean + reliability * error_variance)
    size = responsibility.sum(axis=1) + 1e-9
    centre = first.sum(axis=1) / size
    squares = second.sum(axis=1) - size * centre**2
    spread = (squares + PRIOR_PRECINCTS * np.var(measured) / len(size) + 1e-6) / (size + PRIOR_PRECINCTS)
    pooled = first.sum(axis=0)
    return pooled, second.sum(axis=0) - pooled**2, _Mixture(size / size.sum(), centre, spread)


def _means(group: Integers, values: Floats, weight: Floats) -> Floats:
    return np.bincount(group, weight * values) / np.bincount(group, weight)


def fit_leans(history: History, clusters: int) -> Leans:
    votes, baseline = history.votes, history.baseline
    precinct, race, contest = (votes[name].to_numpy() for name in ("precinct", "race", "contest"))
    probit, binomial = observed_probits(votes.left_votes.to_numpy(), votes.right_votes.to_numpy())
    recency = history.contests.weight.to_numpy()[contest]
    # Only a precinct that is seen twice can tell noise or slope from lean.
    repeated = (np.bincount(precinct)[precinct] > 1).astype(float)

    noise_variance, slope = priors.NOISE_SD**2, np.ones(len(history.contests))
    t_weight = np.ones(len(votes))
    level = _means(race, probit, 1 / (binomial + noise_variance))
    start = _means(precinct, probit - level[race], 1 / (binomial + noise_variance))
    mixture = _Mixture(
        np.full(clusters, 1 / clusters),
        np.quantile(start, (np.arange(clusters) + 0.5) / clusters),
        np.full(clusters, np.var(start) / clusters + noise_variance),
    )
    for _ in range(MAX_SWEEPS):
        error_variance = binomial + noise_variance
        weight, row_slope = t_weight / error_variance, slope[contest]
        evidence = recency * weight * row_slope
        precision = np.bincount(precinct, evidence * row_slope)
        measured = np.bincount(precinct, evidence * (probit - level[race])) / precision
        mean, variance, mixture = _pool(measured, 1 / precision, mixture)
        lean, lean_variance = mean[precinct], variance[precinct]

        previous, level = level, _means(race, probit - row_slope * lean, weight)
        offset = probit - level[race]
        squared_error = (offset - row_slope * lean) ** 2 + row_slope**2 * lean_variance
        prior_precision = priors.SLOPE_SD**-2
        slope = (np.bincount(contest, repeated * weight * offset * lean) + prior_precision) / (
            np.bincount(contest, repeated * weight * (lean * lean + lean_variance)) + prior_precision
        )
        # Only the products of slope and lean are identified.
        unit = slope[baseline].mean()
        slope /= unit
        mixture = _Mixture(mixture.weight, mixture.mean * unit, mixture.variance * unit**2)

        t_weight = (priors.NOISE_DEGREES + 1) / (priors.NOISE_DEGREES + squared_error / error_variance)
        # Fisher scoring for the variance that is left beyond the binomial's.
        information = repeated * recency / error_variance**2
        prior_information = PRIOR_PRECINCTS / priors.NOISE_SD**4
        excess = information @ (t_weight * squared_error - binomial) + prior_information * priors.NOISE_SD**2
        noise_variance = max(excess / (information.sum() + prior_information), 1e-6)
        if converged := bool(np.abs(level - previous).max() < TOLERANCE):
            break
    degrees = priors.NOISE_DEGREES
    return Leans(mean - mean.mean(), variance, slope, noise_variance * degrees / (degrees - 2), converged)


@dataclass(frozen=True)
class Electorates:
    """Several districts' voters, by precinct. A precinct's probit is Normal(level + centre, variance)."""

    district: Integers
    voters: Floats
    centre: Floats
    variance: Floats

    def average(self, values: Floats) -> Floats:
        return _means(self.district, values, self.voters)

    def probit_share(self, level: Floats) -> Floats:
        """The probit of each district's expected left share, which is close to linear in its level."""
        share = self.average(ndtr((level[self.district] + self.centre) / np.sqrt(1 + self.variance)))
        return np.asarray(ndtri(np.clip(share, _EDGE, 1 - _EDGE)))

    def shares(self, levels: Floats) -> Floats:
        """Left shares for (draws, districts) of levels. Precincts are summed only at a few knots."""
        knots = np.linspace(levels.min(axis=0), levels.max(axis=0), KNOTS)
        curves = np.array([self.probit_share(level) for level in knots])
        probits = [np.interp(*district) for district in zip(levels.T, knots.T, curves.T, strict=True)]
        return np.asarray(ndtr(np.transpose(probits)))

    def levels(self, share: Floats) -> Floats:
        """The level at which each district gives the left this share, by Newton's method."""
        target = ndtri(share)
        level: Floats = target - self.average(self.centre)
        step = 1e-5
        for _ in range(6):
            reached = self.probit_share(level)
            level = level + (target - reached) * step / (self.probit_share(level + step) - reached)
        return level

    def sampling_variance(self, variance: Floats) -> Floats:
        """What independent errors of the precincts add to the variance of each district's level."""
        return self.average(self.voters * variance) / np.bincount(self.district, self.voters)
