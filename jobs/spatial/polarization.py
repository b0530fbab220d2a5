"""Polarization in the four senses of DiMaggio, Evans and Bryson (1996), for voters and for candidates.

A mixture's components run along the last axis of its arrays. Any axis before that is one of resamples.
"""

import numpy as np
import pandas as pd

from electorate.jobs.core.intervals import interval
from electorate.jobs.spatial.election import ElectionArrays
from electorate.kernels.arrays import Floats, Integers

# A peak lower than this share of the highest is no mode: one outlying candidate would make one.
_LOWEST_PEAK = 0.1
_BINS = 48


def density(at: Floats, weight: Floats, mean: Floats, sd: Floats) -> Floats:
    """Each normal component's weighted density: (components, points)."""
    z = (at[..., None, :] - mean[..., None]) / sd[..., None]
    return np.asarray((weight / sd / np.sqrt(2 * np.pi))[..., None] * np.exp(-0.5 * z * z))


def count_modes(weight: Floats, mean: Floats, sd: Floats) -> Floats:
    near_each = mean[..., None] + sd[..., None] * np.linspace(-3, 3, 1 + 2 * max(3, 200 // mean.shape[-1]))
    grid = np.sort(near_each.reshape(*mean.shape[:-1], -1))
    # Points that nearly coincide are pushed apart, or rounding would decide the slope between them.
    gaps = 1e-3 * sd.min(axis=-1, keepdims=True) * np.arange(grid.shape[-1])
    height = density(np.maximum.accumulate(grid - gaps, axis=-1) + gaps, weight, mean, sd).sum(axis=-2)
    inner = height[..., 1:-1]
    peaks = (inner > height[..., :-2]) & (inner >= height[..., 2:])
    return np.asarray(
        (peaks & (inner >= _LOWEST_PEAK * height.max(axis=-1, keepdims=True))).sum(axis=-1), float
    )


def moments(weight: Floats, mean: Floats, sd: Floats | float) -> dict[str, Floats]:
    """Of a mixture of normals whose weights add up to 1. With an sd of 0, of weighted points."""
    centre = (weight * mean).sum(axis=-1)
    square = (mean - centre[..., None]) ** 2
    variance = (weight * (sd**2 + square)).sum(axis=-1)
    fourth = (weight * (square**2 + 6 * square * sd**2 + 3 * sd**4)).sum(axis=-1)
    return {"mean": centre, "variance": variance, "excess_kurtosis": fourth / variance**2 - 3}


def of_voters(voter_share: Floats, mean: Floats, sd: Floats) -> dict[str, Floats]:
    return moments(voter_share, mean, sd) | {
        "modes": count_modes(voter_share, mean, sd),
        "within_variance": (voter_share * sd**2).sum(axis=-1),
    }


def consolidation(group: Integers, voters: Floats, chances: Floats, mean: Floats, sd: Floats) -> float:
    """Of one mixture, from each precinct's group, voters and chances. NaN if no voter has a group."""
    # Voters without a group are in neither the variance between groups nor the whole.
    voters = voters * (group >= 0)
    if not (everyone := voters.sum()):
        return np.nan
    weight = chances @ voters / everyone
    offset = mean - weight @ mean
    sizes, sums = np.bincount(group + 1, voters), np.bincount(group + 1, offset @ chances * voters)
    return float((sums[sizes > 0] ** 2 / sizes[sizes > 0]).sum() / everyone / (weight @ (sd**2 + offset**2)))


def of_candidates(election: ElectionArrays, copies: Integers) -> dict[str, Floats]:
    """Every candidate counts as often as their district, for `copies` of shape (resamples, districts).

    The two sides of the races stand in for clusters.
    """
    sides = [(positions, copies[:, district]) for positions, district in election.candidates()]
    positions, counts = (np.concatenate(parts, axis=-1) for parts in zip(*sides, strict=True))
    candidates = counts.sum(axis=1, keepdims=True)
    weight = counts / candidates
    within = np.hstack([side - (count @ side / count.sum(axis=1))[:, None] for side, count in sides])
    metrics = moments(weight, positions, 0.0)
    # Modes of a binned kernel density estimate, with Silverman's bandwidth.
    bandwidth = 0.9 * np.sqrt(metrics["variance"])[:, None] * candidates**-0.2
    lowest = np.where(counts, positions, np.inf).min(axis=1, keepdims=True)
    width = (np.where(counts, positions, -np.inf).max(axis=1, keepdims=True) - lowest) / _BINS
    bins = ((positions - lowest) / width).clip(0, _BINS - 1).astype(int)
    binned = np.zeros((len(copies), _BINS))
    np.add.at(binned, (np.arange(len(copies))[:, None], bins), weight)
    return metrics | {
        "modes": count_modes(binned, lowest + width * (np.arange(_BINS) + 0.5), bandwidth),
        "within_variance": (weight * within**2).sum(axis=1),
    }


def with_intervals(polarization: pd.DataFrame, resamples: pd.DataFrame, level: float) -> pd.DataFrame:
    """With `low` and `high` set anew, from the table `polarization_resamples`.

    There is no interval unless every resample has the figure: with groups in few districts, some lack one.
    """
    keys, values = ["k", "population", "metric"], resamples["value"].to_numpy()
    rows = resamples.groupby(keys).indices
    figures = polarization[keys].itertuples(index=False, name=None)
    low, high = np.transpose([interval(values[rows.get(figure, [])], level) for figure in figures])
    return polarization.assign(low=low, high=high)
