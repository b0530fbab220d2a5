"""Each precinct's lean, from the positions model, and the districts that precincts add up to."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from electorate.jobs.core.context import Context
from electorate.jobs.forecast.continuity import latest_races
from electorate.jobs.forecast.data import VOTES, History
from electorate.jobs.positions.leans import fit_leans
from electorate.kernels.arrays import Floats, Integers

# Only the posterior's means and variances are used, which need far shorter chains than its tails would.
_RESTARTS, _CHAINS, _DRAWS, _MAX_RHAT = 4, 2, 75, 1.2
_EDGE = 1e-12


@dataclass(frozen=True)
class Leans:
    """probit(share) = level[race] + slope[contest] × lean[precinct] + noise. The baseline has slope 1."""

    mean: Floats
    variance: Floats
    slope: Floats
    noise_variance: float
    converged: bool


def _means(group: Integers, values: Floats, weight: Floats) -> Floats:
    return np.bincount(group, weight * values) / np.bincount(group, weight)


def pooled_leans(context: Context, history: History, clusters: int) -> Leans:
    """The years' positions, averaged with the contests' weights."""
    votes, contests = history.votes, history.contests
    cells = votes[VOTES].assign(
        precinct=votes.precinct.astype(str).str.zfill(9),
        year=contests.year.to_numpy()[votes.contest],
        office=votes.contest,
        district=votes.race,
    )
    fitted = fit_leans(context, cells, clusters, _RESTARTS, _CHAINS, _DRAWS)
    weight = contests.groupby("year").weight.sum().to_numpy() / contests.weight.sum()
    unit = fitted.loadings[history.baseline].mean()
    mean, variance = -unit * weight @ fitted.mean[:-1], unit**2 * weight @ fitted.variance[:-1]
    if contests.by_district.all():
        # Nothing tells a district's voters from its candidates, so the race's level keeps both.
        _, race = np.unique(latest_races(history, contests.by_district), return_inverse=True)
        mean -= _means(race, mean, history.usual_turnout)[race]
    noise = float(fitted.noise_variance[history.baseline].mean())
    return Leans(
        mean - mean.mean(), variance, fitted.loadings / unit, noise, fitted.sample.rhat.max() < _MAX_RHAT
    )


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
