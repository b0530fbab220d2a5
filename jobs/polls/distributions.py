"""A distribution for each day, from scipy.special: importing scipy.stats would take longer than the fit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincc, betaincinv, stdtr, stdtrit

from electorate.kernels.arrays import Floats


@dataclass(frozen=True)
class StudentT:
    degrees_of_freedom: int
    mean: Floats
    scale: Floats

    def quantile(self, chance: float) -> Floats:
        return self.mean + self.scale * stdtrit(self.degrees_of_freedom, chance)

    def chance_above(self, value: Floats | float, days: int | slice) -> Floats:
        return np.asarray(stdtr(self.degrees_of_freedom, (self.mean[days] - value) / self.scale[days]))

    def on_line(self, offset: float, slope: float, scatter: float) -> "StudentT":
        """The distribution of `offset` + `slope` × this variable + an error whose scale is `scatter`."""
        scale = np.hypot(slope * self.scale, scatter)
        return StudentT(self.degrees_of_freedom, offset + slope * self.mean, scale)


@dataclass(frozen=True)
class Beta:
    """The distribution of `offset` + `slope` × a Beta variable."""

    alpha: Floats
    beta: Floats
    offset: float = 0
    slope: float = 1

    @property
    def mean(self) -> Floats:
        return self.offset + self.slope * self.alpha / (self.alpha + self.beta)

    def quantile(self, chance: float) -> Floats:
        return self.offset + self.slope * betaincinv(self.alpha, self.beta, chance)

    def chance_above(self, value: Floats | float, days: int | slice) -> Floats:
        share = np.clip((value - self.offset) / self.slope, 0, 1)
        return np.asarray(betaincc(self.alpha[days], self.beta[days], share))


Distribution = StudentT | Beta
