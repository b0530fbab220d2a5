"""A mixture in its several coordinates. The kernels' own are in `kernels.spatial_density`."""

import numpy as np
from scipy.special import log_softmax, ndtr, softmax

from electorate.jobs.spatial.election import ElectionArrays
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.spatial_density import INTERCEPT, SLOPE

PARAMETERS = ("weight", "mean", "sd")


def parameter_names(clusters: int) -> list[str]:
    return [f"{name}_{cluster + 1}" for name in PARAMETERS for cluster in range(clusters)]


def to_parameters(mixture: Floats) -> Floats:
    """Weights, means and sds in place of the three rows; leading axes are kept."""
    log_weight, intercept, slope = np.moveaxis(mixture, -2, 0)
    return np.stack([softmax(log_weight, axis=-1), -intercept / slope, 1 / slope], axis=-2)


def to_sampler(mixture: Floats) -> Floats:
    log_weight, intercept, slope = np.moveaxis(mixture, -2, 0)
    return np.concatenate([log_weight[..., 1:] - log_weight[..., :1], intercept, slope], axis=-1)


def from_sampler(points: Floats) -> Floats:
    mixture = np.insert(points, 0, 0.0, axis=-1).reshape(*points.shape[:-1], 3, -1)
    mixture[..., 0, :] = log_softmax(mixture[..., 0, :], axis=-1)
    return mixture


def to_powell(mixture: Floats) -> Floats:
    log_weight, intercept, slope = mixture
    return np.concatenate([log_weight, -intercept / slope, -np.log(slope)])


def from_powell(point: Floats) -> Floats:
    scores, mean, log_sd = point.reshape(3, -1)
    slope = np.exp(-log_sd)
    return np.array([scores - np.logaddexp.reduce(scores), -mean * slope, slope])


def left_shares(mixture: Floats, midpoints: Floats) -> Floats:
    """Each cluster's left share at each midpoint: (clusters, midpoints)."""
    return np.asarray(ndtr(mixture[INTERCEPT][:, None] + mixture[SLOPE][:, None] * midpoints))


def overall_left_shares(mixture: Floats, election: ElectionArrays) -> Floats:
    """Each cluster's left share, were it to cast all of the election's votes."""
    voters = election.by_race(election.voters)
    return np.asarray(left_shares(mixture, election.midpoint) @ voters / voters.sum())


def cluster_order(mixture: Floats, election: ElectionArrays) -> Integers:
    """From the lowest left share to the highest. Means would not do: a wide cluster's is barely known."""
    return np.argsort(overall_left_shares(mixture, election), kind="stable")


def ordered(mixture: Floats, election: ElectionArrays) -> Floats:
    return mixture.take(cluster_order(mixture, election), axis=1)
