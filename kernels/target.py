"""How the sampler and the optimiser reach a model's density.

Numba cannot cache a kernel that takes a function. So they take a target, which is a NamedTuple of the model's
arrays, and its class selects the density at compile time. Define targets in this package: the cache is named
after its sources.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba.extending import overload

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import OPTIONS, Function, kernel


def log_density(target: Any, point: Floats) -> float:
    """The target's log density, or −inf outside its support. Only kernels can call this."""
    raise TypeError("From Python, call log_densities.")


def on_line(target: Any, origin: Floats, direction: Floats) -> Any:
    """A target that equals this one along a line, and may be cheaper there. Only kernels can call this."""
    raise TypeError("Only kernels can call on_line.")


def exact_log_density(target: Any, point: Floats, approximate: float) -> float:
    """The true value where `log_density` gave `approximate`. For most targets they are the same."""
    raise TypeError("Only kernels can call exact_log_density.")


_DENSITIES: dict[type, Callable[..., Any]] = {}
_LINES: dict[type, Callable[..., Any]] = {}
_EXACT: dict[type, Callable[..., Any]] = {}
_overload = partial(overload, jit_options=OPTIONS, strict=False)
_overload(log_density)(lambda target, point: _DENSITIES[target.instance_class])
_overload(on_line)(lambda target, origin, direction: _LINES.get(target.instance_class, _whole))
_overload(exact_log_density)(lambda target, point, approximate: _EXACT.get(target.instance_class, _as_it_is))


def _whole(target: Any, origin: Floats, direction: Floats) -> Any:
    return target


def _as_it_is(target: Any, point: Floats, approximate: float) -> float:
    return approximate


def _registrar(functions: dict[type, Callable[..., Any]], kind: type) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        functions[kind] = function
        return function

    return register


def density_of(target_class: type) -> Callable[[Function], Function]:
    """Make a function of `(target, point)` the `log_density` of targets of this class."""
    return _registrar(_DENSITIES, target_class)


def exact_density_of(target_class: type) -> Callable[[Function], Function]:
    """The same for `exact_log_density`."""
    return _registrar(_EXACT, target_class)


def line_of(target_class: type) -> Callable[[Function], Function]:
    """The same for `on_line`."""
    return _registrar(_LINES, target_class)


@kernel
def log_densities(target: Any, points: Floats) -> Floats:
    """The log density at each row of `points`."""
    values = np.empty(len(points))
    for row in range(len(points)):
        values[row] = log_density(target, points[row])
    return values
