"""The backtest, through its command."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from electorate.jobs.cli.forecast import forecast as command
from electorate.jobs.forecast.simulate import simulate_house
from electorate.jobs.runner.registry import MODELS
from tests.conftest import ROOT

PLAN = """
[polls.ballot]
polls = "polls.csv"
election_day = 2024-11-05
as_of = 2024-11-04

[forecast.state]
past = [{ path = "2022-house.csv", year = 2022, office = "house" },
        { path = "2022-governor.csv", year = 2022, office = "governor" }]
next = "2024-house.csv"
actual = "2024-house.csv"
polls = "ballot"
last_national_share = 0.49
draws = 400
"""


def backtest(*arguments):
    return CliRunner().invoke(command, ["backtest", *map(str, arguments), "--format", "csv"])


def printed(*arguments):
    outcome = backtest(*arguments)
    assert outcome.exit_code == 0, outcome.output
    return pd.read_csv(io.StringIO(outcome.stdout))


@pytest.fixture
def plan(state, tmp_path):
    for (year, office), table in state.tables.items():
        table.to_csv(tmp_path / f"{year}-{office}.csv", index=False)
    MODELS["polls"].example()["example-polls"]["polls"].to_csv(tmp_path / "polls.csv", index=False)
    (tmp_path / "plan.toml").write_text(PLAN)
    return tmp_path / "plan.toml"


def test_the_result_being_scored_cannot_reach_the_forecast(state, plan):
    honest = printed(plan, "--districts")
    table = state.tables[2024, "house"]
    reversed_ = table.assign(left_votes=table.right_votes, right_votes=table.left_votes)
    reversed_.to_csv(plan.with_name("2024-house.csv"), index=False)
    again = printed(plan, "--districts")
    assert again.actual_share.tolist() == pytest.approx((1 - honest.actual_share).tolist())
    pd.testing.assert_frame_equal(again.drop(columns="actual_share"), honest.drop(columns="actual_share"))


def test_scores_use_precincts_contested_both_times_weighted_by_actual_turnout(state, plan):
    before, after = state.tables[2022, "house"].iloc[50:], state.tables[2024, "house"]
    before.to_csv(plan.with_name("2022-house.csv"), index=False)
    after = after.assign(voters=after.left_votes + after.right_votes).iloc[50:]
    after["expected"] = after.voters * before.left_votes / (before.left_votes + before.right_votes)
    totals = after.groupby("district")[["expected", "left_votes", "voters"]].sum()
    scores = printed(plan).set_index("fit")
    assert scores.districts.to_dict() == {"state": 11, "(all)": 11, "(uncontested last time)": 1}
    errors = (totals.expected - totals.left_votes) / totals.voters
    assert scores.same_as_last["state"] == pytest.approx((errors**2).sum())


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ("as_of = 2024-11-04", "as_of = 2024-11-05", 2, "only earlier polls"),
        ("draws = 400", "year = 2026", 1, "is for 2024, but this forecast is for 2026"),
        ('actual = "2024-house.csv"', "", 2, "no forecast with `actual`"),
        ('actual = "2024-house.csv"', 'actual = "2022-house.csv"', 1, "votes of an election in past"),
        ("2022-governor.csv", "2024-house.csv", 1, "votes of an election in past"),
    ],
)
def test_a_backtest_that_could_see_its_election_is_refused(plan, old, new, status, message):
    plan.write_text(PLAN.replace(old, new) + 'office = "house"')
    outcome = backtest(plan)
    assert outcome.exit_code == status
    assert message in outcome.stderr


def test_texas_and_new_york(real_data):
    scores = printed(ROOT / "jobs/forecast.toml", "--data", real_data).set_index("fit")
    assert scores.same_as_last[:5].round(3).tolist() == [0.011, 0.161, 0.046, 0.143, 0.361]
    for row in ("(all)", "(all but the always tied)"):
        assert scores.forecast[row] <= min(0.162, scores.uniform_swing[row])
        assert 0.80 <= scores.coverage[row] <= 0.97


def test_a_chamber_is_scored_by_its_winners_on_each_day(tmp_path):
    house = simulate_house(np.random.default_rng(0), (2020, 2022, 2024), seats=60)
    for name in ("results", "leans", "polls"):
        getattr(house, name).to_csv(tmp_path / f"{name}.csv", index=False)
    files = {
        "results": "results",
        "next": "results",
        "actual": "results",
        "leans": "leans",
        "district_polls": "polls",
    }
    plan = tmp_path / "plan.toml"
    plan.write_text(
        "[forecast.house]\nyear = 2024\n" + "".join(f'{key} = "{name}.csv"\n' for key, name in files.items())
    )
    assert "only earlier polls" in backtest(plan).stderr
    districts, won = printed(plan, "--days", 30, "--districts"), house.shares[2024].to_numpy() > 0.5
    scores = printed(plan, "--days", 30, "--days", 1).set_index(["fit", "days_before"])
    assert scores.brier["house", 30] == pytest.approx(((districts.left_wins - won) ** 2).mean())
    assert scores.seat_error["(all)", 30] == pytest.approx(abs(districts.left_wins.sum() - won.sum()))
    assert scores.left_seats["house", 1] != scores.left_seats["house", 30]
    assert printed(plan, "--days", 1, "--calibration").won.sum() == won.sum()


def test_the_house_of_2018(real_data):
    districts = printed(ROOT / "jobs/house.toml", "--data", real_data, "--only", "house-2018", "--districts")
    theirs = pd.read_csv(real_data / "house/538_forecast_2018.csv").query(
        "branch == 'House' and version == 'classic'"
    )
    assert (len(districts), districts.left_won.sum()) == (435, 235)
    names = districts.district.str.replace("AL$", "1", regex=True).str.replace("-0", "-")
    assert (
        np.corrcoef(districts.left_wins, theirs.set_index("race").Democrat_WinProbability[names])[0, 1] > 0.97
    )
    assert ((districts.left_wins - districts.left_won) ** 2).mean() < 0.035
