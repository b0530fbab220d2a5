"""exp, log and the normal tails without branches or calls, for `Lanes` and for loops that LLVM vectorises.

A call to libm would stop either from using SIMD. Each function takes lanes or one float.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import erfcx

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import helper
from electorate.kernels.lanes import (
    Lanes,
    add_to_bits,
    if_less,
    keep_bits,
    polynomial,
    set_bits,
    shift_bits_left,
    shift_bits_right,
)

LN2 = math.log(2)
LOG2_E = 1 / LN2
ROOT_TWO_PI = math.sqrt(2 * math.pi)


def _interpolated(function: Callable[[Floats], Floats], degree: int, radius: float) -> tuple[float, ...]:
    """Power-series coefficients of the Chebyshev interpolant on [−radius, radius]."""
    series = np.polynomial.Chebyshev.interpolate(function, degree, domain=(-radius, radius))
    return tuple(np.asarray(series.convert(kind=np.polynomial.Polynomial).coef, dtype=float).tolist())


def _scaled_tail(u: Floats) -> Floats:
    """Φ(−z) exp(z²/2) / t, where t = (u + 1)/2 = 4/(4 + z). It is smooth all the way out to z = ∞."""
    t = (u + 1) / 2
    return erfcx((4 / t - 4) / math.sqrt(2)) / (2 * t)


_EXP2 = _interpolated(np.exp2, 9, 0.5)
_SINGLE_EXP2 = _interpolated(np.exp2, 4, 0.5)
_TAIL = _interpolated(_scaled_tail, 22, 1.0)
_ATANH = tuple(2 / (2 * power + 1) for power in range(10))

# Adding this rounds a float to a whole number, and leaves that number plus the exponent bias in its low bits.
_ROUNDER, _SINGLE_ROUNDER = 1.5 * 2.0**52 + 1023, 1.5 * 2.0**23 + 127
_SINGLE_SIGN = -(2**31)
_SIGN, _MANTISSA = -(2**63), 2**52 - 1
_ONE, _ROOT_HALF, _TWO_TO_52 = (int(np.float64(x).view(np.int64)) for x in (1, math.sqrt(0.5), 2.0**52))
_TO_ONE = _ONE - _ROOT_HALF


@helper
def minus_magnitude(x: Lanes) -> Lanes:
    return set_bits(x, _SIGN)


@helper
def exp2(x: Lanes) -> Lanes:
    """2^x for x < 1023, to 2e-14 of its value. Below −1022.5 it is 0."""
    x = if_less(x, -1023.0, -1023.0, x)
    rounded = x + _ROUNDER
    return polynomial(x - (rounded - _ROUNDER), _EXP2) * shift_bits_left(rounded, 52)


@helper
def single_decay(x: Lanes) -> Lanes:
    """2^−|x| for lanes in single precision, to 4e-6 of its value.

    It stops at 2⁻⁸⁰, which keeps later products clear of subnormal numbers, which are slow.
    """
    x = set_bits(x, _SINGLE_SIGN)
    x = if_less(x, -80.0, -80.0, x)
    rounded = x + _SINGLE_ROUNDER
    return polynomial(x - (rounded - _SINGLE_ROUNDER), _SINGLE_EXP2) * shift_bits_left(rounded, 23)


@helper
def exp(x: Lanes) -> Lanes:
    """e^x for x < 709."""
    return exp2(x * LOG2_E)


@helper
def log(x: Lanes) -> Lanes:
    """The natural logarithm of a positive, finite, normal float."""
    # Split x into 2^exponent times a mantissa in [√½, √2), whose log is 2 atanh((m − 1)/(m + 1)).
    shifted = add_to_bits(x, _TO_ONE)
    exponent = set_bits(shift_bits_right(shifted, 52), _TWO_TO_52) - (2.0**52 + 1023)
    mantissa = add_to_bits(keep_bits(shifted, _MANTISSA), _ROOT_HALF)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent * LN2 + ratio * polynomial(ratio * ratio, _ATANH)


@helper
def normal_tails(z: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """log Φ(z), log Φ(−z), φ(z)/Φ(z) and φ(z)/Φ(−z), accurate far into both tails."""
    t = 4.0 / (4.0 - minus_magnitude(z))
    scaled_tail = t * polynomial(2.0 * t - 1.0, _TAIL)
    log_bell = -0.5 * z * z
    bell = exp(log_bell)
    tail = scaled_tail * bell
    body = 1.0 - tail
    log_tail = log(scaled_tail) + log_bell
    # The second term restores what rounding took from 1 − tail.
    log_body = log(body) + ((1.0 - body) - tail)
    tail_hazard = 1.0 / (ROOT_TWO_PI * scaled_tail)
    body_hazard = bell / (ROOT_TWO_PI * body)
    return (
        if_less(z, 0.0, log_tail, log_body),
        if_less(z, 0.0, log_body, log_tail),
        if_less(z, 0.0, tail_hazard, body_hazard),
        if_less(z, 0.0, body_hazard, tail_hazard),
    )
