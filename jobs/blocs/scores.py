"""Identify fitted factors, so that years can be compared and refits agree.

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


def _square_roots(covariance: Floats) -> tuple[Floats, Floats]:
    """The symmetric square root and its inverse, over the last two axes."""
    variances, axes = np.linalg.eigh(covariance)
    sds = np.sqrt(np.maximum(variances, NEGLIGIBLE * variances[..., -1:] + 1e-100))[..., None, :]
    return axes * sds @ axes.mT, axes / sds @ axes.mT


def procrustes(points: Floats, target: Floats, cells: Cells) -> tuple[Floats, Floats]:
    """Procrustes alignment: each year's `matrix` and `shift` that take `points` to the target.

    Both are (years, precincts, dimensions). `points @ matrix + shift` has the target's mean, covariance and
    orientation. Points that stay far from their targets lose weight, so the precincts that held still decide.
    """
    own, wanted = slice(points.shape[-1]), slice(points.shape[-1], None)
    both = np.ascontiguousarray(np.concatenate([points.mT, target.mT], axis=1))
    robust = weights = cells.present.mean(axis=0)[None, None]
    for remaining in reversed(range(REWEIGHTINGS)):
        centre = both @ robust.mT / robust.sum(axis=2, keepdims=True)
        centred = both - centre
        covariance = centred * robust @ centred.mT
        _, whiten = _square_roots(covariance[:, own, own])
        colour, whiten_target = _square_roots(covariance[:, wanted, wanted])
        left, _, right = np.linalg.svd(whiten @ covariance[:, own, wanted] @ whiten_target)
        matrix = whiten @ left @ right @ colour
        if remaining:
            misses = np.square(matrix.mT @ centred[:, own] - centred[:, wanted]).sum(axis=1, keepdims=True)
            robust = weights / (1 + misses / (np.median(misses, axis=2, keepdims=True) + 1e-12))
    return matrix, centre[:, wanted].mT - centre[:, own].mT @ matrix


def _contrasts(loading: Floats, cells: Cells) -> Floats:
    """The mean outer product of how candidates differ from their rivals, over all cells.

    What rivals share is no preference: it only keeps a race's fitted shares adding up to about 1.
    """
    coverage = cells.per_candidate()
    sums = np.column_stack([np.bincount(cells.race, coverage * column) for column in loading.T])
    contrast = loading - (sums / np.bincount(cells.race, coverage)[:, None])[cells.race]
    return np.asarray(contrast.T * coverage @ contrast / coverage.sum())


def identified(factors: Factors, cells: Cells) -> Scores:
    """Align each year with the middle one, then fix the rotation, order and sign of the dimensions.

    The dimensions are principal axes, strongest first, and the candidates' longer tail is the negative one.
    """
    colour, whiten = _square_roots(_contrasts(factors.loading, cells))
    middle, precinct = factors.score @ colour, factors.by_year(cells.decades) @ colour
    candidate, mean = factors.loading @ whiten, factors.mean
    if factors.trend.any():
        matrix, shift = procrustes(precinct, np.broadcast_to(middle, precinct.shape), cells)
        precinct = precinct @ matrix + shift
        candidate = np.einsum("cij,cj->ci", np.linalg.pinv(matrix)[cells.period], candidate)
        mean = mean - np.vecdot(candidate, shift[cells.period, 0])

    centre = precinct[cells.present].mean(axis=0)
    colour, whiten = _square_roots(_contrasts(candidate, cells))
    seen = (precinct[cells.present] - centre) @ colour
    axes = np.linalg.eigh(seen.T @ seen).eigenvectors[:, ::-1]
    axes = axes * np.where(cells.per_candidate() @ (candidate @ whiten @ axes) ** 3 > 0, -1, 1)
    return Scores((precinct - centre) @ (colour @ axes), candidate @ whiten @ axes, mean + candidate @ centre)
