"""The bootstrap and the 90% intervals that every model reports."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from electorate.jobs.core.context import Context
from electorate.kernels.arrays import Floats

Outcome = TypeVar("Outcome")

TAILS = (0.05, 0.95)
NORMAL_TAILS = np.array([NormalDist().inv_cdf(tail) for tail in TAILS])


def interval(draws: ArrayLike) -> tuple[Floats, Floats]:
    """`low` and `high` over the first axis. They are NaN if there are no draws."""
    values = np.asarray(draws, dtype=float)
    low, high = np.quantile(values, TAILS, axis=0) if len(values) else np.full((2, *values.shape[1:]), np.nan)
    return low, high


def normal_interval(mean: Floats, sd: Floats) -> Floats:
    """`low` and `high`, as two rows."""
    return np.asarray(mean + np.outer(NORMAL_TAILS, sd))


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
