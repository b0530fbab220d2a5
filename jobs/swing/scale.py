"""The range of a quantity's real answers, which tells them from codes for no answer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from electorate.jobs.inputs.cells import Mask
from electorate.kernels.arrays import Floats

# With more distinct numbers than this, a column is a quantity and not a list of choices.
MOST_CHOICES = 12
# 77, 888, 98, 9997 and their like.
_LONG_CODES = [
    code
    for digits in range(2, 10)
    for code in (*(int(digit * digits) for digit in "5678"), *range(10**digits - 5, 10**digits))
]
_CODES = [*_LONG_CODES, *np.negative(_LONG_CODES), *range(-9, 0)]
_SHORT_CODES = (7, 8, 9)
# A count trails off with gaps, whereas a scale's last point is in use.
_LEAST_AT_LAST_POINT = 0.01


@dataclass(frozen=True)
class Scale:
    """`points` says whether it is a few whole numbers in a row, such as 1 to 7."""

    least: float
    most: float
    points: bool

    @classmethod
    def learn(cls, answers: Floats) -> Scale:
        given = answers[~np.isnan(answers)]
        distinct = np.unique(given)
        real = distinct[~np.isin(distinct, _CODES)]
        if len(real) < 2:
            return cls(distinct.min(initial=np.inf), distinct.max(initial=-np.inf), points=False)
        # The ANES gives -9 to -1 to any item, age included. On a scale such as -3 to 3, they are answers.
        below = int(np.cumprod(np.isin(-np.arange(1, 10), distinct)).sum())
        if below - 1 <= real[-1] <= 2 * below if real[0] == 0 else real[0] == 1 and real[-1] == below:
            real = np.union1d(real, np.arange(-below, 1))
        count = int(np.cumprod(real == real[0] + np.arange(len(real))).sum())
        short = cls(real[0], real[count - 1], points=True)
        rest = real[count:]
        if (
            2 <= count <= MOST_CHOICES
            and len(rest) <= len(_SHORT_CODES)
            and short.excludes(rest).all()
            and (not len(rest) or np.mean(given == short.most) >= _LEAST_AT_LAST_POINT)
        ):
            return short
        return cls(real[0], real[-1], points=False)

    def _beyond(self, values: Floats, spans: float) -> Mask:
        slack = spans * max(self.most - self.least, 0)
        return (values < self.least - slack) | (values > self.most + slack)

    def excludes(self, values: Floats) -> Mask:
        """Which values cannot be real answers."""
        off = self._beyond(values, 0)
        outside = values[off]
        code = np.isin(outside, _CODES)
        if self.points:
            off[off] = code | np.isin(outside, _SHORT_CODES) | self._beyond(outside, 4)
        else:
            off[off] = code & (self._beyond(outside, 1) | ((outside < 0) & (self.least >= 0)))
        return off

    def exceeded_by(self, values: Floats) -> Mask:
        """Which values lie further out than a larger sample of the same people would reach."""
        return self._beyond(values, 0 if self.points else 0.1)
