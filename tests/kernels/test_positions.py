"""The Gibbs sampler, against plain Metropolis steps on the model's density as SciPy would write it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from electorate.jobs.positions.panel import panel_of
from electorate.kernels.positions import LOADING_SD, Prior, State, Summaries, run_chain, variances
from electorate.kernels.positions_mixture import MixtureTarget, as_mixture
from electorate.kernels.target import log_densities

MIXTURE = np.array([[0.3, 0.7], [-0.5, 0.2], [0.3, 0.4]])


def tiny_panel():
    """Five precincts in two years, with an outlier, a split precinct and one that has no statewide race."""
    random = np.random.default_rng(0)
    position = np.array([-0.7, -0.1, 0.2, 0.5, 0.3])
    rows = [(at, year, "top", "") for at in range(4) for year in (2020, 2022)]
    rows += [(at, 2022, "house", "AABBB"[at]) for at in range(5)] + [(1, 2022, "house", "B")]
    votes = pd.DataFrame(rows, columns=["precinct", "year", "office", "district"])
    share = ndtr(random.normal(-position[votes.precinct], 0.15) + 1.5 * (votes.index == 7))
    return panel_of(votes.assign(left_votes=100 * share, right_votes=100 * (1 - share)))


def metropolis(cells, prior, random, chains=1500, sweeps=250):
    """The last state of many chains, as levels, loadings and voted."""
    variance, closeness = variances(cells, prior)
    ballot = np.repeat(np.arange(10), np.diff(cells.starts))
    cuts = np.cumsum([len(cells.level_mean), 3, 10])

    def density(point):
        levels, loadings, voted, positions = np.split(point, cuts, axis=1)
        residual = cells.probit - levels[:, cells.level] + loadings[:, cells.contest] * voted[:, ballot]
        offsets = (positions - levels[:, cells.region])[..., None]
        mixed = MIXTURE[0] / MIXTURE[2] * np.exp(-0.5 * ((offsets - MIXTURE[1]) / MIXTURE[2]) ** 2)
        terms = (
            -(prior.degrees + 1) / 2 * np.log1p(residual**2 / variance / prior.degrees),
            -0.5 * closeness * (voted - positions.repeat(2, axis=1)) ** 2,
            np.log(mixed.sum(axis=2)),
            -0.5 * ((levels - cells.level_mean) / cells.level_sd) ** 2,
            -0.5 * ((loadings - 1) / LOADING_SD) ** 2,
        )
        return sum(term.sum(axis=1) for term in terms)

    point = np.tile(np.concatenate([cells.level_mean, np.ones(3), np.zeros(15)]), (chains, 1))
    point += random.normal(0, 0.15, point.shape)
    current = density(point)
    for _ in range(sweeps * 12):
        # Steps along the differences of other chains follow the posterior's own correlations.
        moved = point + 0.25 * (random.permutation(point) - random.permutation(point))
        proposed = density(moved)
        taken = np.log(random.random(chains)) < proposed - current
        point[taken], current[taken] = moved[taken], proposed[taken]
    return np.split(point, cuts, axis=1)[:3]


@pytest.mark.parametrize(("degrees", "joint_every"), [(3, 1), (5, 3)])
def test_the_sampler_draws_from_the_models_posterior(degrees, joint_every):
    panel, random = tiny_panel(), np.random.default_rng(1)
    cells, prior = (
        panel.cells._replace(joint_every=joint_every),
        Prior(np.array([0.1, 0.15, 0.12]) ** 2, 0.3, 0.15**2, degrees, MIXTURE),
    )
    count = len(cells.probit)
    state = State(
        np.ones(3),
        cells.level_mean.copy(),
        np.zeros(10),
        np.zeros(5),
        np.zeros(5, np.uint32),
        np.ones(count),
        np.zeros(count),
    )
    none = np.zeros(1, np.uint32)
    summaries = Summaries(none, none[:0], np.zeros(0), np.full((2, 5), 0.2))
    between, moments = run_chain(
        cells, prior, state, np.arange(5, dtype=np.uint32), summaries, (100, 40_000, 1), random
    )

    levels, loadings, voted = metropolis(cells, prior, random)
    year = np.append(cells.contest_year, -1)[cells.level_contest]
    seen = np.hstack(
        [
            (loadings @ (cells.contest_weight * (cells.contest_year == at)))[:, None] * voted[:, at::2]
            - (levels @ (cells.level_weight * (year == at)))[:, None]
            for at in (0, 1)
        ]
    )
    sd = np.sqrt(moments[1, :10] - moments[0, :10] ** 2)
    np.testing.assert_array_less(np.abs(moments[0, :10] - seen.mean(axis=0)), 0.1 * sd)
    np.testing.assert_allclose(sd, seen.std(axis=0), rtol=0.1)
    np.testing.assert_allclose(
        between.mean(axis=0), seen.reshape(-1, 2, 5).var(axis=2).mean(axis=0), rtol=0.06
    )


def test_the_mixtures_density_is_scipys():
    from scipy import stats

    target = MixtureTarget(np.linspace(-2, 2, 9), np.linspace(0.01, 0.3, 9), np.arange(1.0, 10))
    points = np.random.default_rng(0).normal(size=(4, 9))
    expected = []
    for point in points:
        weight, mean, sd = as_mixture(point)[:, :, None]
        density = (weight * stats.norm.pdf(target.position, mean, np.sqrt(sd**2 + target.error))).sum(axis=0)
        expected.append(target.precincts @ np.log(density) + stats.norm.logpdf(point, scale=2).sum())
    np.testing.assert_allclose(np.diff(log_densities(target, points)), np.diff(expected), rtol=1e-9)
