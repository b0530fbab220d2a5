"""Sample a posterior around its mode, with independent chains on the cluster, and diagnose the draws."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from electorate.jobs.core.context import Context
from electorate.kernels.arrays import Floats
from electorate.kernels.metropolis import Chain, Proposal, run_chain
from electorate.kernels.target import log_densities

MAX_RHAT = 1.01
_FIRST_THIN, _MAX_THIN, _ROUNDS = 5, 60, 3
_WARMUP = 300
_INDEPENDENT_STEPS = 0.85
_START_DISPERSION = 2.0
_RIDGE = 1e-4


@dataclass(frozen=True)
class Sample:
    """`parameters` is (chains, draws, parameters). `rhat` and `ess` have an entry for each parameter."""

    parameters: Floats
    rhat: Floats
    ess: Floats
    chains: Sequence[Chain] = ()

    @property
    def wanted_ess(self) -> float:
        """Two fifths of the draws, and never too few for R-hat to mean something (Vehtari et al. 2021)."""
        return max(400.0, 0.4 * self.parameters[..., 0].size)

    @property
    def converged(self) -> bool:
        return bool(self.rhat.max() < MAX_RHAT and self.ess.min() >= self.wanted_ess)

    @property
    def verdict(self) -> str:
        """The diagnostics beside their limits, for a warning."""
        return (
            f"R-hat is {self.rhat.max():.3f} (should be under {MAX_RHAT}) and the effective sample size is "
            f"{self.ess.min():,.0f} (should be at least {self.wanted_ess:,.0f})"
        )


def diagnosed(parameters: Floats, chains: Sequence[Chain] = ()) -> Sample:
    """Rank-normalised split R-hat and bulk ESS. A single chain is compared with itself, half by half."""
    series = np.moveaxis(parameters, -1, 0)
    if len(parameters) == 1:
        series = series[..., : series.shape[-1] // 2 * 2].reshape(len(series), 2, -1)
    with np.errstate(all="ignore"):
        rhat, ess = array_stats.rhat(series, method="rank"), array_stats.ess(series, method="bulk")
    # Chains that never moved have no R-hat, and must not pass for converged.
    return Sample(parameters, np.where(np.isnan(rhat), np.inf, rhat), np.nan_to_num(ess), chains)


def laplace_factor(target: Any, mode: Floats) -> Floats:
    """A matrix F for which F Fᵀ is the covariance of the Laplace approximation at `mode`.

    Second differences need steps near the posterior's own scale, so each pass takes them from the last.
    """
    size = len(mode)
    first, second = np.triu_indices(size)
    moves = 0.25 * (np.eye(size)[first] + np.eye(size)[second])
    factor = 1e-4 * np.eye(size)
    height = log_densities(target, mode[None])[0]
    for _ in range(6):
        shifts = moves @ factor.T
        drops = 2 * height - log_densities(target, mode + shifts) - log_densities(target, mode - shifts)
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


def _refitted(proposal: Proposal, points: Floats) -> Proposal:
    """With the points' own mean and covariance, plus a little of the former covariance against collapse."""
    offsets = np.linalg.solve(proposal.factor, (points - points.mean(axis=0)).T)
    spread = np.atleast_2d(np.cov(offsets)) + _RIDGE * np.eye(len(offsets))
    return Proposal(points.mean(axis=0), proposal.factor @ np.linalg.cholesky(spread), proposal.independent)


def _chain(random: np.random.Generator, target: Any, proposal: Proposal, draws: int, thin: int) -> Chain:
    offset = _START_DISPERSION * random.standard_normal(len(proposal.centre))
    return run_chain(target, proposal, offset, _WARMUP * thin // _FIRST_THIN, draws, thin, random)


def _diagnosed_points(chains: list[Chain], to_parameters: Callable[[Floats], Floats]) -> Sample:
    return diagnosed(to_parameters(np.stack([chain.points for chain in chains])), chains)


def _piloted(random: np.random.Generator, target: Any, mode: Floats) -> Proposal:
    """Laplace's proposal, corrected by short runs. Without them, chains stick on bumps beside the mode."""
    proposal = Proposal(mode, laplace_factor(target, mode), _INDEPENDENT_STEPS)
    for _ in range(2):
        pilot = _chain(random, target, proposal._replace(independent=0.5), 100 * len(mode), _FIRST_THIN)
        proposal = _refitted(proposal, pilot.points)
    return proposal


def sample_posterior(
    context: Context,
    label: str,
    target: Any,
    mode: Floats,
    to_parameters: Callable[[Floats], Floats],
    chains: int,
    draws: int,
) -> Sample:
    """Chains that start dispersed around `mode`. While they fall short, longer ones replace them.

    Args:
        label: Names the chains' random streams.
        target: A target of `kernels.target`, or the handle of one from `context.tasks.share`.
        mode: The peak, in the target's own coordinates.
        to_parameters: Maps the last axis of an array of points to the parameters to report and diagnose.
    """
    [proposal] = context.repeat(f"{label}-pilot", 1, _piloted, target, mode)
    thin = _FIRST_THIN
    for attempt in range(_ROUNDS):
        runs = context.repeat(f"{label}-{attempt}", chains, _chain, target, proposal, draws, thin)
        sample = context.tasks.run(_diagnosed_points, runs, to_parameters)
        if sample.converged:
            break
        proposal = _refitted(proposal, np.concatenate([run.points for run in runs]))
        shortfall = sample.wanted_ess / max(sample.ess.min(), 1.0)
        thin = min(math.ceil(thin * min(max(1.5 * shortfall, 2.0), 4.0)), _MAX_THIN)
    return sample
