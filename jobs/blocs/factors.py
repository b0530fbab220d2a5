"""The model's parameters, their deviance, and the static SVD estimate of them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.special import kl_div

from electorate.jobs.blocs.cells import Cells
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.blocs_svd import centred_log_shares, products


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
    values, mean = centred_log_shares(cells.starts, cells.votes, cells.totals, cells.ballot)
    weights = np.ones(cells.candidates) if copies is None else copies.astype(float)

    def times(vector: Floats) -> tuple[Floats, Floats]:
        return products(cells.by_candidate, values, weights, vector.flatten())

    gram = LinearOperator((cells.precincts,) * 2, lambda vector: times(vector)[1], dtype=float)
    start = gram @ np.random.default_rng(0).standard_normal(cells.precincts)
    score = np.zeros((cells.precincts, dimensions))
    if start.any():
        # ARPACK looks for convergence only once it has `ncv` vectors, and its default is 20 or more.
        vectors = min(2 * dimensions + 6, cells.precincts)
        score = eigsh(gram, dimensions, v0=start, ncv=vectors, tol=1e-7, rng=0)[1] * np.sqrt(cells.precincts)
    loading = np.column_stack([times(column)[0] for column in score.T]) / cells.precincts
    return Factors(score, np.zeros_like(score), loading, mean)
