"""The model's parameters, their deviance, and the static SVD estimate of them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import svds
from scipy.special import kl_div

from electorate.jobs.blocs.cells import Cells
from electorate.kernels.arrays import Floats, Integers


@dataclass(frozen=True)
class Factors:
    """log share = mean_j + (score_i + trend_i × decades) · loading_j, before any rotation is fixed.

    Attributes:
        score, trend: (precincts, dimensions), α and β.
        loading: (candidates, dimensions), DV.
        mean: (candidates,), μ.
    """

    score: Floats
    trend: Floats
    loading: Floats
    mean: Floats

    def by_year(self, decades: Floats) -> Floats:
        """(years, precincts, dimensions)"""
        return self.score + decades[:, None, None] * self.trend

    def deviance(self, cells: Cells) -> float:
        scores = self.by_year(cells.decades)
        log_share = self.mean[cells.candidate]
        for dimension, loading in enumerate(self.loading.T):
            log_share += scores[..., dimension].ravel()[cells.precinct_year] * loading[cells.candidate]
        return 2 * float(kl_div(cells.votes, cells.totals * np.exp(log_share)).sum())


def static_svd(cells: Cells, dimensions: int, copies: Integers | None = None) -> Factors:
    """The SVD of log((votes + 1) / (total + candidates)), less each candidate's mean.

    A missing cell counts as the candidate's mean. `copies` says how often each candidate counts.
    """
    log_share = np.log((cells.votes + 1) / (cells.totals + np.bincount(cells.ballot)[cells.ballot]))
    mean = cells.per_candidate(log_share) / np.maximum(cells.per_candidate(), 1)
    residual = log_share - mean[cells.candidate]
    counted = residual if copies is None else residual * np.sqrt(copies)[cells.candidate]
    score = np.zeros((cells.precincts, dimensions))
    if counted.any():
        score = svds(cells.matrix(counted), dimensions, rng=0)[0] * np.sqrt(cells.precincts)
    return Factors(score, np.zeros_like(score), cells.matrix(residual).T @ score / cells.precincts, mean)
