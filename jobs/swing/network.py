"""The interaction network: a logistic model with every pairwise product, under a hierarchical group lasso.

This is the overlapped group lasso of Lim and Hastie's glinternet. Each predictor has a group of its own.
Each pair has a group that holds its products and a further copy of both main effects. A group is zero or
non-zero as a whole, so an interaction never enters without both of its main effects: strong hierarchy.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from electorate.jobs.swing.encoding import Design
from electorate.kernels.arrays import Floats
from electorate.kernels.swing_network import Problem, descend


@dataclass(frozen=True)
class Network:
    """Log odds = intercept + x·main + xᵀ products x."""

    intercept: float
    main: Floats
    products: Floats

    def log_odds(self, columns: Floats) -> Floats:
        return np.asarray(self.intercept + np.vecdot(columns @ self.products + self.main, columns))


class GroupLasso:
    """The problem for one design.

    Coefficients are one vector: the intercept, a copy of each column's main effect for each predictor
    that it may be paired with (its own predictor stands for no partner), and the products.
    """

    def __init__(self, design: Design) -> None:
        owner, share = design.owner, design.weight / design.weight.sum()
        predictors = owner[-1] + 1
        self._swing_rate = design.swing_rate
        # A predictor with many columns must not enter on the strength of its size.
        variance = np.bincount(owner, np.dot(share, design.columns**2))
        self._scale = np.append(1, 1 / np.sqrt(np.maximum(variance, 1))[owner])
        columns = np.column_stack([np.ones(len(share)), design.columns]) * self._scale

        paired, cells = owner[:, None] < owner, np.arange(len(self._scale) ** 2).reshape(len(self._scale), -1)
        place = np.concatenate([[0], cells[0, 1:].repeat(predictors), cells[1:, 1:][paired]])
        first, second = np.indices((predictors, predictors))
        pair = 1 + np.minimum(first, second) * predictors + np.maximum(first, second)
        self.group = np.concatenate([[0], pair[owner].ravel(), pair[np.ix_(owner, owner)][paired]])
        # A pair's group has three parts of unit size. Group 0, the intercept, is free.
        cost = np.concatenate([[0], np.where(first == second, 1, np.sqrt(3)).ravel()])
        self._problem = Problem(columns.astype(np.float32), design.swung, share, place, self.group, cost)
        # The size of a useless predictor's gradient.
        self.noise = float(np.sqrt(self._swing_rate * (1 - self._swing_rate) * (share @ share)))

    def network(self, coefficients: Floats) -> Network:
        """The model in the units of the design's columns."""
        scales = np.outer(self._scale, self._scale)
        matrix = np.bincount(self._problem.place, coefficients, scales.size).reshape(scales.shape) * scales
        return Network(matrix[0, 0], matrix[0, 1:], matrix[1:, 1:])

    def path(self, penalties: Sequence[float], tolerance: float = 0.03) -> Iterator[Floats]:
        """The coefficients at each penalty, in units of `noise`. Each fit starts from the one before."""
        coefficients = np.zeros(len(self.group))
        coefficients[0] = logit(self._swing_rate)
        step = 1.0
        for penalty in penalties:
            step = descend(self._problem, coefficients, penalty * self.noise, step, tolerance)
            yield coefficients.copy()
