"""The search for the best mode: Powell from random starts, EM on each result, then basin hopping."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from electorate.jobs.core.context import Context
from electorate.jobs.spatial.election import ElectionArrays
from electorate.jobs.spatial.mixture import from_powell, ordered, to_powell
from electorate.kernels.arrays import Floats
from electorate.kernels.powell import maximise
from electorate.kernels.spatial_density import INTERCEPT, SLOPE, log_posterior
from electorate.kernels.spatial_em import Moves, climb, polish
from electorate.kernels.spatial_layout import Votes

# In log units. Rough polishing tells modes apart; the winner is then polished to the end.
ROUGH, FINE = 1e-3, 1e-8
# Log-posteriors closer than this count as one mode.
SAME_MODE = 0.05
_LEADERS, _IDLE_ROUNDS, _MAX_ROUNDS = 4, 2, 12


class Mode(NamedTuple):
    """A mixture with its log-posterior: a local optimum, once it is `polished`."""

    mixture: Floats
    log_posterior: float


def polished(mixture: Floats, votes: Votes, tolerance: float = ROUGH) -> Mode:
    """The local optimum that EM reaches from `mixture`."""
    return Mode(*polish(votes, mixture, tolerance))


def highest(modes: list[Mode]) -> Mode:
    return max(modes, key=lambda mode: mode.log_posterior)


def random_starts(random: np.random.Generator, election: ElectionArrays, count: int, clusters: int) -> Floats:
    """Mixtures of clusters of equal weight, each of which would vote as some random precinct did.

    Their sds range widely around the distance between candidates, so positions may be on any scale.
    """
    precincts = random.integers(len(election.left_votes), size=(count, clusters))
    left, right = election.left_votes[precincts] + 0.5, election.right_votes[precincts] + 0.5
    starts = np.full((count, 3, clusters), -np.log(clusters))
    spread = random.normal(0, 0.7, (count, 1)) + random.normal(0, 0.7, (count, clusters))
    starts[:, SLOPE] = slope = np.exp(spread) / election.mean_gap
    starts[:, INTERCEPT] = ndtri(left / (left + right)) - slope * election.midpoint[election.race[precincts]]
    return starts


def random_moves(random: np.random.Generator, election: ElectionArrays, count: int, clusters: int) -> Moves:
    """Each seeds one to three clusters afresh, or else tilts some of them.

    Modes differ mostly in which cluster takes a district with an outlying midpoint. A tilt changes that,
    while it keeps each cluster's share at a typical midpoint.
    """
    kind, extent = random.random((2, count, 1))
    reseeds, ranks = kind < 0.5, random.random((count, clusters)).argsort()
    return Moves(
        reseeded=reseeds & (ranks <= 3 * extent),
        seeds=random_starts(random, election, count, clusters),
        tilted=~reseeds & (ranks <= clusters * extent),
        rival=random.integers(clusters, size=(count, clusters)),
        factor=np.exp(random.normal(0, 0.3, (count, clusters)) + random.normal(0, 0.5, (count, 1))),
        pivot=election.median_midpoint,
    )


@dataclass(frozen=True)
class Restart:
    raw: Mode
    polished: Mode
    evaluations: int


def powell_restart(random: np.random.Generator, election: ElectionArrays, clusters: int) -> Restart:
    point = to_powell(random_starts(random, election, 1, clusters)[0])
    _, evaluations = maximise(election.powell_target, point, np.eye(len(point)))
    raw, votes = from_powell(point), election.votes
    return Restart(Mode(raw, log_posterior(votes, raw)), polished(raw, votes), evaluations)


def distinct(modes: list[Mode]) -> list[tuple[Mode, int]]:
    """The different modes, best first, each with the number of times that it was reached."""
    groups: list[list[Mode]] = []
    for mode in sorted(modes, key=lambda mode: -mode.log_posterior):
        if groups and groups[-1][0].log_posterior - mode.log_posterior < SAME_MODE:
            groups[-1].append(mode)
        else:
            groups.append([mode])
    return [(group[0], len(group)) for group in groups]


def _hop_from(start: tuple[np.random.Generator, Mode], election: ElectionArrays) -> list[Mode]:
    random, mode = start
    clusters = mode.mixture.shape[1]
    moves = random_moves(random, election, min(clusters**2, 64), clusters)
    mixtures, heights = climb(election.votes, mode.mixture[None].copy(), moves, ROUGH, False)
    return list(map(Mode, mixtures, heights.tolist()))[1:]


def explored(context: Context, label: str, election: ElectionArrays, modes: list[Mode]) -> list[Mode]:
    """`modes`, and those that rounds of moves from the best few reach, until rounds stop finding better."""
    idle = 0
    for turn in range(_MAX_ROUNDS):
        leaders = [mode for mode, _ in distinct(modes)[:_LEADERS]]
        starts = [(context.random(f"{label}-move-{turn}", rank), mode) for rank, mode in enumerate(leaders)]
        modes = modes + [mode for path in context.tasks.map(_hop_from, starts, 1, election) for mode in path]
        idle = 0 if highest(modes).log_posterior > leaders[0].log_posterior + SAME_MODE else idle + 1
        if idle == _IDLE_ROUNDS:
            break
    return modes


def finished(mixture: Floats, election: ElectionArrays) -> Mode:
    """The mode above `mixture`, polished to the end, with its clusters in order."""
    mode = polished(mixture, election.votes, FINE)
    return Mode(ordered(mode.mixture, election), mode.log_posterior)
