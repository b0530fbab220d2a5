"""The bootstrap and the intervals that every model reports."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from electorate.jobs.core.context import Context
from electorate.kernels.arrays import Floats

Outcome = TypeVar("Outcome")


def tails(level: float) -> tuple[float, float]:
    """The quantiles at the ends of a central interval. Rounding makes them 0.05 and 0.95 exactly."""
    return round((1 - level) / 2, 12), round((1 + level) / 2, 12)


def interval(draws: ArrayLike, level: float) -> tuple[Floats, Floats]:
    """`low` and `high` over the first axis. They are NaN if there are no draws."""
    values = np.asarray(draws, dtype=float)
    if not len(values):
        values = np.full((1, *values.shape[1:]), np.nan)
    low, high = np.quantile(values, tails(level), axis=0)
    return low, high


def normal_interval(mean: Floats, sd: Floats, level: float) -> Floats:
    """`low` and `high`, as two rows."""
    return np.asarray(mean + np.outer([NormalDist().inv_cdf(tail) for tail in tails(level)], sd))


def _replicate(
    random: np.random.Generator, units: int, statistic: Callable[..., Outcome], *arguments: Any
) -> Outcome:
    copies = np.bincount(random.integers(units, size=units), minlength=units)
    return statistic(copies, random, *arguments)


def bootstrap(
    context: Context,
    units: int,
    replicates: int,
    statistic: Callable[..., Outcome],
    *arguments: Any,
    batch: int = 1,
) -> list[Outcome]:
    """Fan out `statistic(copies, random, *arguments)`; `copies` says how often each unit was drawn."""
    return context.repeat("bootstrap", replicates, _replicate, units, statistic, *arguments, batch=batch)
