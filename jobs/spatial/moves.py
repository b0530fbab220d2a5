"""Random starts, and the random moves that carry a fit from one mode to another."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from electorate.jobs.spatial.election import Packed
from electorate.kernels.arrays import Floats
from electorate.kernels.spatial_density import INTERCEPT, LOG_WEIGHT, SLOPE
from electorate.kernels.spatial_em import polish

# In log units. Rough polishing tells modes apart; the winner is then polished to the end.
ROUGH, FINE = 1e-3, 1e-8


class Mode(NamedTuple):
    mixture: Floats
    log_posterior: float


def polished(packed: Packed, mixture: Floats, tolerance: float = ROUGH) -> Mode:
    return Mode(*polish(packed.votes, mixture, tolerance))


def highest(modes: list[Mode]) -> Mode:
    return max(modes, key=lambda mode: mode.log_posterior)


def random_start(random: np.random.Generator, packed: Packed, clusters: int) -> Floats:
    """Clusters of equal weight, each of which would vote as some random precinct did.

    Their sds range widely around the distance between candidates, so positions may be on any scale.
    """
    election = packed.election
    precincts = random.integers(len(election.left_votes), size=clusters)
    races = np.searchsorted(np.cumsum(election.sizes), precincts, side="right")
    left, right = election.left_votes[precincts] + 0.5, election.right_votes[precincts] + 0.5
    gap = np.mean(election.right_position - election.left_position)
    slope = np.exp(random.normal(0, 0.7) + random.normal(0, 0.7, clusters)) / gap
    intercept = ndtri(left / (left + right)) - slope * election.midpoint[races]
    return np.array([np.full(clusters, -np.log(clusters)), intercept, slope])


def moved(random: np.random.Generator, packed: Packed, mixture: Floats) -> Floats:
    """The mixture with one to three clusters seeded afresh, or with some of them tilted.

    Modes differ mostly in which cluster takes a district with an outlying midpoint. A tilt changes that,
    while it keeps each cluster's share at a typical midpoint.
    """
    clusters = mixture.shape[1]
    mixture = mixture.copy()
    if random.random() < 0.5:
        chosen = random.permutation(clusters)[: random.integers(1, 4)]
        mixture[:, chosen] = random_start(random, packed, clusters)[:, chosen]
    else:
        tilted = random.permutation(clusters) <= random.integers(clusters)
        rival = mixture[SLOPE, random.integers(clusters, size=clusters)]
        slope = rival * np.exp(random.normal(0, 0.3, clusters) + random.normal(0, 0.5))
        slope = np.where(tilted, slope, mixture[SLOPE])
        mixture[INTERCEPT] += (mixture[SLOPE] - slope) * np.median(packed.election.midpoint)
        mixture[SLOPE] = slope
    mixture[LOG_WEIGHT] -= np.logaddexp.reduce(mixture[LOG_WEIGHT])
    return mixture


def climbed(random: np.random.Generator, packed: Packed, mode: Mode, moves: int) -> list[Mode]:
    """The mode reached by each of so many moves, each made from the best mode so far."""
    reached = []
    for _ in range(moves):
        reached.append(polished(packed, moved(random, packed, mode.mixture)))
        mode = highest([mode, reached[-1]])
    return reached
