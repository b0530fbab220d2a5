"""The interaction network: a logistic model with every pairwise product, under a hierarchical group lasso.

This is the overlapped group lasso of Lim and Hastie's glinternet. Each predictor has a group of its own.
Each pair has a group that holds its products and a further copy of both main effects. A group is zero or
non-zero as a whole, so an interaction never enters without both of its main effects: strong hierarchy.

The products are never built. With their coefficients in a matrix Θ, the model's products sum to xᵀΘx and
their gradient is Xᵀ diag(residual) X, so that a step over all pairs is two matrix products.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from electorate.jobs.swing.encoding import Design
from electorate.kernels.arrays import Floats

_MOST_STEPS = 2000


@dataclass(frozen=True)
class Network:
    """Log odds = intercept + x·main + xᵀ products x."""

    intercept: float
    main: Floats
    products: Floats

    def log_odds(self, columns: NDArray[np.floating]) -> Floats:
        slopes = columns @ self.products.astype(columns.dtype) + self.main.astype(columns.dtype)
        return np.asarray(self.intercept + np.einsum("ij,ij->i", slopes, columns).astype(float))


class GroupLasso:
    """The problem for one design.

    Coefficients are one vector: the intercept, a copy of each column's main effect for each predictor
    that it may be paired with (its own predictor stands for no partner), and the products.
    """

    def __init__(self, design: Design) -> None:
        owner = design.owner
        predictors = owner[-1] + 1
        self._share = design.weight / design.weight.sum()
        self._swung = design.swung
        self._swing_rate = design.swing_rate
        # A predictor with many columns must not enter on the strength of its size.
        variance = np.bincount(owner, self._share @ design.columns**2)
        self._scale = 1 / np.sqrt(np.maximum(variance, 1))[owner]
        self._columns = (design.columns * self._scale).astype(np.float32)
        self._paired = owner[:, None] < owner
        self._copies = slice(1, 1 + len(owner) * predictors)

        first, second = np.indices((predictors, predictors))
        pair = 1 + np.minimum(first, second) * predictors + np.maximum(first, second)
        self.group = np.concatenate([[0], pair[owner].ravel(), pair[np.ix_(owner, owner)][self._paired]])
        # A pair's group has three parts of unit size. Group 0, the intercept, is free.
        self.group_cost = np.concatenate([[0], np.where(first == second, 1, np.sqrt(3)).ravel()])
        # The size of a useless predictor's gradient.
        self.noise = float(np.sqrt(self._swing_rate * (1 - self._swing_rate) * (self._share @ self._share)))

    def _scaled_network(self, coefficients: Floats) -> Network:
        products = np.zeros(self._paired.shape)
        products[self._paired] = coefficients[self._copies.stop :]
        main = coefficients[self._copies].reshape(len(products), -1).sum(axis=1)
        return Network(coefficients[0], main, products)

    def network(self, coefficients: Floats) -> Network:
        """The model in the units of the design's columns."""
        scaled = self._scaled_network(coefficients)
        return Network(
            scaled.intercept, scaled.main * self._scale, scaled.products * np.outer(self._scale, self._scale)
        )

    def _gradient(self, probability: Floats) -> Floats:
        residual = self._share * (probability - self._swung)
        weighted = self._columns * residual.astype(np.float32)[:, None]
        main = np.ones(len(weighted), np.float32) @ weighted
        copies = np.repeat(main, (self._copies.stop - 1) // len(main))
        return np.concatenate([[residual.sum()], copies, (weighted.T @ self._columns)[self._paired]])

    def _norms(self, coefficients: Floats) -> Floats:
        return np.sqrt(np.bincount(self.group, coefficients**2, len(self.group_cost)))

    def _shrunk(self, coefficients: Floats, amount: float) -> Floats:
        kept = 1 - amount * self.group_cost / np.maximum(self._norms(coefficients), 1e-30)
        return np.asarray(coefficients * np.maximum(kept, 0)[self.group])

    def _solve(
        self, coefficients: Floats, penalty: float, step: float, tolerance: float
    ) -> tuple[Floats, float]:
        """Accelerated proximal gradient steps, until no group's gradient is off by `tolerance` penalties."""
        log_odds = self._scaled_network(coefficients).log_odds(self._columns)
        ahead, ahead_log_odds, run = coefficients, log_odds, 0
        for _ in range(_MOST_STEPS):
            probability = expit(ahead_log_odds)
            gradient = self._gradient(probability)
            step *= 1.1
            while True:
                moved = self._shrunk(ahead - step * gradient, step * penalty)
                moved_log_odds = self._scaled_network(moved).log_odds(self._columns)
                move = moved - ahead
                if self._norms(move).max() <= tolerance * penalty * step:
                    return moved, step
                curvature = self._share @ (
                    (expit(moved_log_odds) - probability) * (moved_log_odds - ahead_log_odds)
                )
                if step * curvature <= move @ move:
                    break
                step /= 2
            # Momentum starts afresh when it points uphill.
            run = run + 1 if move @ (moved - coefficients) > 0 else 0
            momentum = run / (run + 3)
            ahead = moved + momentum * (moved - coefficients)
            ahead_log_odds = moved_log_odds + momentum * (moved_log_odds - log_odds)
            coefficients, log_odds = moved, moved_log_odds
        return coefficients, step

    def path(self, penalties: Sequence[float], tolerance: float = 0.03) -> Iterator[Floats]:
        """The coefficients at each penalty, in units of `noise`. Each fit starts from the one before."""
        coefficients = np.zeros(len(self.group))
        coefficients[0] = logit(self._swing_rate)
        step = 1.0
        for penalty in penalties:
            coefficients, step = self._solve(coefficients, penalty * self.noise, step, tolerance)
            yield coefficients
