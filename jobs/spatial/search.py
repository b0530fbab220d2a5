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
from electorate.kernels.spatial_density import INTERCEPT, LOG_WEIGHT, SLOPE, PowellTarget
from electorate.kernels.spatial_em import polish

# In log units. Rough polishing tells modes apart; the winner is then polished to the end.
ROUGH, FINE = 1e-3, 1e-8
# Log-posteriors closer than this count as one mode.
SAME_MODE = 0.05
_LEADERS, _IDLE_ROUNDS, _MAX_ROUNDS = 4, 2, 12


class Mode(NamedTuple):
    """A mixture with its log-posterior: a local optimum, once it is `polished`."""

    mixture: Floats
    log_posterior: float


def polished(mixture: Floats, election: ElectionArrays, tolerance: float = ROUGH) -> Mode:
    """The local optimum that EM reaches from `mixture`."""
    return Mode(*polish(election.votes, mixture, tolerance))


def highest(modes: list[Mode]) -> Mode:
    return max(modes, key=lambda mode: mode.log_posterior)


def random_start(random: np.random.Generator, election: ElectionArrays, clusters: int) -> Floats:
    """Clusters of equal weight, each of which would vote as some random precinct did.

    Their sds range widely around the distance between candidates, so positions may be on any scale.
    """
    precincts = random.integers(len(election.left_votes), size=clusters)
    races = np.searchsorted(np.cumsum(election.sizes), precincts, side="right")
    left, right = election.left_votes[precincts] + 0.5, election.right_votes[precincts] + 0.5
    gap = np.mean(election.right_position - election.left_position)
    slope = np.exp(random.normal(0, 0.7) + random.normal(0, 0.7, clusters)) / gap
    intercept = ndtri(left / (left + right)) - slope * election.midpoint[races]
    return np.array([np.full(clusters, -np.log(clusters)), intercept, slope])


def perturbed(random: np.random.Generator, election: ElectionArrays, mixture: Floats) -> Floats:
    """The mixture with one to three clusters seeded afresh, or with some of them tilted.

    Modes differ mostly in which cluster takes a district with an outlying midpoint. A tilt changes that,
    while it keeps each cluster's share at a typical midpoint.
    """
    clusters = mixture.shape[1]
    mixture = mixture.copy()
    if random.random() < 0.5:
        chosen = random.permutation(clusters)[: random.integers(1, 4)]
        mixture[:, chosen] = random_start(random, election, clusters)[:, chosen]
    else:
        tilted = random.permutation(clusters) <= random.integers(clusters)
        rival = mixture[SLOPE, random.integers(clusters, size=clusters)]
        slope = rival * np.exp(random.normal(0, 0.3, clusters) + random.normal(0, 0.5))
        slope = np.where(tilted, slope, mixture[SLOPE])
        mixture[INTERCEPT] += (mixture[SLOPE] - slope) * np.median(election.midpoint)
        mixture[SLOPE] = slope
    mixture[LOG_WEIGHT] -= np.logaddexp.reduce(mixture[LOG_WEIGHT])
    return mixture


def basin_hops(random: np.random.Generator, election: ElectionArrays, mode: Mode, moves: int) -> list[Mode]:
    """Basin hopping: the mode reached by each of so many moves, each made from the best mode so far."""
    reached = []
    for _ in range(moves):
        reached.append(polished(perturbed(random, election, mode.mixture), election))
        mode = highest([mode, reached[-1]])
    return reached


@dataclass(frozen=True)
class Restart:
    raw: Mode
    polished: Mode
    evaluations: int


def powell_restart(random: np.random.Generator, election: ElectionArrays, clusters: int) -> Restart:
    start = random_start(random, election, clusters)
    point = to_powell(start)
    value, evaluations = maximise(PowellTarget(election.votes), point, np.eye(len(point)))
    raw = from_powell(point)
    return Restart(Mode(raw, value), polished(raw, election), evaluations)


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
    return basin_hops(random, election, mode, moves=min(mode.mixture.shape[1] ** 2, 64))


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
    mode = polished(mixture, election, FINE)
    return Mode(ordered(mode.mixture, election), mode.log_posterior)
