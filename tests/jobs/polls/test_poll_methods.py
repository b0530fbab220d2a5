from datetime import date
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from electorate.cluster.errors import InputError
from electorate.jobs.api import fit
from electorate.jobs.polls.constants import built_in, constants_for
from electorate.jobs.polls.pooled import OUTLIER_CHANCE, PollFilter
from electorate.jobs.polls.simulate import ERRORS, simulate_cycle
from tests.jobs.polls.reference import joint_normal

both_methods = pytest.mark.parametrize("method", ["pooled", "beta"])


def test_beta_follows_the_formula_for_one_pollster(fit_rows):
    keys = {"prior": [2, 3], "half_life_months": 2, "seat_slope": 400, "seat_bonus": 20, "seats_held": 200}
    result = fit_rows({}, method="beta", sampling_error_only=True, **keys)
    weight = 0.5 ** (33 / 30.4375 / 2)
    share = stats.beta(2 + 440 * weight, 3 + 450 * weight)
    summary = result["summary"].iloc[0]
    assert [summary["low"], summary["high"]] == pytest.approx(share.interval(0.9))
    assert summary["seats_gained"] == pytest.approx(400 * share.mean() + 20 - 200)
    assert summary["rep_majority"] == pytest.approx(share.sf((217.5 - 20) / 400))


def test_beta_matches_draws_of_the_mean_when_pollsters_differ_most(fit_rows):
    rows = {"sample_size": 20_000}, {"pollster": "Old", "end_date": "2025-01-01"}
    result = fit_rows(*rows, method="beta", sampling_error_only=True)
    shapes = result["pollsters"]
    draws = np.random.default_rng(0).beta(shapes["alpha"], shapes["beta"], (400_000, 2)).mean(axis=1)
    interval = result["summary"][["low", "high"]].iloc[0].tolist()
    assert interval == pytest.approx(np.quantile(draws, [0.05, 0.95]), abs=0.002)


def test_the_filter_matches_the_joint_normal(simulated):
    polls = fit("polls", **simulated)["polls"].assign(new_fieldwork=lambda polls: 1 / (1 + polls.index % 3))
    posterior = PollFilter(polls)(ERRORS, outlier_chance=0)
    mean, national, _, covariance = joint_normal(polls, ERRORS)
    weights = np.linalg.solve(covariance, national[-1])
    density = stats.multivariate_normal(mean, covariance)
    assert PollFilter(polls).log_likelihood(ERRORS, 0) == pytest.approx(density.logpdf(polls["rep_share"]))
    assert posterior.share[-1] == pytest.approx(0.5 + weights @ (polls["rep_share"] - mean))
    assert posterior.share_variance[-1] == pytest.approx(national[-1, -1] - weights @ national[-1])


@pytest.mark.parametrize("odd", [0, 1, 4, 7])
@pytest.mark.parametrize("error", [0, 0.05, 0.08, 0.12, 0.4])
def test_the_filter_is_near_the_sum_over_every_set_of_outliers(simulated, odd, error):
    polls = fit("polls", **simulated)["polls"].head(8)
    polls.loc[odd, "rep_share"] += error
    mean, national, _, covariance = joint_normal(polls, ERRORS)
    cases = []
    for sound in map(np.flatnonzero, list(product([0, 1], repeat=8))[1:]):
        within, residual = covariance[np.ix_(sound, sound)], (polls["rep_share"] - mean).to_numpy()[sound]
        weights = np.linalg.solve(within, national[-1, sound])
        prior = (1 - OUTLIER_CHANCE) ** len(sound) * OUTLIER_CHANCE ** (8 - len(sound))
        mass = prior * stats.multivariate_normal(cov=within).pdf(residual)
        cases.append([mass, 0.5 + weights @ residual, national[-1, -1] - weights @ national[-1, sound]])
    mass, share, variance = np.transpose(cases)
    exact = np.average(share, weights=mass)
    sd = np.sqrt(np.average(variance + (share - exact) ** 2, weights=mass))
    posterior = PollFilter(polls)(ERRORS)
    assert posterior.share[-1] == pytest.approx(exact, abs=0.2 * sd)
    # The filter judges a poll once, so it is least exact where an early one could be either.
    assert np.sqrt(posterior.share_variance[-1]) == pytest.approx(sd, rel=0.15 if error == 0.08 else 0.05)
    assert PollFilter(polls).log_likelihood(ERRORS) == pytest.approx(np.log(mass.sum()), abs=0.6)


def test_pooled_tables_match_the_joint_normal(simulated):
    result = fit("polls", **simulated)
    polls, constants, summary = result["polls"], constants_for(2024, built_in()), result["summary"].iloc[0]
    mean, national, leans, covariance = joint_normal(polls, constants)
    last_polls = polls.drop_duplicates("pollster", keep="last").sort_values("pollster").index
    lean = leans[last_polls] @ np.linalg.solve(covariance, polls["rep_share"] - mean)
    assert result["pollsters"]["lean"].to_numpy() == pytest.approx(lean, abs=0.001)

    variance = national[-1, -1] - national[-1] @ np.linalg.solve(covariance, national[-1])
    days = (summary["election_day"] - polls["end_date"].max()).days
    scale = np.sqrt(variance + days * constants.daily_drift**2 + constants.shared_error**2)
    assert summary["high"] - summary["rep_share"] == pytest.approx(stats.t.ppf(0.95, 6) * scale, rel=0.002)
    assert summary["rep_seats"] == pytest.approx(
        constants.even_seats
        + constants.seats_per_point * (100 * summary["rep_share"] - 50)
        + constants.held_weight * (222 - 217.5)
    )


@both_methods
def test_intervals_hold_planted_results(method):
    random, day, constants = np.random.default_rng(1), date(2024, 11, 5), constants_for(None, built_in())
    held = []
    for _ in range(80):
        polls, truth = simulate_cycle(random, day, 60, errors=constants, shared_error=constants.shared_error)
        if method == "beta":  # It knows nothing of populations.
            polls = polls[polls["population"] == "likely"]
        keys = {"polls": polls, "election_day": day, "as_of": "2024-08-01", "method": method}
        summary = fit("polls", **keys)["summary"].iloc[0]
        held.append(abs(truth - summary["rep_share"]) / (summary["high"] - summary["rep_share"]))
    # With the constants known, errors are normal, and the Student t's allowance for them is spare.
    ratio = np.sqrt(np.mean(np.square(held))) * stats.t.ppf(0.95, 6)
    # The beta method's decay also discounts old polls, so its intervals err on the wide side.
    assert (0.8 if method == "pooled" else 0.5) < ratio < 1.2


@both_methods
def test_the_trend_is_what_each_day_would_have_given(simulated, method):
    trend = fit("polls", **simulated, method=method)["trend"].set_index("date")
    for day in ("2024-03-01", "2024-07-04", "2024-10-15"):
        then = fit("polls", **simulated | {"as_of": day}, method=method)["summary"].iloc[0]
        assert then[trend.columns.drop("fit")].tolist() == pytest.approx(trend.loc[day].tolist()[1:])


@both_methods
def test_distributions_agree_with_the_summary(simulated, method):
    result = fit("polls", **simulated, method=method)
    summary, seats, share = result["summary"].iloc[0], result["seats"], result["share"]
    assert [seats["probability"].sum(), share["probability"].sum()] == pytest.approx([1, 1])
    assert share["rep_share"] @ share["probability"] == pytest.approx(summary["rep_share"], abs=1e-5)
    assert seats["seats_gained"] @ seats["probability"] == pytest.approx(summary["seats_gained"], abs=0.01)
    assert seats["probability"][218:].sum() == pytest.approx(summary["rep_majority"])
    quantiles = seats["probability"].cumsum().searchsorted([0.05, 0.95])
    assert quantiles.tolist() == [summary["seats_low"], summary["seats_high"]]


@both_methods
def test_row_order_and_the_cluster_change_nothing(simulated, method, client):
    plain = fit("polls", **simulated, method=method)
    shuffled = simulated | {"polls": simulated["polls"].sample(frac=1, random_state=0)}
    other = fit("polls", **shuffled, method=method, client=client)
    for table in plain.tables.keys() - {"polls", "excluded"}:
        pd.testing.assert_frame_equal(plain[table], other[table], check_exact=True)


def test_a_past_election_gets_constants_that_never_saw_it(fit_rows):
    used = fit_rows({"end_date": "2010-10-01"}, election_day="2010-11-02")["constants"].iloc[0]
    assert used["poll_cycles"] == "2006 2008 2012 2014 2016"
    assert {"2010", "2012"}.isdisjoint(used["seat_cycles"].split())
    assert "2010" in fit_rows({})["constants"]["poll_cycles"].item()


@both_methods
@pytest.mark.parametrize("row", [0, 1, 100, -1], ids=["first", "second", "middle", "latest"])
@pytest.mark.parametrize(
    "typo",
    [
        {"dem": 4.7},
        {"rep": 4.7},
        {"dem": 64, "rep": 24},
        {"dem": 30, "rep": 60, "sample_size": 1_000_000},
        {"dem": 4.7, "pollster": "Newcomer"},
    ],
)
def test_an_outlier_counts_as_if_it_were_absent(simulated, method, row, typo):
    keys = simulated | {"as_of": None, "method": method}
    polls = simulated["polls"].copy()
    row %= len(polls)
    without = fit("polls", **keys | {"polls": polls.drop(row)})["summary"]
    polls.loc[row, list(typo)] = list(typo.values())
    result = fit("polls", **keys | {"polls": polls})
    columns = ["rep_share", "low", "high", "rep_majority"]
    np.testing.assert_allclose(result["summary"][columns], without[columns], atol=0.001)
    assert result["polls"].query("wild_chance > 0.5")["source_row"].tolist() == [row + 2]
    assert any(f"row {row + 2}: this poll is so far" in warning for warning in result.warnings)
    assert result.doubts == []


@both_methods
@pytest.mark.parametrize("rows", [[{"dem": 4.7}], [{}, {"pollster": "Other", "dem": 4.7}]])
def test_too_few_polls_to_outvote_an_outlier_are_refused(fit_rows, method, rows):
    with pytest.raises(InputError, match=f"row {len(rows) + 1}: 1 of .* too many to tell.* where or since"):
        fit_rows(*rows, method=method)


@both_methods
def test_every_interval_follows_the_level(simulated, method):
    usual, wide = (fit("polls", **simulated, method=method, level=level) for level in (0.9, 0.95))
    summary, seats = wide["summary"].iloc[0], wide["seats"]
    assert seats["probability"].cumsum().searchsorted([0.025, 0.975]).tolist() == [
        summary["seats_low"],
        summary["seats_high"],
    ]
    assert f"95% interval {summary['seats_low']} to {summary['seats_high']}" in wide.findings[0]
    normal, student = (one.ppf(0.975) / one.ppf(0.95) for one in (stats.norm, stats.t(6)))
    widths = [("trend", "high - low", student), ("pollsters", "high - low", normal)]
    if method == "pooled":
        widths += [("pollsters", "lean_high - lean_low", normal), ("populations", "high - low", normal)]
    for table, width, ratio in widths:
        np.testing.assert_allclose(wide[table].eval(width), ratio * usual[table].eval(width), rtol=0.005)
    np.testing.assert_array_equal(wide["trend"]["normal_sd"], usual["trend"]["normal_sd"])
    np.testing.assert_allclose(
        usual["trend"]["normal_sd"] * np.ptp(stats.norm.interval(0.9)), usual["trend"].eval("high - low")
    )


@pytest.mark.parametrize("keys", [{}, {"method": "beta"}, {"method": "beta", "sampling_error_only": True}])
def test_the_draws_follow_the_tables(simulated, keys):
    result = fit("polls", **simulated, **keys)
    draws = result["draws"]
    for table, column in (("share", "rep_share"), ("seats", "rep_seats")):
        values = result[table][column]
        drawn = [(draws[column] >= value - values[1] / 2).mean() for value in values]
        # The Kolmogorov-Smirnov test's bound at 0.1%.
        assert np.abs(drawn - result[table]["at_least"]).max() < 1.95 / np.sqrt(len(draws))
    assert draws["rep_share"].corr(draws["rep_seats"]) > 0.6


def test_arviz_gets_the_leans_and_effects(simulated):
    result = fit("polls", **simulated)
    posterior = result.to_arviz().posterior
    for name, rows, ends in (
        ("lean", result["pollsters"].set_index("pollster"), ["lean_low", "lean_high"]),
        ("effect", result["populations"].set_index("population").iloc[1:], ["low", "high"]),
    ):
        drawn = (
            posterior[name].sel({f"{name}_dim": list(rows.index)}).quantile([0.05, 0.95], ["chain", "draw"])
        )
        np.testing.assert_allclose(drawn.T, rows[ends], atol=0.0015)
