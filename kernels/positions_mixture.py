"""The mixture of normals over precincts' positions, as a target for Powell's method."""

import math
from typing import NamedTuple

import numpy as np

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import kernel
from electorate.kernels.special import exp, log
from electorate.kernels.target import density_of

WEIGHT, MEAN, SD = range(3)
# Of the sd of all positions. A narrower cluster would only fit a few precincts' noise.
NARROWEST_CLUSTER = 0.15


class MixtureTarget(NamedTuple):
    """Measured positions in standard units, in bins of some precincts, with an error variance each."""

    position: Floats
    error: Floats
    precincts: Floats


@kernel
def as_mixture(point: Floats) -> Floats:
    """From the optimiser's coordinates: K log weights, K means, and the logs of K sds' excess."""
    mixture, total = np.empty((3, len(point) // 3)), 0.0
    for k in range(mixture.shape[1]):
        mixture[WEIGHT, k] = math.exp(point[k])
        mixture[MEAN, k] = point[mixture.shape[1] + k]
        mixture[SD, k] = NARROWEST_CLUSTER + math.exp(point[2 * mixture.shape[1] + k])
        total += mixture[WEIGHT, k]
    for k in range(mixture.shape[1]):
        mixture[WEIGHT, k] /= total
    return mixture


@density_of(MixtureTarget)
def _mixture_density(target: MixtureTarget, point: Floats) -> float:
    """Each coordinate has a wide normal prior, which keeps an empty cluster near the others."""
    value = 0.0
    for coordinate in point:
        value -= coordinate**2 / 8
    if not value > -1000:
        return -math.inf
    mixture, density = as_mixture(point), np.full(len(target.precincts), 1e-300)
    for k in range(mixture.shape[1]):
        weight, mean, variance = mixture[WEIGHT, k], mixture[MEAN, k], mixture[SD, k] ** 2
        for place in range(len(density)):
            root = 1 / math.sqrt(variance + target.error[place])
            density[place] += weight * root * exp(-0.5 * ((target.position[place] - mean) * root) ** 2)
    for place in range(len(density)):
        density[place] = target.precincts[place] * log(density[place])
    return value + float(density.sum())
