"""From precincts' leans to their district's vote share, and back."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from electorate.kernels.arrays import Floats, Integers

KNOTS = 17
_EDGE = 1e-12


@dataclass(frozen=True)
class Electorates:
    """Several districts' voters, by precinct. A precinct's probit is Normal(level + centre, variance)."""

    district: Integers
    voters: Floats
    centre: Floats
    variance: Floats

    def average(self, values: Floats) -> Floats:
        return np.bincount(self.district, self.voters * values) / np.bincount(self.district, self.voters)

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

    def chance_variance(self, variance: Floats) -> Floats:
        """What independent errors of the precincts add to the variance of each district's level."""
        return self.average(self.voters * variance) / np.bincount(self.district, self.voters)
