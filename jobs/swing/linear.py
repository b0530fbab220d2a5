"""The learners that are linear in some features: the probit, the SVM and the GAM baseline.

They share one Newton solver. Its few steps are large matrix products, during which other threads run.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import cho_solve
from scipy.special import expit, ndtr

from electorate.jobs.swing.encoding import Design, Predict
from electorate.kernels.arrays import Floats
from electorate.kernels.swing_linear import LOGISTIC, PROBIT, SQUARED_HINGE, weighted_loss

LANDMARKS = 250
_MOST_STEPS = 100
# A step that expects to gain less than this share of the objective is the last.
_TOLERANCE = 1e-4
# Keeps the Hessian invertible when landmarks coincide, or no row is inside the SVM's margin.
_DAMPING = 1e-12
_BLOCK = 8192


def _minimised(features: Floats, design: Design, loss: int, penalty: Floats, beta: Floats) -> Floats:
    """Newton's method from `beta`, halving any step that goes uphill.

    `np.dot` and `cholesky` release the GIL, which `@` and `solve` keep when the result is a short vector.
    """
    slope, root_curvature = derivatives = np.empty((2, len(features)))
    ceiling, step = np.inf, np.zeros(len(beta))
    for _ in range(_MOST_STEPS):
        trial = beta - step
        pull = np.dot(penalty, trial)
        objective = weighted_loss(loss, features @ trial, design.swung, design.weight, derivatives)
        objective += trial @ pull / 2
        if objective > ceiling:
            step /= 2
            continue
        beta, ceiling, gradient, hessian = trial, objective, np.dot(slope, features) + pull, penalty
        for at in range(0, len(features), _BLOCK):
            scaled = features[at : at + _BLOCK] * root_curvature[at : at + _BLOCK, None]
            hessian = hessian + scaled.T @ scaled
        hessian.flat[:: len(beta) + 1] += _DAMPING * hessian.trace()
        step = cho_solve((np.linalg.cholesky(hessian).T, False), gradient, check_finite=False)
        if gradient @ step < _TOLERANCE * ceiling:
            return beta - step
    return beta


def _ridge_path(
    design: Design,
    basis: Callable[[Floats], Floats],
    loss: int,
    link: Callable[[Floats], Floats],
    ridges: Sequence[float],
    norm: Floats | None = None,
) -> Predict:
    """Minimise Σ weight × loss + ridge × βᵀ norm β / 2 at each ridge in turn. The intercept is free."""
    features = np.column_stack([np.ones(len(design.swung)), basis(design.columns)])
    terms = features.shape[1]
    shape = np.zeros((terms, terms))
    shape[1:, 1:] = np.eye(terms - 1) if norm is None else norm
    stages = [np.zeros(terms)]
    for ridge in ridges:
        stages.append(_minimised(features, design, loss, ridge * shape, stages[-1]))
    betas = np.array(stages[1:])
    return lambda new: list(link(betas[:, :1] + betas[:, 1:] @ basis(new).T))


def probit(design: Design, ridges: Sequence[float], _outer: None, _seed: int) -> Predict:
    """The ridge keeps the fit finite when dummies are collinear or separate the classes."""
    return _ridge_path(design, np.asarray, PROBIT, ndtr, ridges)


def svm(design: Design, costs: Sequence[float], gamma: float, seed: int) -> Predict:
    """A radial kernel through Nyström landmarks, since the exact fit's time grows with the square of rows.

    Platt scaling later turns the squashed margin into a probability.
    """
    landmarks = design.columns[np.random.default_rng(seed).permutation(len(design.swung))[:LANDMARKS]]
    scale = gamma / (design.columns.var(axis=0).sum() or 1)

    def kernel(columns: Floats) -> Floats:
        exponent = columns @ (2 * scale * landmarks.T)
        exponent -= scale * np.vecdot(landmarks, landmarks)
        exponent -= scale * np.vecdot(columns, columns)[:, None]
        return np.asarray(np.exp(exponent, out=exponent))

    return _ridge_path(design, kernel, SQUARED_HINGE, expit, [1 / cost for cost in costs], kernel(landmarks))


def gam(design: Design, ridges: Sequence[float], knots: int, _seed: int) -> Predict:
    """An additive logistic model, with cubic B-splines for the columns that have more than two values."""
    low, high = design.columns.min(axis=0), design.columns.max(axis=0)
    smooth = ((low < design.columns) & (design.columns < high)).any(axis=0)
    first, spacing = low[smooth], (high - low)[smooth] / (knots - 1)

    def basis(columns: Floats) -> Floats:
        position, splines = (columns[:, smooth] - first) / spacing, []
        for knot in range(-1, knots + 1):
            outer = np.maximum(2 - np.abs(position - knot), 0)
            inner = np.maximum(outer - 1, 0)
            splines.append((outer * outer * outer - 4 * inner * inner * inner) / 6)
        return np.hstack([columns, *splines])

    return _ridge_path(design, basis, LOGISTIC, expit, ridges)
