"""The Student t that every error of a simulated election follows."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtri, stdtrit

from electorate.jobs.forecast.priors import DEGREES
from electorate.kernels import regression

Singles = NDArray[np.float32]
Ranks = NDArray[np.uint16]

T_VARIANCE = DEGREES / (DEGREES - 2)
# The scale of a Student t that has the 90% interval of a standard normal.
T_SCALE = float(ndtri(0.95) / stdtrit(DEGREES, 0.95))


@cache
def _quantiles(degrees: float) -> Singles:
    lower = stdtrit(degrees, (np.arange(2**15) + 0.5) / 2**16)
    return np.concatenate([lower, -lower]).astype(np.float32)


def random_ranks(random: np.random.Generator, rows: int, draws: int) -> Ranks:
    """Places in a table of quantiles, which is many times as fast as NumPy's own distributions."""
    bits = random.bit_generator.random_raw((rows, -(-draws // 4)))
    return np.asarray(bits).view(np.uint16)[:, :draws]


def student_t(ranks: Ranks) -> Singles:
    return _quantiles(DEGREES).take(ranks)


def normal(ranks: Ranks) -> Singles:
    return _quantiles(np.inf).take(ranks)


@cache
def scale_as_fitted() -> float:
    """The scale that the regression finds for a unit t. Its own tails are heavier, to withstand bad data."""
    squares, degrees = _quantiles(DEGREES).astype(float) ** 2, regression.DEGREES
    return float(
        brentq(lambda scale: np.mean((degrees + 1) * squares / (degrees * scale**2 + squares)) - 1, 0.1, 9)
    )
