import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import expit, logit

from electorate.kernels.demographics import (
    MARGIN,
    PackedVotes,
    adjusted_voters,
    gradient_and_information,
    log_likelihood,
    maximise,
)

UNITS = 60
seeds = st.integers(0, 10**6)


def random_votes(random, groups, noise, concentration=1.0):
    """Some planted support lies outside [0, 1], so that the bounds matter."""
    voters = random.dirichlet(np.full(groups, concentration), UNITS).T * random.uniform(200, 5000, UNITS)
    total = voters.sum(axis=0)
    dem_votes = random.uniform(-0.1, 1.1, groups) @ voters + noise * total * random.normal(size=UNITS)
    copies = random.integers(0, 3, UNITS)
    votes = PackedVotes.of(voters, dem_votes.clip(1, total - 1))
    votes.copies[:UNITS] = copies
    return votes


def scipy_log_likelihood(support, votes):
    voters, dem_votes, copies = (part[..., :UNITS] for part in votes)
    sd = np.sqrt((support * (1 - support)) @ voters)
    return copies @ stats.norm.logpdf(dem_votes, support @ voters, sd)


@pytest.mark.parametrize("rate", [1e-6, 0.05, 0.5, 0.999999])
def test_adjusted_voters_match_a_bracketed_root(rate):
    people, turnout = np.array([900.0, 0.0, 40.0, 7000.0]), np.array([0.02, 0.5, 0.97, 0.4])
    total = rate * people.sum()
    shift = optimize.brentq(lambda shift: people @ expit(logit(turnout) + shift) - total, -50, 50)
    voters = adjusted_voters(people[:, None].copy(), turnout, np.array([total]))
    np.testing.assert_allclose(voters[:, 0], people * expit(logit(turnout) + shift), rtol=1e-8)


def test_everyone_votes_where_votes_equal_people():
    people = np.array([[30.0], [70.0]])
    np.testing.assert_allclose(adjusted_voters(people, np.array([0.1, 0.8]), np.array([100.0])), people)


@given(seeds, st.integers(1, 8))
def test_likelihood_and_derivatives_match_scipy(seed, groups):
    random = np.random.default_rng(seed)
    votes, support = random_votes(random, groups, 0.1), random.uniform(0.1, 0.9, groups)
    assert log_likelihood(support, votes, 0.0) == pytest.approx(
        scipy_log_likelihood(support, votes), rel=1e-12
    )

    def slopes(function):
        steps = 1e-6 * np.eye(groups)
        return np.array([(function(support + step) - function(support - step)) / 2e-6 for step in steps])

    gradient, information = gradient_and_information(support, votes, 0.0)
    np.testing.assert_allclose(gradient, slopes(lambda at: scipy_log_likelihood(at, votes)), 1e-6, 1e-3)
    np.testing.assert_allclose(
        -information, slopes(lambda at: gradient_and_information(at, votes, 0.0)[0]), 1e-6
    )


@pytest.mark.parametrize("outside", [-0.01, 0.0, 1.0, 1.01, np.nan])
def test_the_prior_has_no_mass_outside_the_bounds(outside):
    votes = random_votes(np.random.default_rng(0), 2, 0.1)
    assert log_likelihood(np.array([0.5, outside]), votes, 0.0) == -np.inf


@given(seeds, st.integers(1, 8), st.sampled_from([0.01, 0.2]), st.sampled_from([0.1, 1, 100]), st.booleans())
def test_maximum_is_as_high_as_scipys(seed, groups, noise, concentration, jacobian):
    random = np.random.default_rng(seed)
    votes = random_votes(random, groups, noise, concentration)

    def loss(support):
        return -scipy_log_likelihood(support, votes) - jacobian * np.log(support * (1 - support)).sum()

    support, converged = maximise(random.uniform(0.02, 0.98, groups), votes, float(jacobian))
    polished = optimize.minimize(loss, support, bounds=[(MARGIN, 1 - MARGIN)] * groups)
    assert converged
    assert loss(support) <= polished.fun + 1e-4
