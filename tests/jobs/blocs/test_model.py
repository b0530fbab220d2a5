"""The fit against SciPy, planted truth, and awkward maps."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.vq import kmeans2
from scipy.optimize import minimize
from scipy.special import kl_div
from scipy.stats import poisson as poisson_distribution

from electorate.jobs.blocs import poisson
from electorate.jobs.blocs.clusters import nearest, refined
from electorate.jobs.blocs.factors import Factors, static_svd
from electorate.jobs.blocs.load import load
from electorate.jobs.blocs.refits import split
from electorate.jobs.blocs.scores import identified
from electorate.jobs.blocs.settings import Settings
from electorate.jobs.blocs.simulate import simulate
from electorate.jobs.inputs.reader import Inputs

RACE = ["year", "election", "office", "district"]
SCORES = ["score_1", "score_2"]


def cells_of(returns):
    return load(Settings(returns=returns, dimensions=2), Inputs()).cells


def by_year(result):
    return result["blocs"].pivot(index="precinct", columns="year", values="bloc")


def agreement(found, truth):
    table = pd.crosstab(np.ravel(found), np.ravel(truth))
    assert table.idxmax().is_unique
    return table.max().sum() / table.sum().sum()


def test_the_svd_is_that_of_the_dense_matrix():
    cells = cells_of(simulate(40, local_offices=0).returns)
    votes, totals = (values.reshape(cells.candidates, 40).T for values in (cells.votes, cells.totals))
    log_share = np.log((votes + 1) / (totals + np.bincount(cells.race)[cells.race]))
    left, values, right = np.linalg.svd(log_share - log_share.mean(axis=0))
    expected = log_share.mean(axis=0) + left[:, :2] * values[:2] @ right[:2]
    found = static_svd(cells, 2)
    np.testing.assert_allclose(found.mean + found.score @ found.loading.T, expected, atol=1e-9)
    gap = poisson_distribution.logpmf(votes, votes) - poisson_distribution.logpmf(
        votes, totals * np.exp(expected)
    )
    assert found.deviance(cells) == pytest.approx(2 * gap.sum())


@pytest.mark.parametrize("most_copies", [1, 3])
def test_in_the_svd_a_missing_cell_is_the_mean_and_copies_are_repeated_columns(most_copies):
    returns = simulate(40, district_size=12).returns
    cells = cells_of(returns.drop(returns.index[::37]))
    copies = np.random.default_rng(0).integers(1, most_copies + 1, cells.candidates)
    log_share = np.full((cells.precincts, cells.candidates), np.nan)
    rivals = np.bincount(cells.ballot)[cells.ballot]
    log_share[cells.precinct, cells.candidate] = np.log((cells.votes + 1) / (cells.totals + rivals))
    centred = np.nan_to_num(log_share - np.nanmean(log_share, axis=0))
    left = np.linalg.svd(centred.repeat(copies, axis=1))[0][:, :2]
    found = static_svd(cells, 2, copies)
    np.testing.assert_allclose(found.score @ found.loading.T, left @ left.T @ centred, atol=1e-9)


def test_a_general_optimiser_reaches_the_same_penalised_deviance():
    cells = cells_of(simulate(12, years=(2010, 2014, 2020), wide_races=1, district_size=6).returns)
    start = static_svd(cells, 1)
    precinct, candidate, time = cells.precinct, cells.candidate, cells.decades[cells.period[cells.candidate]]

    def penalised(point):
        score, trend, loading, mean = np.split(point, np.cumsum([12, 12, cells.candidates]))
        position, spread = score[precinct] + trend[precinct] * time, np.mean(loading**2)
        expected = cells.totals * np.exp(mean[candidate] + position * loading[candidate])
        size = poisson.SCORE_RIDGE * score @ score + poisson.TREND_RIDGE * trend @ trend
        miss = expected - cells.votes
        slopes = [
            np.bincount(precinct, miss * loading[candidate]) + poisson.SCORE_RIDGE * spread * score,
            np.bincount(precinct, miss * loading[candidate] * time) + poisson.TREND_RIDGE * spread * trend,
            np.bincount(candidate, miss * position) + size * loading / len(loading),
            np.bincount(candidate, miss),
        ]
        return 2 * kl_div(cells.votes, expected).sum() + size * spread, 2 * np.concatenate(slopes)

    first = np.concatenate([start.score, start.trend, start.loading, start.mean], axis=None)
    best = minimize(penalised, first, jac=True)
    history = [sweep.penalised for sweep in poisson.sweeps(cells, start, dynamic=True)]
    assert history[-1] == pytest.approx(best.fun, abs=1e-3)
    assert np.diff(history).max() < 1e-6


def test_the_published_scores_give_the_published_deviance(planted, full):
    rows = planted.returns.assign(district=planted.returns["district"].astype(str))
    rows["total"] = rows.groupby([*RACE, "precinct"])["votes"].transform("sum")
    rows = rows.merge(full["precinct_scores"][["precinct", "year", *SCORES]])
    rows = rows.merge(full["candidate_scores"], on=[*RACE, "candidate"], suffixes=("", "_own"))
    log_share = rows["mean"] + sum(rows[score] * rows[f"{score}_own"] for score in SCORES)
    assert len(rows) == len(planted.returns)
    deviance = 2 * kl_div(rows["votes"], rows["total"] * np.exp(log_share)).sum()
    assert deviance == pytest.approx(full["summary"]["deviance"].iloc[0], rel=1e-9)


def test_any_rotation_scale_and_shift_of_the_factors_gives_the_same_scores(planted):
    cells = cells_of(planted.returns)
    factors = poisson.fit_poisson(static_svd(cells, 2), cells, dynamic=True).factors
    matrix, shift = np.array([[0.3, -2.0], [-1.1, 0.4]]), np.array([0.5, -3.0])
    loading = factors.loading @ np.linalg.inv(matrix).T
    other = Factors(
        factors.score @ matrix + shift, factors.trend @ matrix, loading, factors.mean - loading @ shift
    )
    one, two = identified(factors, cells), identified(other, cells)
    np.testing.assert_allclose(one.precinct, two.precinct, atol=1e-8)
    np.testing.assert_allclose(one.candidate, two.candidate, atol=1e-8)
    covariance = np.cov(one.precinct.reshape(-1, 2).T)
    assert covariance[0, 0] > covariance[1, 1] > 1e6 * abs(covariance[0, 1])


@pytest.mark.parametrize("years", [(2016, 2020), (2008, 2012, 2016, 2020), tuple(range(2002, 2021, 2))])
def test_planted_blocs_and_drifts_are_recovered(fit, years):
    planted = simulate(years=years, seed=len(years))
    result = fit(planted.returns)
    assert result.converged
    truth = np.column_stack([planted.first_bloc, planted.last_bloc])
    assert agreement(by_year(result).iloc[:, [0, -1]], truth) >= 0.98
    movers = set(planted.precincts[planted.first_bloc != planted.last_bloc])
    assert len(movers ^ set(result["changes"]["precinct"])) <= 6

    # Scores are known only up to a linear map, so trends are compared through the best one.
    scores = result["precinct_scores"].sort_values(["year", "precinct"])
    found = np.column_stack([scores[SCORES], np.ones(len(scores))])
    to_truth = np.linalg.lstsq(found, planted.scores.reshape(-1, 2))[0][:2]
    drift = scores[["trend_1", "trend_2"]][:300].to_numpy() @ to_truth * (years[-1] - years[0])
    moved, true_drift = planted.first_bloc != planted.last_bloc, planted.scores[-1] - planted.scores[0]
    np.testing.assert_allclose(drift[moved].mean(axis=0), true_drift[moved].mean(axis=0), atol=0.12)
    np.testing.assert_allclose(drift[~moved].mean(axis=0), 0, atol=0.03)


def test_drift_predicts_held_out_votes_only_where_there_is_some(planted, fit, full):
    deviance = full["validation"].set_index("method")["deviance"]
    assert deviance["dynamic"] < 0.8 * deviance["static"]
    still = planted.returns["precinct"].isin(planted.precincts[planted.first_bloc == planted.last_bloc])
    deviance = fit(planted.returns[still], holdout=0.1)["validation"].set_index("method")["deviance"]
    assert deviance["dynamic"] > 0.95 * deviance["static"]


def test_held_out_ballots_are_whole_and_unseen(planted):
    cells = cells_of(planted.returns)
    training, testing = split(cells, 0.2, np.random.default_rng(0))
    assert not set(training.ballot) & set(testing.ballot)
    assert len(testing.votes) / len(cells.votes) == pytest.approx(0.2, abs=0.02)


def test_held_out_votes_choose_enough_dimensions(planted, fit):
    result = fit(planted.returns, dimensions=[2, 1], holdout=0.1)
    assert result["summary"]["dimensions"].iloc[0] == 2
    assert len(result["validation"]) == 6


def test_firmness_is_low_only_for_precincts_between_blocs(planted, full):
    firmness = full["blocs"].pivot(index="precinct", columns="year", values="firmness")
    still = planted.first_bloc == planted.last_bloc
    assert firmness[still].mean(axis=None) > 0.99
    assert firmness[~still][[2012, 2016]].min(axis=None) < 0.9
    assert (full["turnout"]["low"] <= full["turnout"]["high"]).all()


def test_the_level_sets_the_intervals_of_turnout(planted, fit, full):
    usual, wide = full["turnout"], fit(planted.returns, bootstrap=20, level=0.99)["turnout"]
    assert (wide["high"] - wide["low"]).sum() > (usual["high"] - usual["low"]).sum() > 0


def test_k_means_matches_scipy():
    points = np.random.default_rng(0).normal(size=(500, 3))
    centres, members = kmeans2(points, points[:5], iter=100, minit="matrix")
    np.testing.assert_allclose(refined(points, points[:5]), centres)
    np.testing.assert_array_equal(nearest(points, centres), members)


def test_turnout_and_support_are_sums_of_the_votes(planted, full):
    rows = planted.returns.merge(full["blocs"])
    wide = rows[rows["office"] == "Office 1"]
    votes = wide.groupby(["year", "candidate", "bloc"])["votes"].sum()
    support = full["support"].query("office == 'Office 1'").set_index(["year", "candidate", "bloc"])["share"]
    np.testing.assert_allclose(
        support, (votes / votes.groupby(["year", "bloc"]).transform("sum"))[support.index]
    )
    totals = rows.groupby(["year", "bloc", "precinct", "office"])["votes"].sum()
    voters = totals.groupby(["year", "bloc", "precinct"]).median().groupby(["year", "bloc"]).sum()
    np.testing.assert_allclose(full["turnout"]["share"], voters / voters.groupby("year").transform("sum"))


def test_tables_do_not_depend_on_row_order_or_workers(planted, fit, full, client):
    shuffled = planted.returns.sample(frac=1, random_state=1)
    again = fit(shuffled, restarts=3, holdout=0.1, bootstrap=20, client=client)
    for name, table in full.tables.items():
        pd.testing.assert_frame_equal(again[name], table, check_exact=True)


def test_rows_that_are_set_aside_change_nothing(planted, fit, full):
    unopposed = planted.returns.query("candidate == 'Candidate 1A'").assign(office="Auditor")
    write_ins = unopposed.assign(office="Office 2", candidate="Write-in")
    result = fit(pd.concat([unopposed, write_ins, planted.returns]), holdout=0.1)
    for name in ("validation", "precinct_scores"):
        pd.testing.assert_frame_equal(result[name], full[name])


def test_precincts_may_appear_and_vanish(planted, fit):
    rows = planted.returns
    late, early = planted.precincts[::10], planted.precincts[5::10]
    absent = rows["precinct"].isin(late) & (rows["year"] < 2020) | rows["precinct"].isin(early) & (
        rows["year"] > 2012
    )
    result = fit(rows[~absent])
    blocs = by_year(result)
    assert blocs.loc[late].notna().sum().tolist() == [0, 0, 0, 30]
    assert blocs.loc[early].notna().sum().tolist() == [30, 30, 0, 0]
    assert agreement(blocs.loc[late, 2020], planted.last_bloc[::10]) == 1
    assert result["precinct_scores"].set_index("precinct")["trend_1"][late].isna().all()


def test_three_voters_who_always_agree_do_not_diverge(planted, fit, full):
    ballots = planted.returns[planted.returns["precinct"] == "P000"]
    favourite = ballots["votes"] == ballots.groupby(RACE)["votes"].transform("max")
    tiny = ballots.assign(precinct="tiny", votes=3 * favourite)
    result = fit(pd.concat([planted.returns, tiny]))
    scores = result["precinct_scores"].set_index("precinct")[SCORES].abs()
    assert result.converged
    assert scores.loc["tiny"].max(axis=None) < 2.5 * scores.drop("tiny").max(axis=None)
    pd.testing.assert_frame_equal(by_year(result).drop("tiny"), by_year(full))


def test_fractional_votes_are_not_rounded(planted, fit, full):
    result = fit(planted.returns.assign(votes=planted.returns["votes"] / 7))
    np.testing.assert_allclose(result["candidate_scores"]["share"], full["candidate_scores"]["share"])
    assert agreement(by_year(result), by_year(full)) > 0.98


def test_a_single_year_falls_back_to_the_static_model_and_says_so(planted, fit):
    result = fit(planted.returns[planted.returns["year"] == 2020], holdout=0.1)
    assert result["summary"]["method"].iloc[0] == "static"
    assert result.remarks == ["The returns cover only 2020, so no precinct can change bloc."]
    assert result["changes"].empty
    assert agreement(by_year(result), planted.last_bloc) > 0.98


@pytest.mark.parametrize("method", ["svd", "static"])
def test_the_static_methods_hold_precincts_still(planted, fit, method):
    result = fit(planted.returns, method=method, bootstrap=5)
    still = planted.first_bloc == planted.last_bloc
    assert result["changes"].empty
    assert agreement(by_year(result)[2020][still], planted.last_bloc[still]) == 1
    assert result["blocs"]["firmness"].mean() > 0.95


def test_too_few_races_leave_firmness_empty(planted, fit):
    result = fit(planted.returns.query("office == 'Office 1'"), bootstrap=5)
    assert result["blocs"]["firmness"].isna().all()
    assert "no intervals" in result.doubts[0]


def test_a_fit_that_runs_out_of_sweeps_is_flagged(planted, fit, monkeypatch):
    monkeypatch.setattr(poisson, "MOST_SWEEPS", 2)
    result = fit(planted.returns)
    assert not result.converged
    assert "not converged" in result.warnings[0]


def test_labels_are_numbers_along_the_first_dimension_unless_examples_name_them(planted, fit, full):
    assert full["centres"]["bloc"].tolist() == ["Bloc 1", "Bloc 2", "Bloc 3"]
    assert full["centres"]["score_1"].is_monotonic_increasing
    result = fit(
        planted.returns, names={"West": ["P001", "p002", "P299"], "Also west": ["P003", "P140", "P298"]}
    )
    blocs = by_year(result)[2008]
    assert set(blocs[planted.first_bloc == 0]) == {"West"}
    assert blocs["P140"] == by_year(full)[2008]["P140"]
    assert [warning[:28] for warning in result.warnings] == ['No bloc is named "Also west"']
