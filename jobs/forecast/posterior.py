"""Draws from the race model, by importance sampling around the mode of its four scales.

With the Gaussian effects integrated out, a thousand independent evaluations do the work of a long chain.
"""

from dataclasses import fields

import numpy as np
from scipy.optimize import approx_fprime, minimize
from scipy.special import softmax

from electorate.jobs.core.context import Context
from electorate.jobs.forecast.races import SCALES, Effects, RaceModel
from electorate.kernels.arrays import Floats

PROPOSALS = 1000
KEPT = 200
MIN_ESS = 200
_DEGREES = 4.0
_BATCHES = 4
_ROUNDS = 4


def _laplace(model: RaceModel) -> tuple[Floats, Floats]:
    """The mode, and a factor of the covariance there. No direction is taken to be wider than the prior."""

    def cost(point: Floats) -> float:
        return -model.log_posterior(point)

    def slope(point: Floats) -> Floats:
        return np.asarray(approx_fprime(point, cost, 1e-3))

    mode = minimize(cost, np.zeros(len(SCALES)), method="L-BFGS-B", bounds=[(-8, 8)] * len(SCALES)).x
    curvature, axes = np.linalg.eigh(approx_fprime(mode, slope, 1e-3))
    return mode, (axes / np.sqrt(np.maximum(curvature, 1))) @ axes.T


def _log_posterior(point: Floats, model: RaceModel) -> float:
    # The proposal's tails reach where the prior has no mass and the covariance cannot be factored.
    return model.log_posterior(point) if np.abs(point).max() < 12 else -np.inf


def _weighted_points(context: Context, model: RaceModel) -> tuple[Floats, Floats]:
    """Student-t proposals with their weights. While too few count, their own moments shape a new round."""
    centre, factor = context.tasks.run(_laplace, model)
    for attempt in range(_ROUNDS):
        random = context.random("proposals", attempt)
        offsets = random.standard_normal((PROPOSALS, len(centre)))
        offsets /= np.sqrt(random.chisquare(_DEGREES, (PROPOSALS, 1)) / _DEGREES)
        points = centre + offsets @ factor
        log_proposal = -(_DEGREES + len(centre)) / 2 * np.log1p((offsets**2).sum(axis=1) / _DEGREES)
        log_posterior = context.tasks.map(_log_posterior, points, PROPOSALS // _BATCHES, model)
        weight = softmax(log_posterior - log_proposal)
        if 1 / (weight @ weight) >= MIN_ESS:
            break
        centre = weight @ points
        spread = np.cov(points.T, aweights=weight, bias=True) + 0.01 * factor.T @ factor
        factor = np.linalg.cholesky(spread).T
    return points, weight


def sample_points(context: Context, model: RaceModel) -> tuple[Floats, float]:
    """KEPT points of equal weight, and the proposals' effective number. `model` may be a shared handle."""
    points, weight = _weighted_points(context, model)
    # Evenly spaced quantiles of the response, on which every position's interval depends most.
    order = np.argsort(points[:, 0])
    kept = order[np.searchsorted(np.cumsum(weight[order]), (np.arange(KEPT) + 0.5) / KEPT)]
    return points[kept], float(1 / (weight @ weight))


def draw_effects(random: np.random.Generator, model: RaceModel, points: Floats, draws: int) -> Effects:
    """The same number of draws at each point, and at least `draws` in all."""
    parts = [model.draw(random, point, -(-draws // len(points))) for point in points]
    return Effects(
        *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Effects))
    )
