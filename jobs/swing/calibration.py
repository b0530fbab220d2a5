"""What is fitted to out-of-fold predictions: the stacking weights, Platt scaling and the threshold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import LinearConstraint, minimize
from scipy.special import expit, logit

from electorate.jobs.swing.metrics import matthews
from electorate.kernels.arrays import Floats

# A forest or a neighbourhood can predict exactly 0 or 1.
_EDGE = 1e-4
_LEAST_WEIGHT = 0.05


def log_odds(probability: Floats) -> Floats:
    """Finite everywhere, and in the same order as the probabilities."""
    return np.asarray(logit(_EDGE + (1 - 2 * _EDGE) * probability))


def simplex_weights(predictions: Floats, swung: Floats, weight: Floats) -> Floats:
    """The least-squares mix of (learners, rows) predictions, with weights that are ≥ 0 and sum to 1."""
    # Weights that sum to 1 mix the errors as they mix the predictions.
    errors = predictions - swung
    products = (errors * weight) @ errors.T
    products /= products.diagonal().mean() or 1
    count = len(predictions)

    def loss(mix: Floats) -> tuple[float, Floats]:
        return float(mix @ products @ mix), 2 * products @ mix

    best = minimize(
        loss,
        np.ones(count) / count,
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints=LinearConstraint(np.ones(count), 1, 1),
        tol=1e-14,
    )
    # Rounding dust would make a learner worth fitting and predicting from.
    mix = np.where(best.x > 1e-6, best.x, 0)
    return np.asarray(mix / mix.sum())


def stacking_weights(predictions: Floats, swung: Floats, weight: Floats) -> Floats:
    """`simplex_weights`, found again without the learners that hardly count.

    A slight weight is mostly noise, yet costs a prediction for every permutation and every voter. That of
    nearest neighbours takes a hundred times as long as that of most other learners.
    """
    kept = simplex_weights(predictions, swung, weight) >= _LEAST_WEIGHT
    mix = np.zeros(len(predictions))
    mix[kept] = simplex_weights(predictions[kept], swung, weight)
    return mix


def platt_line(margin: Floats, swung: Floats, weight: Floats) -> tuple[float, float]:
    """The intercept and slope of a logistic regression of the outcome on the margin."""
    # Platt's softened targets keep the slope finite when the margin separates the classes.
    ones, zeros = swung.sum(), (1 - swung).sum()
    target = np.where(swung == 1, (ones + 1) / (ones + 2), 1 / (zeros + 2))
    share = weight / weight.sum()
    centre, spread = margin.mean(), max(margin.std(), 1e-6)
    standard = (margin - centre) / spread

    def loss(line: Floats) -> tuple[float, Floats]:
        fitted = line[0] + line[1] * standard
        residual = share * (expit(fitted) - target)
        cross_entropy = share @ (np.logaddexp(0, fitted) - target * fitted)
        return cross_entropy, np.array([residual.sum(), residual @ standard])

    # The slope stays positive, so that scaling never reorders respondents.
    bounds = [(None, None), (1e-3 * spread, None)]
    start = np.array([logit(share @ target), spread])
    level, slope = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-10).x
    return float(level - slope * centre / spread), float(slope / spread)


def best_threshold(scores: Floats, swung: Floats, weight: Floats) -> float:
    """The score from which calling respondents swing voters gives the highest Matthews correlation."""
    values, rank = np.unique(scores, return_inverse=True)
    hits, false_alarms = (
        np.bincount(rank, weight * side)[::-1].cumsum()[::-1] for side in (swung, 1 - swung)
    )
    best = int(np.argmax(matthews(hits, false_alarms, hits[0], false_alarms[0])))
    return float(values[max(best - 1, 0) : best + 1].mean())


@dataclass(frozen=True)
class Calibration:
    """From a model's raw probability to a score, and from a score to a call."""

    intercept: float
    slope: float
    threshold: float

    @classmethod
    def fit(cls, predictions: Floats, swung: Floats, weight: Floats) -> Calibration:
        margin = log_odds(predictions)
        intercept, slope = platt_line(margin, swung, weight)
        return cls(intercept, slope, best_threshold(expit(intercept + slope * margin), swung, weight))

    def score(self, predictions: Floats) -> Floats:
        return np.asarray(expit(self.intercept + self.slope * log_odds(predictions)))
