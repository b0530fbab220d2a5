"""Search and sampling for one K, by the default recipe or by the thesis's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from electorate.jobs.core.context import Context
from electorate.jobs.core.sampling import Sample, diagnosed, laplace_factor, sample_posterior
from electorate.jobs.spatial.election import ElectionArrays
from electorate.jobs.spatial.mixture import cluster_order, from_sampler, to_parameters, to_sampler
from electorate.jobs.spatial.search import (
    Mode,
    Restart,
    distinct,
    explored,
    finished,
    highest,
    polished,
    powell_restart,
    random_starts,
)
from electorate.jobs.spatial.settings import Settings
from electorate.kernels.arrays import Floats
from electorate.kernels.metropolis import Chain, Proposal, run_chain
from electorate.kernels.spatial_chains import AnchoredTarget, SamplerTarget
from electorate.kernels.spatial_density import LOG_WEIGHT, log_posterior
from electorate.kernels.target import log_densities

_THESIS_THIN = 5
# A mode this many log units below the best has no mass worth measuring.
_NEGLIGIBLE, _MOST_WEIGHED = 20.0, 10


@dataclass(frozen=True)
class Solution:
    """`modes` is best first, with how often each was reached; `visited` has each chain's highest point."""

    modes: list[tuple[Mode, int]]
    masses: Floats
    restarts: list[Restart]
    sample: Sample
    visited: list[Mode]

    @property
    def best(self) -> Mode:
        return self.modes[0][0]

    @property
    def draws(self) -> Floats:
        """(chains, draws, parameters), with a lone cluster's weight restored."""
        free = self.sample.parameters
        return np.insert(free, 0, 1.0, axis=-1) if free.shape[-1] == 2 else free


def solve(
    context: Context, settings: Settings, election: ElectionArrays, clusters: int, label: str, batch: int = 1
) -> Solution:
    """`election` is a handle from `context.tasks.share`. Each task makes `batch` restarts."""
    tasks = context.tasks
    with context.stage("search"):
        restarts = context.repeat(
            f"{label}-restart", settings.restarts, powell_restart, election, clusters, batch=batch
        )
        reached = [restart.polished for restart in restarts]
    if settings.recipe == "thesis":
        with context.stage("sampling"):
            chains = context.repeat(
                f"{label}-walk", settings.chains, _walk, election, clusters, settings.draws
            )
            sample = tasks.run(_diagnosed_walks, chains, election)
            visited = tasks.run(_visited, chains, election)
            reached += tasks.run(_polished_all, visited, election)
            best = tasks.run(finished, highest(reached).mixture, election)
    else:
        with context.stage("search"):
            reached = explored(context, label, election, reached)
            best = tasks.run(finished, highest(reached).mixture, election)
        with context.stage("sampling"):
            target, centre = tasks.run(_posterior_at, best.mixture, election)
            sample = sample_posterior(
                context, label, tasks.share(target), centre, free_parameters, settings.chains, settings.draws
            )
            visited = tasks.run(_visited, sample.chains, election)
    modes = distinct(reached)
    modes[0] = best, modes[0][1]
    masses = tasks.run(_masses, [mode for mode, _ in modes], election)
    return Solution(modes, masses, restarts, sample, visited)


def free_parameters(points: Floats) -> Floats:
    """Weights, means and sds, along the last axis. A lone cluster's weight is always 1, and is left out."""
    parameters = to_parameters(from_sampler(points)).reshape(*points.shape[:-1], -1)
    return parameters[..., 1 if points.shape[-1] == 2 else 0 :]


def _posterior_at(mixture: Floats, election: ElectionArrays) -> tuple[AnchoredTarget, Floats]:
    centre = mixture.copy()
    # An empty cluster's weight peaks at 0, but its mass lies near one precinct's worth.
    centre[LOG_WEIGHT] = np.maximum(centre[LOG_WEIGHT], -np.log(len(election.left_votes) + 1))
    return election.anchored(centre), to_sampler(centre)


def _masses(modes: list[Mode], election: ElectionArrays) -> Floats:
    """Each mode's share of the posterior, by Laplace's approximation."""
    close = [
        mode for mode in modes[:_MOST_WEIGHED] if mode.log_posterior > modes[0].log_posterior - _NEGLIGIBLE
    ]
    log_mass = np.full(len(modes), -np.inf)
    for rank, mode in enumerate(close):
        target, centre = _posterior_at(mode.mixture, election)
        log_volume = np.linalg.slogdet(laplace_factor(target, centre))[1]
        log_mass[rank] = log_densities(target, centre[None])[0] + log_volume
    return np.asarray(np.exp(log_mass - np.logaddexp.reduce(log_mass)))


def _walk(random: np.random.Generator, election: ElectionArrays, clusters: int, draws: int) -> Chain:
    start = to_sampler(random_starts(random, election, 1, clusters)[0])
    proposal = Proposal(start, 0.1 * np.eye(len(start)), 0.0)
    target, steps = SamplerTarget(election.votes), draws * _THESIS_THIN
    return run_chain(target, proposal, np.zeros(len(start)), steps, draws, _THESIS_THIN, random)


def _diagnosed_walks(chains: list[Chain], election: ElectionArrays) -> Sample:
    """Each chain found its own labels, so its clusters are put in order first."""
    relabelled = []
    for chain in chains:
        order = cluster_order(from_sampler(chain.best_point), election)
        relabelled.append(chain._replace(points=to_sampler(from_sampler(chain.points)[..., order])))
    return diagnosed(free_parameters(np.stack([chain.points for chain in relabelled])), relabelled)


def _polished_all(points: list[Mode], election: ElectionArrays) -> list[Mode]:
    return [polished(point.mixture, election.votes) for point in points]


def _visited(chains: Sequence[Chain], election: ElectionArrays) -> list[Mode]:
    mixtures = [from_sampler(chain.best_point) for chain in chains]
    return [Mode(mixture, log_posterior(election.votes, mixture)) for mixture in mixtures]
