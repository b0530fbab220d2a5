"""Forecasts of simulated states, whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from electorate.cluster.errors import InputError
from electorate.jobs import api
from electorate.jobs.forecast.simulate import example, simulate_state
from electorate.jobs.runner.registry import MODELS
from tests.conftest import ROOT
from tests.jobs.sections import blocks_of


def shares(table):
    votes = table.groupby("district")[["left_votes", "right_votes"]].sum()
    return (votes.left_votes / votes.sum(axis=1)).to_numpy()


def parameter(result, name):
    return result["parameters"].set_index("parameter").loc[name]


@pytest.mark.parametrize(("step", "error_ratio"), [(1, 0.8), (2, 1.0)], ids=["statewide too", "house only"])
def test_intervals_hold_the_truth_and_the_forecast_beats_uniform_swing(step, error_ratio):
    rows, held = [], []
    for seed in range(4):
        state = simulate_state(np.random.default_rng(seed), districts=30, precincts=600)
        past = state.past(2024)[::step]
        swing = 0.35 * (state.contest_effects[2024] - state.contest_effects[2022])
        result = api.fit("forecast", past=past, next=state.ballot(2024), swing=swing, draws=1000)
        assert result.converged
        actual, last = shares(state.tables[2024, "house"]), shares(state.tables[2022, "house"])
        rows.append(result["districts"].assign(actual=actual, swung=last + swing))
        precincts = result["precincts"].set_index("precinct")
        unit = 1 if result["summary"].candidates_scale[0] else 0.3
        held.append((unit * state.positions).between(precincts.low, precincts.high).mean())
    table = pd.concat(rows)
    assert 0.83 < table.actual.between(table.low, table.high).mean() < 0.97
    assert np.mean(held) > 0.8
    assert ((table.left_share - table.actual) ** 2).sum() < error_ratio * (
        (table.swung - table.actual) ** 2
    ).sum()


@pytest.mark.parametrize("response", [0.12, 0.45])
def test_the_response_and_the_electorates_variance_are_recovered(response):
    found = []
    for seed in range(3):
        state = simulate_state(np.random.default_rng(seed), districts=120, precincts=1200, response=response)
        result = api.fit(
            "forecast", past=state.past(2024), next=state.ballot(2024), match_incumbents=True, draws=400
        )
        variance = state.positions.var() + response**-2
        found.append([parameter(result, "response").value, parameter(result, "variance").value / variance])
    assert np.mean(found, axis=0)[0] == pytest.approx(response, abs=0.05)
    assert np.median(found, axis=0)[1] == pytest.approx(1, abs=0.06 / response)


def test_the_same_seed_gives_the_same_tables_on_a_cluster_and_in_any_order(state, forecast, usual, client):
    past = [{**one, "path": one["path"].sample(frac=1, random_state=0)} for one in state.past(2024)[::-1]]
    again = forecast(past=past, next=state.ballot(2024).sample(frac=1, random_state=0), client=client)
    for name, table in usual.tables.items():
        pd.testing.assert_frame_equal(again[name], table, check_exact=True)
    assert not forecast(seed=1)["districts"].equals(usual["districts"])


def test_the_unit_of_the_positions_does_not_matter(state, forecast, usual):
    def rescaled(table):
        return table.assign(
            left_position=50 + 20 * table.left_position, right_position=50 + 20 * table.right_position
        )

    past = [{**one, "path": rescaled(one["path"])} for one in state.past(2024)]
    districts = forecast(past=past, next=rescaled(state.ballot(2024)))["districts"]
    np.testing.assert_allclose(districts.left_share, usual["districts"].left_share, atol=1e-3)
    np.testing.assert_allclose((districts.position - 50) / 20, usual["districts"].position, atol=0.02)


def test_a_swing_moves_the_state_by_about_as_much(forecast, usual):
    moved = forecast(swing=0.05)["districts"].left_share - usual["districts"].left_share
    assert moved.min() > 0
    assert moved.mean() == pytest.approx(0.05, abs=0.005)


def test_an_uncertain_swing_moves_districts_together(forecast):
    result = forecast(swing_sd=0.06)
    seats, wins = result["seats"], result["districts"].left_wins
    mean = seats.probability @ seats.left_seats
    assert mean == pytest.approx(wins.sum())
    assert seats.at_least.iloc[0] == 1
    assert seats.probability @ (seats.left_seats - mean) ** 2 > 2 * (wins * (1 - wins)).sum()


def test_polls_give_the_swing_and_its_uncertainty(forecast):
    polls = api.fit("polls", **MODELS["polls"].example()["example-polls"])
    polled = polls["summary"].iloc[0]
    keys = {"swing": None, "polls": "ballot", "last_national_share": 0.47, "upstream": {"ballot": polls}}
    result = forecast(**keys)
    summary = result["summary"].iloc[0]
    assert summary.swing == pytest.approx(1 - polled.rep_share - 0.47)
    assert summary.swing_sd == pytest.approx((polled.high - polled.low) / 3.29, rel=1e-3)
    assert result.warnings == []
    with pytest.raises(InputError, match=r"is for 2024, but this forecast is for 2026.*`year`"):
        forecast(**keys, year=2026)


def test_a_more_moderate_candidate_gains_and_nothing_else_moves(state, forecast, usual):
    ballot = state.ballot(2024)
    ballot.loc[ballot.district == "03", "left_position"] += 0.3
    changed = forecast(next=ballot)
    gain = (changed["districts"].left_share - usual["districts"].left_share).to_numpy()
    assert gain[2] == pytest.approx(0.15 * parameter(usual, "response").value * 0.35, rel=0.35)
    assert not np.delete(gain, 2).any()
    pd.testing.assert_frame_equal(changed["precincts"], usual["precincts"])


def test_an_extreme_score_counts_only_so_far(state, forecast):
    ballot = state.ballot(2024)
    results = [
        forecast(next=ballot.assign(left_position=ballot.left_position.mask(ballot.district == "03", score)))
        for score in (-6, -60)
    ]
    assert results[0]["districts"].left_share.equals(results[1]["districts"].left_share)
    assert 'district "03" the midpoint is extreme' in results[0].findings[-1]


def test_a_new_map_follows_its_precincts(state, forecast):
    packed = np.where(state.positions < state.positions.median(), "left half", "right half")
    ballot = pd.DataFrame({"precinct": state.positions.index, "district": packed})
    districts = forecast(next=ballot.assign(left_position=-1, right_position=1, incumbent="open"))[
        "districts"
    ]
    statewide = shares(state.tables[2022, "governor"].assign(district=packed))
    assert np.diff(ndtri(districts.left_share)) == pytest.approx(np.diff(ndtri(statewide)), rel=0.1)
    assert districts.position[0] < -0.5 < 0.5 < districts.position[1]


def test_a_district_uncontested_before_follows_its_statewide_vote(state, forecast):
    ballot = state.ballot(2024).assign(incumbent="open", left_position=-1, right_position=1)
    unseen = ["01", "02", "03", "04", "05"]
    past = state.past(2024)
    for house in past[::2]:
        house["path"] = house["path"][~house["path"].district.isin(unseen)]
    districts = forecast(past=past, next=ballot)["districts"]
    statewide = shares(state.tables[2022, "governor"].assign(district=ballot.district))
    assert districts.contested_last_time.tolist() == pytest.approx([0] * 5 + [1] * 7)
    assert np.ptp(statewide[:5]) > 0.1
    assert np.ptp(districts.left_share[:5] - statewide[:5]) < 0.03


def test_an_incumbent_is_worth_votes_and_certainty(state, forecast):
    holder = np.where(shares(state.tables[2022, "house"]) > 0.5, 1, -1)
    ballot = state.ballot(2024)
    sides = np.repeat(np.where(holder > 0, "Left", "right"), 40)
    held, vacant = (forecast(next=ballot.assign(incumbent=side))["districts"] for side in (sides, "open"))
    assert (holder * (held.left_share - vacant.left_share)).mean() > 0.02
    assert (held.high - held.low).mean() < 0.95 * (vacant.high - vacant.low).mean()


def test_incumbents_are_recognised_by_position_or_read_from_a_table(state, forecast):
    def true_sides(year):
        return state.tables[year, "house"].groupby("district").incumbent.first()

    numbers = {"left": 1, "right": -1, "open": 0}
    matched = forecast(next=state.ballot(2024).drop(columns="incumbent"), match_incumbents=True)
    assert matched["districts"].incumbent.tolist() == true_sides(2024).map(numbers).tolist()
    stated = forecast(past_incumbents=true_sides(2022).rename(int).reset_index().assign(year=2022))
    for races in (matched["races"], stated["races"]):
        assert races.incumbent[races.year == 2022].tolist() == true_sides(2022).map(numbers).tolist()
        assert races.incumbent[races.year == 2020].abs().max() < 1


@pytest.mark.parametrize("contests", [slice(2, 3), slice(3, 4)])
def test_one_contest_is_enough_but_less_certain(state, forecast, usual, contests):
    result = forecast(past=state.past(2024)[contests])
    alone, pooled = result["districts"], usual["districts"]
    assert result.converged
    assert np.corrcoef(alone.left_share, pooled.left_share)[0, 1] > 0.7
    assert (alone.high - alone.low).mean() > (pooled.high - pooled.low).mean()


def test_a_tiny_table_gives_a_finite_forecast():
    table = pd.DataFrame({"precinct": ["a"], "district": ["1"], "left_position": -1, "right_position": 1})
    past = [{"path": table.assign(left_votes=300, right_votes=200), "year": 2022, "office": "house"}]
    district = api.fit("forecast", past=past, next=table, office="house")["districts"].iloc[0]
    assert 0.3 < district.low < 0.6 < district.high < 0.9


def test_the_example_has_a_report_section():
    polls = api.fit("polls", **MODELS["polls"].example()["example-polls"])
    result = api.fit("forecast", **example()["example-forecast"], upstream={"example-polls": polls})
    assert result.warnings == []
    precincts = blocks_of("forecast", result)["Every precinct"].rows
    np.testing.assert_allclose(precincts["Mean voter"], result["precincts"].position, atol=0.001)
    shares = result.to_arviz().posterior["left_share"].mean(["chain", "draw"])
    np.testing.assert_allclose(shares, result["districts"].left_share, atol=0.001)
    dots = result.figures["districts"].axes[0].collections[-1].get_offsets()[:, 0]
    assert dots.tolist() == sorted(result["districts"].left_share, reverse=True)


def test_the_docs_what_ifs_move_the_right_districts():
    documented = {}
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/forecast-precincts.md").read_text(), re.DOTALL)[1],
        documented,
    )
    candidate_gain, map_gain = documented["candidate_gain"], documented["map_gain"]
    assert list(candidate_gain.index[candidate_gain.abs() > 1e-9]) == ["04"]
    assert candidate_gain["04"] > 0.01
    assert list(map_gain.index[map_gain.abs() > 1e-9]) == ["04", "05"]
    assert map_gain["04"] > 0.01 > -0.01 > map_gain["05"]


@pytest.mark.parametrize("published", [False, True])
def test_no_scores_are_needed_and_no_response_is_then_claimed(state, forecast, usual, published):
    def unscored(table, office=""):
        table = table.drop(columns=["left_position", "right_position"])
        if not (published and office):
            return table
        rows = table.filter(["precinct", "district"]).assign(office=office)
        name = " " + table.get("district", pd.Series("0", table.index)).map(
            lambda seat: "Lee" + "n" * int(seat)
        )
        return pd.concat(
            rows.assign(candidate=first + name, party=party, votes=table[votes])
            for first, party, votes in (("Ann", "DEM", "left_votes"), ("Bob", "REP", "right_votes"))
        )

    past = [one | {"path": unscored(one["path"], one["office"])} for one in state.past(2024)]
    result = forecast(past=past, next=unscored(state.ballot(2024)))
    assert (result["districts"].left_share - usual["districts"].left_share).abs().mean() < 0.025
    assert np.polyfit(state.positions, result["precincts"].position, 1)[0] == pytest.approx(0.3, abs=0.03)
    assert "response" not in result["parameters"].parameter.tolist()
    assert "Response to the midpoint" not in result.estimates
    assert "standard deviations of the voters" in " ".join(result.findings)
    assert "may not be the whole chamber" in result.findings[0]
    assert f"{'Democrats' if published else 'the left'} can expect" in result.findings[0]


def test_a_district_poll_moves_a_forecast_from_precincts(forecast, usual):
    dem = round(100 * usual["districts"].left_share[2]) + 8
    poll = {
        "district": 3,
        "pollster": "A",
        "end_date": "2024-11-01",
        "sample_size": 900,
        "dem": dem,
        "rep": 100 - dem,
    }
    moved = (
        forecast(district_polls=pd.DataFrame([poll]))["districts"].left_share - usual["districts"].left_share
    )
    assert 0.04 < moved[2] < 0.09
    assert moved.drop(2).abs().max() < 0.02


def test_level_sets_the_intervals_of_positions_too(usual, forecast):
    half = forecast(level=0.5)
    for table, width in (
        *((table, "high - low") for table in ("precincts", "contests", "races", "parameters")),
        ("districts", "position_high - position_low"),
    ):
        assert 0.25 < (half[table].eval(width) / usual[table].eval(width)).median() < 0.5


def test_without_a_statewide_contest_a_lean_is_not_credited_to_the_candidates(state, forecast):
    past = state.past(2024)[::2]
    for contest in past:
        table = contest["path"]
        lean = pd.Series(shares(table), table.district.unique())[table.district].to_numpy() - 0.5
        contest["path"] = table.assign(left_position=lean - 1, right_position=lean + 1)
    result = forecast(past=past, next=state.ballot(2024)[["precinct", "district"]])
    assert parameter(result, "response").value == pytest.approx(0.4 / 2, abs=0.03)
    assert not result["summary"].candidates_scale[0]
