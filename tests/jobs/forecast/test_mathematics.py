"""Each numerical step against an independent answer."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from electorate.jobs.core.context import Context
from electorate.jobs.forecast import priors
from electorate.jobs.forecast.leans import Electorates, fit_leans
from electorate.jobs.forecast.load import load
from electorate.jobs.forecast.posterior import sample_points
from electorate.jobs.forecast.races import race_model
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.inputs.reader import Inputs
from tests.jobs.forecast.house_priors import estimates


def history_of(state, past):
    return load(Settings(past=past, next=state.ballot(2024)), Inputs()).history


@pytest.fixture(scope="module")
def model(state):
    """With a new map in 2022, so that races overlap in part."""
    past = state.past(2024)
    house = past[2]["path"]
    redrawn = {name: np.roll(house[name], 15) for name in ("district", "left_position", "right_position")}
    past[2]["path"] = house.assign(**redrawn)
    history = history_of(state, past)
    return race_model(history, fit_leans(history, 4))


def dense(model, point):
    """The levels' mean and covariance, and the place effects' covariance."""
    response, place_sd, personal_sd, transient_sd = model.scales(point)
    place, personal = model.place_loading.toarray(), model.personal_loading.toarray()
    covariance = (
        place_sd**2 * place @ place.T
        + personal_sd**2 * personal @ personal.T
        + np.diag(transient_sd**2 + model.sampling_variance)
        + priors.CONTEST_SD**2 * model.in_contest @ model.in_contest.T
        + priors.INCUMBENCY_SD**2 * np.outer(model.incumbent, model.incumbent)
    )
    mean = response * model.midpoint + priors.INCUMBENCY * model.incumbent
    return mean, covariance, place_sd**2 * place @ place.T


def test_log_posterior_is_scipys_up_to_a_constant(model):
    gaps = [
        model.log_posterior(point)
        - stats.multivariate_normal(*dense(model, point)[:2]).logpdf(model.level)
        - stats.norm.logpdf(point).sum()
        for point in np.random.default_rng(0).normal(size=(6, 4))
    ]
    assert np.ptp(gaps) < 1e-8


def test_every_race_has_a_personal_effect_of_unit_variance(model):
    np.testing.assert_allclose(model.personal_loading.power(2).sum(axis=1), 1)


def test_draws_follow_the_gaussian_conditional(model):
    point, count = np.array([0.3, 1.0, -0.5, 0.2]), 20_000
    mean, covariance, place = dense(model, point)
    drawn = model.draw(np.random.default_rng(0), point, count)
    contest_prior = priors.CONTEST_SD**2 * np.eye(model.in_contest.shape[1])
    for draws, prior, cross in (
        (drawn.place, place, place),
        (drawn.contest, contest_prior, contest_prior @ model.in_contest.T),
    ):
        gain = cross @ np.linalg.inv(covariance)
        sd = np.sqrt(np.diag(prior - gain @ cross.T))
        assert (np.abs(draws.mean(axis=0) - gain @ (model.level - mean)) <= 4.5 * sd / np.sqrt(count)).all()
        np.testing.assert_allclose(draws.std(axis=0), sd, rtol=0.03)


def test_sampler_agrees_with_quadrature(model):
    axes = [np.linspace(-4, 2, 21), *[np.linspace(-3.5, 2.5, 8)] * 3]
    grid = np.array(list(product(*axes)))
    weight = softmax([model.log_posterior(point) for point in grid])
    log_scales = np.log(model.scales(grid))
    mean = weight @ log_scales
    sd = np.sqrt(weight @ (log_scales - mean) ** 2)
    drawn = np.log(model.scales(sample_points(Context(), model)[0]))
    assert (np.abs(drawn.mean(axis=0) - mean) < 0.25 * sd).all()
    np.testing.assert_allclose(drawn.std(axis=0), sd, rtol=0.2)


def test_shares_agree_with_simulated_precincts_and_invert():
    random = np.random.default_rng(0)
    voters, centre = random.uniform(1, 900, 60), random.normal(0, 0.8, 60)
    electorates = Electorates(np.repeat([0, 1], 30), voters, centre, np.full(60, 0.3))
    levels = random.normal([-1, 0.5], 0.4, (50, 2))
    shares = electorates.shares(levels)
    probits = levels[7, 1] + centre[30:] + random.normal(0, np.sqrt(0.3), (20_000, 30))
    assert shares[7, 1] == pytest.approx(
        np.average(stats.norm.cdf(probits).mean(0), weights=voters[30:]), abs=1e-3
    )
    np.testing.assert_allclose(electorates.levels(shares[7]), levels[7], atol=1e-3)


def test_pooling_beats_each_contest_alone_and_the_mixture_beats_one_normal(state):
    random = np.random.default_rng(0)
    truth = np.where(random.random(480) < 0.4, 0.6, -0.4)
    table = state.tables[2022, "governor"]
    past = []
    for year in (2020, 2022):
        left = random.binomial(25, stats.norm.cdf(truth + random.normal(0, 0.1, 480)))
        past.append(
            {"path": table.assign(left_votes=left, right_votes=25 - left), "year": year, "office": "x"}
        )

    def error(contests, clusters):
        return np.std(fit_leans(history_of(state, contests), clusters).mean - truth)

    assert error(past, 4) < 0.8 * error(past, 1)
    assert error(past, 4) < 0.8 * error(past[1:], 4)


def test_a_contest_that_divides_precincts_more_has_more_slope(state):
    past = state.past(2024)
    table = past[1]["path"]
    left = np.random.default_rng(0).binomial(500, stats.norm.cdf(-1.5 * 0.3 * state.positions))
    past[1]["path"] = table.assign(left_votes=left, right_votes=500 - left)
    leans = fit_leans(history_of(state, past), 4)
    np.testing.assert_allclose(leans.slope, [1, 1.5, 1, 1], atol=0.08)


def test_old_contests_count_for_less(state):
    history = history_of(state, state.past(2024))
    assert history.contests.weight.tolist() == pytest.approx([0.5**0.5, 0.5**0.5, 1, 1])
    forgetful = replace(history, contests=history.contests.assign(weight=[1e-6, 1e-6, 1, 1]))
    recent = history_of(state, state.past(2024)[2:])
    np.testing.assert_allclose(fit_leans(forgetful, 4).mean, fit_leans(recent, 4).mean, atol=0.02)


def test_pinned_priors_are_our_estimates_from_the_house_before_2006(real_data):
    for name, value in estimates(real_data).items():
        assert getattr(priors, name) == pytest.approx(value, rel=0.02)
