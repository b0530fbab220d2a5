"""Accelerated proximal gradient steps for a logistic model with every pairwise product, under a group lasso.

The products are never built. With their coefficients in a matrix Θ, the model's products sum to xᵀΘx and
their gradient is Xᵀ diag(residual) X, so that a step over all pairs is two matrix products.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.compiler import helper, summing_kernel

_MOST_STEPS = 2000


class Problem(NamedTuple):
    """Log odds are xᵀΘx, where x begins with a 1, so that Θ's first row has the intercept and main effects.

    Attributes:
        columns: (rows, terms), the x.
        share: (rows,) Weights that sum to 1.
        place, group: (coefficients,) The cell of the flattened Θ that each adds to, and its group.
        group_cost: (groups,) What each group's norm is multiplied by in the penalty.
    """

    columns: NDArray[np.float32]
    swung: Floats
    share: Floats
    place: Integers
    group: Integers
    group_cost: Floats


@helper
def _fill_log_odds(problem: Problem, coefficients: Floats, log_odds: Floats) -> None:
    columns, terms = problem.columns, problem.columns.shape[1]
    matrix = np.zeros(terms * terms, np.float32)
    for at in range(len(coefficients)):
        matrix[problem.place[at]] += coefficients[at]
    slopes = np.dot(columns, matrix.reshape(terms, terms))
    for row in range(len(columns)):
        total = np.float32(0)
        for term in range(terms):
            total += slopes[row, term] * columns[row, term]
        log_odds[row] = total


@helper
def _fill_gradient(problem: Problem, probability: Floats, gradient: Floats) -> None:
    columns = problem.columns
    weighted = np.empty(columns.shape, np.float32)
    for row in range(len(columns)):
        residual = np.float32(problem.share[row] * (probability[row] - problem.swung[row]))
        for term in range(columns.shape[1]):
            weighted[row, term] = residual * columns[row, term]
    matrix = np.dot(weighted.T, columns).reshape(columns.shape[1] ** 2)
    for at in range(len(gradient)):
        gradient[at] = matrix[problem.place[at]]


@helper
def _proximal_step(
    problem: Problem, start: Floats, gradient: Floats, step: float, penalty: float, moved: Floats
) -> tuple[float, float]:
    """Fill `moved`. Returns the move's squared length, and the largest of any one group."""
    group, squares = problem.group, np.zeros((2, len(problem.group_cost)))
    for at in range(len(start)):
        moved[at] = start[at] - step * gradient[at]
        squares[0, group[at]] += moved[at] * moved[at]
    length = largest = 0.0
    for at in range(len(start)):
        norm = np.sqrt(squares[0, group[at]]) + 1e-30
        moved[at] *= max(1 - step * penalty * problem.group_cost[group[at]] / norm, 0.0)
        square = (moved[at] - start[at]) * (moved[at] - start[at])
        squares[1, group[at]] += square
        length, largest = length + square, max(largest, squares[1, group[at]])
    return length, largest


@summing_kernel
def descend(problem: Problem, coefficients: Floats, penalty: float, step: float, tolerance: float) -> float:
    """Improve `coefficients` until no group's gradient is off by `tolerance` penalties. Returns the step."""
    rows, count = len(problem.swung), len(coefficients)
    ahead, moved, gradient = np.empty(count), np.empty(count), np.empty(count)
    log_odds, ahead_log_odds, moved_log_odds = np.empty(rows), np.empty(rows), np.empty(rows)
    probability, run = np.empty(rows), 0
    _fill_log_odds(problem, coefficients, log_odds)
    for at in range(count):
        ahead[at] = coefficients[at]
    for row in range(rows):
        ahead_log_odds[row] = log_odds[row]

    for _ in range(_MOST_STEPS):
        for row in range(rows):
            probability[row] = 1 / (1 + np.exp(-ahead_log_odds[row]))
        _fill_gradient(problem, probability, gradient)
        step *= 1.1
        while True:
            length, largest = _proximal_step(problem, ahead, gradient, step, penalty, moved)
            if np.sqrt(largest) <= tolerance * penalty * step:
                for at in range(count):
                    coefficients[at] = moved[at]
                return step
            _fill_log_odds(problem, moved, moved_log_odds)
            curvature = 0.0
            for row in range(rows):
                rise = 1 / (1 + np.exp(-moved_log_odds[row])) - probability[row]
                curvature += problem.share[row] * rise * (moved_log_odds[row] - ahead_log_odds[row])
            if step * curvature <= length:
                break
            step /= 2

        # Momentum starts afresh when it points uphill.
        agreement = 0.0
        for at in range(count):
            agreement += (moved[at] - ahead[at]) * (moved[at] - coefficients[at])
        run = run + 1 if agreement > 0 else 0
        for last, new, beyond in ((coefficients, moved, ahead), (log_odds, moved_log_odds, ahead_log_odds)):
            for at in range(len(last)):
                beyond[at] = new[at] + run / (run + 3) * (new[at] - last[at])
                last[at] = new[at]
    return step
