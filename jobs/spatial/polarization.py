"""Polarization in the four senses of DiMaggio, Evans and Bryson (1996), for voters and for candidates."""

import numpy as np

from electorate.jobs.spatial.election import ElectionArrays
from electorate.kernels.arrays import Floats

# A peak lower than this share of the highest is no mode: one outlying candidate would make one.
_LOWEST_PEAK = 0.1


def density(at: Floats, weight: Floats, mean: Floats, sd: Floats) -> Floats:
    """Each normal component's weighted density: (components, points)."""
    z = (at - mean[:, None]) / sd[:, None]
    return np.asarray((weight / sd)[:, None] * np.exp(-z * z / 2) / np.sqrt(2 * np.pi))


def count_modes(weight: Floats, mean: Floats, sd: Floats) -> int:
    near_each = mean[:, None] + sd[:, None] * np.linspace(-3, 3, 1 + 2 * max(3, 200 // len(mean)))
    grid = np.sort(near_each.ravel())
    # Between points that nearly coincide, rounding would decide the slope.
    grid = grid[np.diff(grid, prepend=-np.inf) > 1e-3 * sd.min()]
    height = density(grid, weight, mean, sd).sum(axis=0)
    peaks = (height[1:-1] > height[:-2]) & (height[1:-1] >= height[2:])
    return int((height[1:-1][peaks] >= _LOWEST_PEAK * height.max()).sum())


def moments(weight: Floats, mean: Floats, sd: Floats) -> dict[str, float]:
    """Of a mixture of normals whose weights add up to 1. With an sd of 0, of weighted points."""
    centre = weight @ mean
    offset = mean - centre
    variance = weight @ (sd**2 + offset**2)
    fourth = weight @ (offset**4 + 6 * offset**2 * sd**2 + 3 * sd**4)
    return {
        "mean": float(centre),
        "variance": float(variance),
        "excess_kurtosis": float(fourth / variance**2 - 3),
    }


def of_voters(
    election: ElectionArrays, voter_share: Floats, mean: Floats, sd: Floats, chances: Floats
) -> dict[str, float]:
    """`chances` is (clusters, precincts), and only consolidation needs it."""
    metrics = moments(voter_share, mean, sd) | {
        "modes": count_modes(voter_share, mean, sd),
        "within_variance": float(voter_share @ sd**2),
    }
    grouped = election.group >= 0
    if grouped.any():
        group, voters = election.group[grouped], election.counted_voters[grouped]
        # Voters without a group are in neither the variance between groups nor the whole.
        members = chances[:, grouped] * voters
        whole = moments(members.sum(axis=1) / voters.sum(), mean, sd)
        sizes, sums = np.bincount(group, voters), np.bincount(group, mean @ members)
        offsets = sums[sizes > 0] / sizes[sizes > 0] - whole["mean"]
        metrics["consolidation"] = float(np.average(offsets**2, weights=sizes[sizes > 0]) / whole["variance"])
    return metrics


def of_candidates(election: ElectionArrays) -> dict[str, float]:
    """Every candidate counts once. The two sides of the races stand in for clusters."""
    sides = election.candidates()
    positions, copies = np.concatenate(sides, axis=1)
    weight = copies / copies.sum()
    within = np.concatenate([side - np.average(side, weights=counts) for side, counts in sides])
    metrics = moments(weight, positions, np.zeros(len(positions)))
    # Modes of a kernel density estimate, with Silverman's bandwidth.
    bandwidth = 0.9 * np.sqrt(metrics["variance"]) * copies.sum() ** -0.2
    binned, edges = np.histogram(positions, bins=48, weights=weight)
    centres = ((edges[1:] + edges[:-1]) / 2)[binned > 0]
    return metrics | {
        "modes": count_modes(binned[binned > 0], centres, np.full(len(centres), bandwidth)),
        "within_variance": float(weight @ within**2),
    }
