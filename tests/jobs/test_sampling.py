"""The sampler against posteriors known by quadrature. The data are few, so priors and Jacobians matter."""

import numpy as np
import pytest
from scipy import special, stats

from electorate.jobs.core.context import Context
from electorate.jobs.core.sampling import diagnosed, laplace_factor, sample_posterior
from electorate.jobs.spatial.mixture import from_sampler, to_sampler
from electorate.jobs.spatial.solve import free_parameters
from electorate.kernels.metropolis import Proposal, run_chain
from electorate.kernels.spatial_chains import anchored_target
from tests.jobs.spatial.reference import as_mixture

MODE = np.array([0.0, 1.0])


def target_of(left, right, midpoint, anchor=MODE):
    return anchored_target(
        np.array(left), np.array(right), np.ones(len(left), int), midpoint, from_sampler(anchor)
    )


def assert_mean(sample, column, expected):
    values = sample.parameters[..., column]
    assert values.mean() == pytest.approx(expected, abs=4 * values.std() / np.sqrt(sample.ess[column]))


LEFT, RIGHT, MIDPOINT = [4, 9, 17], [16, 10, 4], np.array([-0.8, 0.1, 0.9])


def mean_and_log_sd(points):
    mean, sd = np.moveaxis(free_parameters(points), -1, 0)
    return np.stack([mean, np.log(sd)], axis=-1)


@pytest.fixture(scope="module")
def by_quadrature():
    """The posterior means of μ and log σ, integrated over μ and log σ²."""
    mean, log_variance = np.meshgrid(np.linspace(-12, 12, 1201), np.linspace(-5, 9, 701))
    variance = np.exp(log_variance)
    density = stats.norm.pdf(mean, 0, 10) * stats.invgamma.pdf(variance, 1) * variance
    for left, right, midpoint in zip(LEFT, RIGHT, MIDPOINT, strict=True):
        share = special.ndtr((midpoint - mean) / np.sqrt(variance))
        density *= share**left * (1 - share) ** right
    return np.average(mean, weights=density), np.average(log_variance / 2, weights=density)


def test_the_whole_sampler_matches_quadrature(by_quadrature):
    sample = sample_posterior(
        Context(), "", target_of(LEFT, RIGHT, MIDPOINT), MODE, mean_and_log_sd, 10, 2000
    )
    assert sample.converged
    for column, expected in enumerate(by_quadrature):
        assert_mean(sample, column, expected)


@pytest.mark.parametrize("independent", [0.0, 1.0])
def test_each_kind_of_step_is_right_under_a_poor_proposal(by_quadrature, independent):
    proposal, random = Proposal(MODE + 0.2, 0.4 * np.eye(2), independent), np.random.default_rng(0)
    target = target_of(LEFT, RIGHT, MIDPOINT)
    chains = [run_chain(target, proposal, np.zeros(2), 500, 4000, 5, random) for _ in range(4)]
    sample = diagnosed(mean_and_log_sd(np.stack([chain.points for chain in chains])))
    for column, expected in enumerate(by_quadrature):
        assert_mean(sample, column, expected)


def test_draws_are_exact_when_the_steps_follow_a_wrong_density(by_quadrature):
    target = target_of(LEFT, RIGHT, MIDPOINT)
    wrong = target._replace(likely=target_of(np.add(LEFT, 1), RIGHT, MIDPOINT).likely)
    sample = sample_posterior(Context(), "", wrong, MODE, mean_and_log_sd, 4, 2000)
    for column, expected in enumerate(by_quadrature):
        assert_mean(sample, column, expected)


def test_weights_follow_their_closed_form():
    # Six and two precincts belong to the two clusters beyond doubt, so the first weight is Beta(7, 3).
    midpoint = np.tile([-0.5, 0.5], 4)
    mean = np.repeat([1.0, -1.0], [6, 2])
    left = (2000 * special.ndtr(midpoint - mean)).round()
    mode = to_sampler(as_mixture(np.array([0.75, 0.25]), np.array([1.0, -1.0]), np.ones(2)))
    sample = sample_posterior(
        Context(), "", target_of(left, 2000 - left, midpoint, mode), mode, free_parameters, 10, 1000
    )
    assert_mean(sample, 0, 0.7)
    assert sample.parameters[..., 0].std() == pytest.approx(stats.beta(7, 3).std(), rel=0.04)


def test_laplace_matches_the_fisher_information_of_a_probit():
    midpoint, voters = np.array([-0.6, 0.0, 0.3, 0.9]), 1e6
    z = 0.2 + 0.7 * midpoint
    share = special.ndtr(z)
    design = np.column_stack([np.ones(4), midpoint])
    information = design.T * (voters * stats.norm.pdf(z) ** 2 / (share * (1 - share))) @ design
    target = target_of(voters * share, voters * (1 - share), midpoint, np.array([0.2, 0.7]))
    factor = laplace_factor(target, np.array([0.2, 0.7]))
    np.testing.assert_allclose(factor @ factor.T, np.linalg.inv(information), rtol=1e-3)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda draws: draws + np.arange(4)[:, None, None],
        np.zeros_like,
        lambda draws: draws[:1].cumsum(axis=1),
    ],
    ids=["chains apart", "chains stuck", "one drifting chain"],
)
def test_bad_chains_fail_their_diagnostics(spoil):
    draws = np.random.default_rng(0).normal(size=(4, 1000, 2))
    assert diagnosed(draws).converged
    assert not diagnosed(spoil(draws)).converged
