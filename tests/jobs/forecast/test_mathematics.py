"""Each numerical step against an independent answer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import minimize

from electorate.jobs.core.context import Context
from electorate.jobs.forecast import priors
from electorate.jobs.forecast.elections import Field, Simulator
from electorate.jobs.forecast.heavy_tails import T_SCALE, normal, random_ranks, scale_as_fitted, student_t
from electorate.jobs.forecast.leans import Electorates, pooled_leans
from electorate.jobs.forecast.load import load
from electorate.jobs.forecast.national import Swing
from electorate.jobs.forecast.outlook import Outlook
from electorate.jobs.forecast.polling import fit_poll_errors
from electorate.jobs.forecast.settings import Settings, november_election
from electorate.jobs.inputs.reader import Inputs
from tests.jobs.forecast.house_priors import estimates

DAY = pd.Timestamp("2024-11-05")


def history_of(state, past):
    return load(Settings(past=past, next=state.ballot(2024)), Inputs()).history


def random_polls(random, count, seats):
    polls = {
        "year": random.choice([2020, 2022], count),
        "seat": random.integers(seats, size=count).astype(str),
        "pollster": random.choice(list("ABCD"), count),
        "days_left": random.integers(1, 150, count),
        "left_share": random.normal(0.5, 0.03, count),
        "respondents": random.integers(300, 900, count),
        "partisan": random.integers(-1, 2, count),
    }
    return pd.DataFrame(polls).assign(internal=0, end_date=DAY - pd.to_timedelta(polls["days_left"], "D"))


def dense_errors(polls, levels, sds):
    """The shifts' design, and the covariance of the polls' errors, entry by entry."""
    rows = list(polls.itertuples())
    covariance = np.diag(sds[5] ** 2 + np.pi / 2 / polls.respondents)
    for (i, j), _ in np.ndenumerate(covariance):
        one, other = rows[i], rows[j]
        race = sds[3] ** 2 + sds[4] ** 2 * min(one.days_left, other.days_left) / 100
        shared = (
            sds[0] ** 2 + sds[1] ** 2 * levels[i] * levels[j] + sds[2] ** 2 * (one.pollster == other.pollster)
        )
        covariance[i, j] += (one.year == other.year) * (shared + race * (one.seat == other.seat))
    return np.column_stack([np.ones(len(polls)), polls.partisan, polls.internal, -levels]), covariance


def test_poll_errors_are_at_the_mode_that_scipy_finds():
    polls = random_polls(np.random.default_rng(0), 40, 8)
    polls["result"] = 0.48 + 0.005 * polls.seat.astype(int)
    levels = stats.norm.ppf(polls.result)
    (mean, sd), scale = np.array(list(priors.POLL_SHIFTS.values())).T, list(priors.POLL_SDS.values())

    def cost(log_sds):
        design, covariance = dense_errors(polls, levels, np.exp(log_sds))
        misses = stats.multivariate_normal(design @ mean, covariance + design * sd**2 @ design.T)
        prior = stats.halfnorm.logpdf(np.exp(log_sds), scale=scale) + log_sds
        return -misses.logpdf(stats.norm.ppf(polls.left_share) - levels) - prior.sum()

    np.testing.assert_allclose(fit_poll_errors(polls).sds, np.exp(minimize(cost, np.log(scale)).x), rtol=0.05)


@pytest.mark.parametrize("seen", [1.0, 0.5])
def test_polled_elections_follow_the_gaussian_conditional(seen):
    random, draws = np.random.default_rng(0), 200_000
    mean, added = random.normal(0, 0.05, 5), np.array([0.004, 0, 0, 0, 0.004])
    # The last district has no poll, so nothing is added to its variance.
    prior = 0.002 + 0.001 * np.outer(*[np.arange(5)] * 2) + np.diag([0.01, 0.006, 0.006, 0.006, 0.006])
    districts = pd.DataFrame({"district": list("abcde"), "seat": list("01234"), "safe": 0})
    outlook = Outlook(
        pd.DataFrame({"election": mean}),
        loadings=np.arange(5.0)[:, None],
        slope_errors=np.sqrt(0.001) * np.array([[-1, 1]]),
        fresh_sd=np.empty((0, 2)),
        noise_sd=np.full((5, 2), np.sqrt(0.006)),
    ).with_shared_error(np.sqrt(0.002))
    swing = Swing(pd.DataFrame({"mean": 0.01, "sd": 0.02, "seen": seen}, [DAY]), "", DAY)
    polls = random_polls(random, 7, 3).assign(year=2024)
    model = fit_poll_errors(polls.assign(result=0.5)[:0])
    simulator = Simulator(Field(districts, outlook, np.full(5, 2.5), np.zeros(5), added), swing, polls, model)
    drawn = simulator.on(DAY).probits(simulator.luck(random, np.arange(draws)))

    national, mean = (2.5 * 0.02 * T_SCALE) ** 2 * stats.t.var(priors.DEGREES), mean + 2.5 * 0.01
    asked, kept = np.eye(5)[polls.seat.astype(int)], 1 - model.shifts[3]
    design, noise = dense_errors(polls, asked @ mean, model.sds)
    covariance = (
        kept**2 * asked @ (prior + seen**2 * national) @ asked.T
        + noise
        + design @ model.shift_covariance @ design.T
    )
    cross = kept * (prior + seen * national) @ asked.T
    gain = cross @ np.linalg.inv(covariance)
    surprise = stats.norm.ppf(polls.left_share) - asked @ mean - design @ model.shifts
    np.testing.assert_allclose(drawn.mean(axis=1), mean + gain @ surprise, atol=0.001)
    np.testing.assert_allclose(np.cov(drawn), prior + national - gain @ cross.T, atol=2e-4)


def test_tabulated_draws_are_scipys():
    [ranks] = random_ranks(np.random.default_rng(0), 1, 30_001)
    assert stats.kstest(student_t(ranks), stats.t(priors.DEGREES).cdf).pvalue > 0.01
    assert stats.kstest(normal(ranks), stats.norm.cdf).pvalue > 0.01
    fitted = stats.t.fit(student_t(ranks).astype(float), fdf=4, floc=0)[2]
    assert scale_as_fitted() == pytest.approx(fitted, rel=0.02)


def test_election_days_are_the_published_ones():
    assert [november_election(year).day for year in (2010, 2016, 2018, 2020, 2022, 2026)] == [
        2,
        8,
        6,
        3,
        8,
        3,
    ]


def test_shares_agree_with_simulated_precincts_and_invert():
    random = np.random.default_rng(0)
    voters, centre = random.uniform(1, 900, 60), random.normal(0, 0.8, 60)
    electorates, levels = (
        Electorates(np.repeat([0, 1], 30), voters, centre, np.full(60, 0.3)),
        np.array([-1, 0.5]),
    )
    shares = stats.norm.cdf(electorates.probit_share(levels))
    probits = levels[1] + centre[30:] + random.normal(0, np.sqrt(0.3), (20_000, 30))
    assert shares[1] == pytest.approx(
        np.average(stats.norm.cdf(probits).mean(0), weights=voters[30:]), abs=1e-3
    )
    np.testing.assert_allclose(electorates.levels(shares), levels, atol=1e-3)


def test_a_contest_that_divides_precincts_more_has_more_slope(state):
    past = state.past(2024)
    left = np.random.default_rng(0).binomial(500, stats.norm.cdf(-1.5 * 0.3 * state.positions))
    past[3]["path"] = past[3]["path"].assign(left_votes=left, right_votes=500 - left)
    history = history_of(state, past)
    slope = pooled_leans(Context(), history, 4).slope
    assert slope[history.contests.office == "governor"] == pytest.approx(1.5, abs=0.1)
    assert slope[history.baseline] == 1


def test_old_contests_count_for_less(state):
    past = state.past(2024)
    for contest in past[:2]:
        table = contest["path"]
        moved = np.where(table.index % 2, 0, table.right_votes // 4)
        contest["path"] = table.assign(
            left_votes=table.left_votes + moved, right_votes=table.right_votes - moved
        )
    history = history_of(state, past)
    assert history.contests.weight.tolist() == pytest.approx([0.5**0.5, 0.5**0.5, 1, 1])
    recent = pooled_leans(Context(), history_of(state, past[2:]), 4).mean

    def distance(weight):
        weighted = replace(history, contests=history.contests.assign(weight=[weight, weight, 1, 1]))
        return np.std(pooled_leans(Context(), weighted, 4).mean - recent)

    assert distance(1e-6) < 0.5 * distance(1)


def test_pinned_priors_are_our_estimates_from_the_house_before_2006(real_data):
    for name, value in estimates(real_data).items():
        assert getattr(priors, name) == pytest.approx(value, rel=0.02)
