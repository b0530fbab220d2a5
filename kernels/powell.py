"""Powell's (1964) direction-set method, with Brent's (1973) line search, for any target.

It follows `scipy.optimize.minimize(method="Powell")` and has the same default tolerances. SciPy's own spends
longer in Python, holding the GIL, than the spatial objective takes: see benchmarks/spatial.py.
"""

import math
from typing import Any

import numpy as np

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import helper, inlined, kernel
from electorate.kernels.target import log_density, on_line

VALUE_TOLERANCE = 1e-4
LINE_TOLERANCE = 1e-2
EVALUATIONS_PER_DIMENSION = 1000
# A line search ends when its best three costs are this close, which spares it from chasing rounding errors.
_FLAT = VALUE_TOLERANCE / 1000
_GOLDEN = (1 + math.sqrt(5)) / 2
_FURTHEST_LEAP = 110.0

# A distance along a line, and the cost there.
Probe = tuple[float, float]
# The target, the line's origin and direction, and a count of evaluations.
Line = tuple[Any, Floats, Floats, Floats]


@kernel
def _probe(line: Line, distance: float) -> Probe:
    target, origin, direction, evaluations = line
    point = np.empty(len(origin))
    for axis in range(len(origin)):
        point[axis] = origin[axis] + distance * direction[axis]
    evaluations[0] += 1
    return distance, -log_density(target, point)


@helper
def _vertex(first: Probe, pivot: Probe, last: Probe) -> float:
    """Where the parabola through three probes turns; NaN or infinite where they lie on a line."""
    near = (pivot[0] - first[0]) * (pivot[1] - last[1])
    far = (pivot[0] - last[0]) * (pivot[1] - first[1])
    return pivot[0] - ((pivot[0] - last[0]) * far - (pivot[0] - first[0]) * near) / (2 * (far - near))


@inlined
def _bracket(line: Line, cost: float) -> tuple[Probe, Probe, Probe]:
    """Walk downhill in growing strides until the middle of three probes is the lowest."""
    behind, middle = (0.0, cost), _probe(line, 1.0)
    if behind[1] < middle[1]:
        behind, middle = middle, behind
    ahead = _probe(line, middle[0] + _GOLDEN * (middle[0] - behind[0]))
    while ahead[1] < middle[1]:
        stride = ahead[0] - middle[0]
        leap = (_vertex(behind, middle, ahead) - middle[0]) / stride
        if 0 < leap < 1:
            inside = _probe(line, middle[0] + leap * stride)
            if inside[1] < ahead[1]:
                return middle, inside, ahead
            if inside[1] > middle[1]:
                return behind, middle, inside
        leap = min(leap, _FURTHEST_LEAP) if leap > 1 else 1 + _GOLDEN
        behind, middle, ahead = middle, ahead, _probe(line, middle[0] + leap * stride)
        if leap != 1 + _GOLDEN and leap != _FURTHEST_LEAP and ahead[1] < middle[1]:
            behind, middle, ahead = middle, ahead, _probe(line, ahead[0] + _GOLDEN * (ahead[0] - middle[0]))
    return behind, middle, ahead


@inlined
def _lowest_on(line: Line, cost: float) -> Probe:
    """Brent's search: parabolic steps while they behave, golden sections otherwise."""
    behind, best, ahead = _bracket(line, cost)
    low, high = min(behind[0], ahead[0]), max(behind[0], ahead[0])
    second = third = best
    move = earlier_move = 0.0
    for _ in range(500):
        tolerance = LINE_TOLERANCE * abs(best[0]) + 1e-11
        centre = (low + high) / 2
        if abs(best[0] - centre) < 2 * tolerance - (high - low) / 2:
            break
        if third[0] != best[0] and max(second[1], third[1]) - best[1] < _FLAT * abs(best[1]):
            break
        vertex = _vertex(second, best, third)
        shrinking = abs(earlier_move) > tolerance and abs(vertex - best[0]) < abs(earlier_move) / 2
        if shrinking and low < vertex < high:
            earlier_move, move = move, vertex - best[0]
            if min(vertex - low, high - vertex) < 2 * tolerance:
                move = math.copysign(tolerance, centre - best[0])
        else:
            earlier_move = (low if best[0] >= centre else high) - best[0]
            move = (2 - _GOLDEN) * earlier_move
        trial = _probe(line, best[0] + math.copysign(max(abs(move), tolerance), move))
        if trial[1] <= best[1]:
            low, high = (best[0], high) if trial[0] >= best[0] else (low, best[0])
            best, second, third = trial, best, second
        else:
            low, high = (trial[0], high) if trial[0] < best[0] else (low, trial[0])
            if trial[1] <= second[1] or second[0] == best[0]:
                second, third = trial, second
            elif trial[1] <= third[1] or third[0] == best[0] or third[0] == second[0]:
                third = trial
    return best


@kernel
def _descend(line: Line, cost: float) -> Probe:
    """Move the line's origin to its lowest point."""
    target, origin, direction, evaluations = line
    lowest = _lowest_on((on_line(target, origin, direction), origin, direction, evaluations), cost)
    for axis in range(len(origin)):
        origin[axis] += lowest[0] * direction[axis]
    return lowest


@kernel
def maximise(target: Any, point: Floats, directions: Floats) -> tuple[float, int]:
    """Climb from `point` along the rows of `directions`, updating both in place.

    Returns the log density reached and the number of evaluations.
    """
    size = len(point)
    evaluations, anchor, shift = np.zeros(1), point.copy(), np.zeros(size)
    cost = _probe((on_line(target, point, shift), point, shift, evaluations), 0.0)[1]
    while evaluations[0] < EVALUATIONS_PER_DIMENSION * size:
        before, largest_drop, steepest = cost, 0.0, 0
        for row in range(size):
            lower = _descend((target, point, directions[row], evaluations), cost)[1]
            if cost - lower > largest_drop:
                largest_drop, steepest = cost - lower, row
            cost = lower
        if not 2 * (before - cost) > VALUE_TOLERANCE * (abs(before) + abs(cost)):
            break
        for axis in range(size):
            shift[axis], anchor[axis] = point[axis] - anchor[axis], point[axis]
        beyond = _probe((on_line(target, point, shift), point, shift, evaluations), 1.0)[1]
        # Powell's test that the sweep's net shift may replace its best direction without flattening the set.
        bend = 2 * (before + beyond - 2 * cost) * (before - cost - largest_drop) ** 2
        if beyond < before and bend < largest_drop * (before - beyond) ** 2:
            distance, cost = _descend((target, point, shift, evaluations), cost)
            if distance != 0:
                for axis in range(size):
                    directions[steepest, axis] = directions[size - 1, axis]
                    directions[size - 1, axis] = distance * shift[axis]
    return -cost, int(evaluations[0])
