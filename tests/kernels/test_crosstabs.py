from itertools import product

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax
from scipy.stats import multivariate_normal

from electorate.jobs.core.crosstabs.odds import Margins
from electorate.jobs.core.crosstabs.uncertainty import share_bounds, shifted_sums
from electorate.kernels.crosstabs import TAIL_WEIGHT, Parameters, Units, fit_margins, linearise

RANDOM = np.random.default_rng(0)
LOG_ODDS = RANDOM.normal(0, 1, (3, 4))
PEOPLE = RANDOM.integers(20, 200, (7, 3)).astype(float)
VOTES = RANDOM.multinomial(PEOPLE.astype(int), softmax(LOG_ODDS, axis=1)).sum(axis=1).astype(float)


def proportional_fit(seed, people, votes):
    table = seed.copy()
    for _ in range(3000):
        table *= (people / table.sum(axis=1))[:, None]
        table *= votes / table.sum(axis=0)
    return table


def test_tables_are_the_limit_of_proportional_fitting():
    seed = np.exp(2 * LOG_ODDS)
    expected = [proportional_fit(seed, *margins) for margins in zip(PEOPLE, VOTES, strict=True)]
    np.testing.assert_allclose(fit_margins(seed, PEOPLE, VOTES), expected, rtol=1e-8)


def test_tables_add_up_under_extreme_odds_and_empty_margins():
    random = np.random.default_rng(1)
    cells = random.poisson(random.lognormal(0, 3, (2000, 5, 6))) * (random.random((2000, 5, 6)) < 0.4)
    cells[:, 0, 0] += 1
    seed = softmax(np.where(random.random((5, 6)) < 0.2, -60, random.normal(0, 4, (5, 6))), axis=1)
    people, votes = cells.sum(axis=2).astype(float), cells.sum(axis=1).astype(float)
    tables = fit_margins(seed, people, votes)
    np.testing.assert_allclose(tables.sum(axis=2), people, atol=1e-6)
    np.testing.assert_allclose(tables.sum(axis=1), votes, atol=1e-6)


def test_draws_match_fitting_each_afresh():
    shifts = np.random.default_rng(2).normal(0, 0.7, (20, 3, 4))
    expected = [fit_margins(np.exp(LOG_ODDS + shift), PEOPLE, VOTES).sum(axis=0) for shift in shifts]
    drawn = shifted_sums(fit_margins(np.exp(LOG_ODDS), PEOPLE, VOTES), shifts)
    np.testing.assert_allclose(drawn, expected, rtol=0.01)


def test_scores_are_the_slopes_of_the_normal_density():
    around, overall = PEOPLE / PEOPLE.sum(axis=1, keepdims=True), PEOPLE.sum(axis=0) / PEOPLE.sum()
    covariates, slopes, variance = RANDOM.normal(size=(7, 1)), RANDOM.normal(0, 0.1, (1, 4)), np.full(4, 0.03)
    chances = softmax(LOG_ODDS, axis=1)
    model = Parameters(chances, overall, overall @ chances, 0.6, slopes, variance)
    rows, dispersion, _ = linearise(Units(PEOPLE, VOTES, around, covariates), model)

    def place(point):
        odds = softmax(point[:12].reshape(3, 4), axis=1)
        return 0.6 * np.log(around[0] @ odds / (overall @ odds)) + covariates[0] * point[12:]

    def moments(log_odds):
        local = softmax(log_odds, axis=1)
        mean = PEOPLE[0] @ local
        return mean, np.diag(mean) - local.T @ (PEOPLE[0][:, None] * local)

    point = np.concatenate([LOG_ODDS.ravel(), slopes[0]])
    mean, spread = moments(LOG_ODDS + place(point))
    rest = spread @ np.diag(variance) @ spread + PEOPLE[0].sum() + 0.1 * np.eye(4)
    precision, residual = np.linalg.inv(spread + rest), VOTES[0] - mean
    weight = (TAIL_WEIGHT + 3) / (TAIL_WEIGHT + residual @ precision @ residual)
    jacobian = approx_fprime(point, lambda at: moments(at[:12].reshape(3, 4) + place(at))[0], 1e-7)
    design = np.column_stack([jacobian, residual])
    np.testing.assert_allclose(rows[:4].T @ rows[:4], weight * design.T @ precision @ design, atol=1e-4)

    def density(log_odds):
        covariance = moments(log_odds.reshape(3, 4) + place(point))[1] + rest
        return multivariate_normal(cov=covariance).logpdf(np.sqrt(weight) * residual)

    np.testing.assert_allclose(dispersion[0], approx_fprime(LOG_ODDS.ravel(), density, 1e-6), atol=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_bounds_on_a_share_of_voters_match_every_possible_table(seed):
    cells = np.random.default_rng(seed).integers(0, 3, (3, 2, 3))
    people, votes = cells.sum(axis=2), cells.sum(axis=1)
    rows = [
        [row for row in product(*(range(most + 1) for most in cast)) if sum(row) == size[0]]
        for size, cast in zip(people, votes, strict=True)
    ]
    sums = np.array([np.sum(choice, axis=0)[:2] for choice in product(*rows)])
    shares = sums[sums.any(axis=1), 0] / sums[sums.any(axis=1)].sum(axis=1)
    low, high = share_bounds(Margins.of(people * 1.0, votes * 1.0), np.array([True, True, False]))
    assert (low[0, 0], high[0, 0]) == pytest.approx((shares.min(), shares.max()))
