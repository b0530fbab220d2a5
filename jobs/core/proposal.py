"""The Student-t proposal of every sampler: first shaped by Laplace's approximation, then by the draws."""

from collections.abc import Callable

import numpy as np

from electorate.kernels.arrays import Floats
from electorate.kernels.metropolis import Proposal


def laplace_factor(log_densities: Callable[[Floats], Floats], mode: Floats) -> Floats:
    """A matrix F for which F Fᵀ is the covariance of the Laplace approximation at `mode`.

    Second differences need steps near the posterior's own scale, so each pass takes them from the last.
    """
    size = len(mode)
    first, second = np.triu_indices(size)
    moves = 0.25 * (np.eye(size)[first] + np.eye(size)[second])
    factor = 1e-4 * np.eye(size)
    height = log_densities(mode[None])[0]
    for _ in range(6):
        shifts = moves @ factor.T
        drops = 2 * height - log_densities(mode + shifts) - log_densities(mode - shifts)
        if not np.isfinite(drops).all():
            factor /= 4
            continue
        along = np.empty((size, size))
        along[first, second] = along[second, first] = drops / 0.25**2
        own = np.diag(along) / 4
        curvatures, axes = np.linalg.eigh((along - own[:, None] - own) / 2)
        factor = factor @ axes / np.sqrt(np.maximum(np.abs(curvatures), 0.01))
        if np.abs(curvatures - 1).max() < 0.5:
            break
    return factor


def refitted(proposal: Proposal, points: Floats, ridge: float) -> Proposal:
    """With the points' own mean and covariance, plus `ridge` times the former covariance against collapse."""
    offsets = np.linalg.solve(proposal.factor, (points - points.mean(axis=0)).T)
    spread = np.atleast_2d(np.cov(offsets)) + ridge * np.eye(len(offsets))
    return Proposal(points.mean(axis=0), proposal.factor @ np.linalg.cholesky(spread), proposal.independent)
