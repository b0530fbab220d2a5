"""How the sampler and the optimiser reach a model's density.

Numba cannot cache a kernel that takes a function. So they take a target, which is a NamedTuple of the model's
arrays, and its class selects the density at compile time. Define targets in this package: the cache is named
after its sources.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import OPTIONS, Function, kernel


def log_density(target: Any, point: Floats) -> float:
    """The target's log density, or −inf outside its support. Only kernels can call this."""
    raise TypeError("From Python, call log_densities.")


def density_of(target_class: type) -> Callable[[Function], Function]:
    """Make a function of `(target, point)` the `log_density` of targets of this class."""

    def register(density: Function) -> Function:
        def choose(target: Any, point: Any) -> Function | None:
            return density if getattr(target, "instance_class", None) is target_class else None

        overload(log_density, jit_options=OPTIONS, strict=False)(choose)
        return density

    return register


@kernel
def log_densities(target: Any, points: Floats) -> Floats:
    """The log density at each row of `points`."""
    values = np.empty(len(points))
    for row in range(len(points)):
        values[row] = log_density(target, points[row])
    return values
