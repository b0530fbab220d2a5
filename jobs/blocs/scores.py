"""Put fitted factors in one frame, so that years can be compared and refits agree.

A candidate stands in one year only. So the votes cannot tell a year in which the whole map shifts,
stretches or turns from one whose candidates do the opposite, and only the straightness of the trends holds
the years together. Left alone, the fit spends that freedom on bending the trends.
"""

from dataclasses import dataclass

import numpy as np

from electorate.jobs.blocs.cells import Cells
from electorate.jobs.blocs.factors import Factors
from electorate.kernels.arrays import Floats

REWEIGHTINGS = 4
# Directions with less than this share of the largest variance are rounding error.
NEGLIGIBLE = 1e-14


@dataclass(frozen=True)
class Scores:
    """log share = mean[j] + precinct[year, i] · candidate[j], exactly as in the factors.

    Attributes:
        precinct: (years, precincts, dimensions). A distance is a root-mean-square gap in log odds.
        candidate: (candidates, dimensions), scaled so that each differs from its race's mean by about 1.
    """

    precinct: Floats
    candidate: Floats
    mean: Floats


def _roots(covariance: Floats) -> tuple[Floats, Floats]:
    """The symmetric square root, and its inverse."""
    variances, axes = np.linalg.eigh(covariance)
    sds = np.sqrt(np.maximum(variances, NEGLIGIBLE * variances[-1] + 1e-100))
    return axes * sds @ axes.T, axes / sds @ axes.T


def overlay(points: Floats, target: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The `matrix` and `shift` that give `points @ matrix + shift` the target's centre, spread and bearing.

    Points that stay far from their targets lose weight, so the precincts that held still set the frame.
    """
    dimensions = points.shape[1]
    both = np.vstack([points.T, target.T])
    trust = weights
    for _ in range(REWEIGHTINGS):
        centre = both @ trust / trust.sum()
        centred = both - centre[:, None]
        covariance = centred * trust @ centred.T
        _, whiten = _roots(covariance[:dimensions, :dimensions])
        colour, whiten_target = _roots(covariance[dimensions:, dimensions:])
        left, _, right = np.linalg.svd(whiten @ covariance[:dimensions, dimensions:] @ whiten_target)
        matrix = whiten @ left @ right @ colour
        misses = np.square(matrix.T @ centred[:dimensions] - centred[dimensions:]).sum(axis=0)
        trust = weights / (1 + misses / (np.median(misses) + 1e-12))
    return matrix, centre[dimensions:] - centre[:dimensions] @ matrix


def _contrasts(loading: Floats, cells: Cells) -> Floats:
    """The mean outer product of how candidates differ from their rivals, over all cells.

    What rivals share is no preference: it only keeps a race's fitted shares adding up to about 1.
    """
    coverage = cells.per_candidate()
    sums = np.column_stack([np.bincount(cells.race, coverage * column) for column in loading.T])
    contrast = loading - (sums / np.bincount(cells.race, coverage)[:, None])[cells.race]
    return np.asarray(contrast.T * coverage @ contrast / coverage.sum())


def identified(factors: Factors, cells: Cells) -> Scores:
    """Overlay each year on the middle one, then fix the rotation, order and sign of the dimensions.

    The dimensions are principal axes, strongest first, and the candidates' longer tail is the negative one.
    """
    colour, whiten = _roots(_contrasts(factors.loading, cells))
    middle, precinct = factors.score @ colour, factors.by_year(cells.decades) @ colour
    candidate, mean = factors.loading @ whiten, factors.mean.copy()
    if factors.trend.any():
        for period, points in enumerate(precinct):
            matrix, shift = overlay(points, middle, cells.present.mean(axis=0))
            precinct[period] = points @ matrix + shift
            standing = cells.period == period
            candidate[standing] = candidate[standing] @ np.linalg.pinv(matrix).T
            mean[standing] -= candidate[standing] @ shift

    centre = precinct[cells.present].mean(axis=0)
    colour, whiten = _roots(_contrasts(candidate, cells))
    seen = (precinct[cells.present] - centre) @ colour
    axes = np.linalg.eigh(seen.T @ seen).eigenvectors[:, ::-1]
    axes = axes * np.where(cells.per_candidate() @ (candidate @ whiten @ axes) ** 3 > 0, -1, 1)
    return Scores((precinct - centre) @ (colour @ axes), candidate @ whiten @ axes, mean + candidate @ centre)
