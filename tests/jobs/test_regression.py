"""The race-level regression, against closed forms and numerical integration."""

import numpy as np
import pytest
from scipy import stats
from scipy.sparse import random_array

from electorate.jobs.core.context import Context
from electorate.jobs.core.regression import Term, regress
from electorate.kernels.gaussian import draw_gaussian, elimination
from electorate.kernels.regression import DEGREES, SCALE_PRIOR_ROWS


def test_sparse_draws_have_the_dense_mean_and_covariance():
    random = np.random.default_rng(0)
    design = random_array((20, 25), density=0.12, format="csr", rng=random)
    precision, shift = (design.T @ design).toarray() * 5 + np.eye(25), random.normal(size=25)
    pattern, room, draws = elimination(design), np.zeros((25, 25)), []
    for turn in range(20_000):
        room += np.triu(precision) if turn % 2 else np.tril(precision)
        draws.append(draw_gaussian(pattern, room, shift.copy(), random))
    assert not room.any()
    np.testing.assert_allclose(np.mean(draws, axis=0), np.linalg.solve(precision, shift), atol=0.03)
    np.testing.assert_allclose(np.cov(np.transpose(draws)), np.linalg.inv(precision), atol=0.04)


def test_a_mean_with_an_outlier_matches_numerical_integration():
    values = np.array([0.1, 0.3, 0.2, 0.25, 3.0, np.nan])
    terms = {"mean": Term.slope(np.ones(6), sd=0.5, mean=-0.2)}
    posterior = regress(Context(), values, terms, np.zeros(6, int), np.array([0.2]), 4, 4000)

    mean, log_scale = np.meshgrid(np.linspace(-2, 3, 600), np.linspace(-4, 2, 300))
    scale = np.exp(log_scale)
    density = stats.t.pdf(values[:5, None, None], DEGREES, mean, scale).prod(axis=0)
    density *= stats.norm.pdf(mean, -0.2, 0.5) * scale**2
    density *= stats.invgamma.pdf(scale**2, SCALE_PRIOR_ROWS / 2, scale=SCALE_PRIOR_ROWS * 0.2**2 / 2)
    assert posterior.effect("mean")[:, 5].mean() == pytest.approx(
        np.average(mean, weights=density), abs=0.006
    )
    assert posterior.scale.mean() == pytest.approx(np.average(scale, weights=density), rel=0.03)
    assert posterior.sample.rhat.max() < 1.01


def test_a_learnt_sd_matches_the_eight_schools():
    effect, error = np.array([28, 8, -3, 7, -1, 1, 18, 12.0]), np.array([15, 10, 16, 11, 9, 11, 10, 18.0])
    terms = {"mean": Term.slope(np.ones(8), sd=20), "school": Term.by(np.arange(8), sd=10, learnt=True)}
    posterior = regress(Context(), effect, terms, np.zeros(8, int), np.array([1e-6]), 4, 3000, error**2)

    grid = np.linspace(0.025, 50, 1000)
    marginal = [stats.multivariate_normal(cov=np.diag(error**2 + sd**2) + 400).pdf(effect) for sd in grid]
    density = marginal * stats.norm.pdf(grid, scale=10)
    assert posterior.sd["school"].mean() == pytest.approx(np.average(grid, weights=density), rel=0.04)
