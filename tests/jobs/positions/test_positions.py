import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, ndtri

import electorate
from electorate.jobs.positions.fairness import map_metrics, seats_votes
from electorate.jobs.positions.simulate import simulated_state
from tests.commands import latest
from tests.jobs.positions.planted import QUICK, coverage, median_voter

STATE = simulated_state(np.random.default_rng(3), districts=30, precincts=10)
RETURNS = STATE.returns.drop(columns=["left_position", "right_position"])
HOUSE = RETURNS[RETURNS.office == "State House"]


def fit(returns=RETURNS, **keys):
    return electorate.fit("positions", returns=returns, **QUICK | keys)


def house(result, name="State House"):
    return result["districts"].query("map == @name").set_index("district")


def published(returns):
    """A row for each candidate, as counties publish them."""
    rows = returns.melt(
        returns.columns.difference(["left_votes", "right_votes"]), var_name="party", value_name="votes"
    )
    rows["party"] = rows.party.map({"left_votes": "DEM", "right_votes": "REP"})
    seat = (
        rows.groupby(["office", "district"], dropna=False)
        .ngroup()
        .map(lambda at: chr(65 + at // 26) + chr(97 + at % 26) * 3)
    )
    rows["candidate"] = rows.party.map({"DEM": "Ann L", "REP": "Bob R"}) + seat.str.lower()
    return rows[rows.groupby("candidate").votes.transform("sum") > 0]


@pytest.fixture(scope="module")
def result():
    return fit()


def test_intervals_hold_the_planted_truth():
    held = coverage(range(6), districts=80, precincts=8)
    assert held[["precincts", "medians", "unopposed shares"]].between(0.84, 0.96).all(), held
    assert held["response"] >= 0.65
    assert held["response given"] == 1


def test_every_seat_has_the_median_of_its_precincts(result):
    precincts = result["precincts"].set_index("precinct")
    expected = HOUSE.groupby("district").precinct.agg(
        lambda ids: median_voter(precincts.position[ids], precincts.voters[ids])
    )
    np.testing.assert_allclose(house(result)["median"], expected, atol=1e-6)
    contested = (HOUSE.groupby("district")[["left_votes", "right_votes"]].sum() > 0).all(axis=1)
    assert house(result).contested.tolist() == contested.tolist()
    assert not contested.all()
    assert result.converged


def test_polarization_is_the_planted_share_of_variance(result):
    variance = np.cov(STATE.positions, aweights=result["precincts"].voters, ddof=0)
    [row] = result["polarization"].query("metric == 'between_precincts'").itertuples()
    assert row.value == pytest.approx(variance / (1 + variance), abs=0.004)
    assert 0.8 < result["checks"].value[0] < 1.25


def test_a_strong_candidate_overperforms_and_moves_no_voter(result):
    seat = house(result).query("contested")["median"].abs().idxmin()
    raised = (RETURNS.office == "State House") & (RETURNS.district == int(seat)).fillna(False)
    gain = (0.1 * (RETURNS.left_votes + RETURNS.right_votes)).round() * raised
    boosted = fit(
        RETURNS.assign(left_votes=RETURNS.left_votes + gain, right_votes=RETURNS.right_votes - gain)
    )
    before, after = (one["races"].set_index("district").overperformance[seat] for one in (result, boosted))
    assert after - before == pytest.approx(0.1, abs=0.015)
    np.testing.assert_allclose(house(boosted)["median"], house(result)["median"], atol=0.02)


def test_the_level_sets_every_interval(result):
    wider, growth = fit(level=0.99), ndtri(0.995) / ndtri(0.95)
    for name, table in result.tables.items():
        for low, high in (("low", "high"), ("share_low", "share_high")):
            if low in table and len(table):
                assert (wider[name][high] - wider[name][low]).sum() > (table[high] - table[low]).sum(), name
    narrow, wide = (one["precincts"] for one in (result, wider))
    np.testing.assert_allclose(wide.high - wide.position, growth * (narrow.high - narrow.position))


def test_the_order_of_rows_and_the_cluster_change_nothing(result, client):
    again = fit(RETURNS.sample(frac=1, random_state=0), client=client)
    for name in ("precincts", "districts", "races", "maps"):
        pd.testing.assert_frame_equal(again[name], result[name])


def test_published_returns_give_the_same_positions(result):
    rows = published(RETURNS)
    governor = rows[rows.district.isna() & (rows.party == "DEM")].drop_duplicates("precinct")
    question = [governor.assign(office="Question 1", candidate=side, party=None) for side in ("Yes", "No")]
    found = fit(pd.concat([rows, *question]))
    np.testing.assert_allclose(house(found)["median"], house(result)["median"], atol=0.005)
    unused = found["excluded"].query("office == 'Question 1'")
    assert unused.source_rows.tolist() == [300, 300]
    assert unused.votes.tolist() == [governor.votes.sum()] * 2


def test_a_map_of_the_users_is_judged_like_an_office(result):
    same = HOUSE[["precinct", "district"]]
    halves = pd.concat([same.assign(district="a", share=0.5), same.assign(district="b", share=0.5)])
    mapped = fit(maps={"copy": same, "halves": halves})
    np.testing.assert_allclose(house(mapped, "copy")["median"], house(result)["median"])
    np.testing.assert_allclose(house(mapped, "copy").left_share, house(result).left_share, atol=0.005)
    np.testing.assert_allclose(
        house(mapped, "halves")["median"], house(mapped, "statewide")["median"].iloc[0]
    )
    assert mapped.findings[0].startswith('2022, under the map "copy"')
    with pytest.raises(electorate.InputError, match="lacks 10 of 300 precincts"):
        fit(maps={"holed": same[10:]})


def test_scores_that_move_no_vote_give_no_scale():
    scores = STATE.returns.groupby("district")[["left_position", "right_position"]].first()
    shuffled = scores.sample(frac=1, random_state=1).set_axis(scores.index)
    result = fit(RETURNS.join(shuffled, on="district"))
    assert result["scale"].empty
    assert "winners" not in result.tables
    assert "not placed on their scale" in result.findings[-1]


def test_without_a_statewide_contest_districts_keep_their_differences():
    alone = fit(HOUSE)
    districts = house(alone)
    truth = STATE.positions.groupby(HOUSE.district.to_numpy()).mean().to_numpy()
    assert np.polyfit(truth[districts.contested], districts["median"][districts.contested], 1)[0] > 0.75
    assert (np.sign(districts["median"]) == np.sign(truth))[~districts.contested].all()
    assert (districts.high - districts.low).min() > 0.3
    assert alone["races"].overperformance.isna().all()
    assert "No statewide contest" in alone.doubts[0]
    assert "no statewide contest covers 30 of its districts" in alone.findings[0]


def test_a_year_without_its_unopposed_seats_is_no_whole_map():
    returns = simulated_state(np.random.default_rng(3), 30, 10, years=(2020, 2022)).returns[RETURNS.columns]
    fought = (
        returns.groupby(["year", "district"])[["left_votes", "right_votes"]]
        .transform("sum")
        .gt(0)
        .all(axis=1)
    )
    result = fit(returns[(returns.year == 2020) | (fought & (returns.office == "State House"))])
    assert set(result["maps"].year) == {2020}
    assert 'lack some seats of "State House, 2022"' in result.findings[1]
    between = result["polarization"].query("metric == 'between_precincts'").set_index("year")
    assert between.low[2022] < between.value[2020] < between.high[2022]


def test_a_year_with_no_contested_race_is_left_out(result):
    idle = RETURNS.assign(year=2020, right_votes=0)
    both = fit(pd.concat([idle, RETURNS]))
    pd.testing.assert_frame_equal(both["precincts"], result["precincts"])
    assert "2020" in both.warnings[0]
    with pytest.raises(electorate.InputError, match="both a left and a right"):
        fit(idle)


def test_faulty_counts_make_no_overperformance_and_no_turnout(result):
    seat = house(result).query("contested").index[0]
    lost = RETURNS.index.isin(HOUSE.index[HOUSE.district == int(seat)][:6])
    inflated = 1 + 9 * (RETURNS.index < 50)
    faulty = fit(
        RETURNS.assign(
            left_votes=RETURNS.left_votes * inflated, right_votes=RETURNS.right_votes * inflated * ~lost
        )
    )
    assert not house(faulty).contested[seat]
    assert any(f'"State House {seat}"' in warning for warning in faulty.warnings)
    np.testing.assert_allclose(faulty["precincts"].voters, result["precincts"].voters, atol=1)


def test_a_countys_postal_votes_are_shared_among_its_precincts(result):
    rows = published(RETURNS).assign(county=lambda rows: "County " + rows.precinct.str[:4])
    postal = (rows.votes * np.where(rows.party == "DEM", 0.4, 0.1)).round()
    keys = ["county", "year", "office", "district", "candidate", "party"]
    pooled = rows.assign(votes=postal).groupby(keys, dropna=False, as_index=False).votes.sum()
    split = fit(
        pd.concat([rows.assign(votes=rows.votes - postal), pooled.assign(precinct="COUNTY FLOATING")])
    )
    assert len(split["precincts"]) == 300
    assert (
        split["precincts"].county.value_counts().to_dict()
        == rows.groupby("county").precinct.nunique().to_dict()
    )
    assert "Democrats would get" in split.findings[0]
    np.testing.assert_allclose(house(split)["median"], house(result)["median"], atol=0.01)


def test_states_are_fitted_apart_and_pooled_for_polarization(result):
    other = simulated_state(np.random.default_rng(4), 10, 10).returns[RETURNS.columns]
    both = fit([{"path": RETURNS, "state": "OH"}, {"path": other, "state": "PA"}])
    np.testing.assert_allclose(
        house(both).query("state == 'OH'")["median"], house(result)["median"], atol=0.005
    )
    assert list(both["polarization"].state.unique()) == ["all", "OH", "PA"]
    with pytest.raises(electorate.InputError, match="another input has votes"):
        fit([RETURNS, RETURNS])


def test_a_contest_of_noise_counts_for_nothing(result):
    share = ndtr(np.random.default_rng(0).normal(size=100))
    voters = RETURNS.left_votes[:100] + RETURNS.right_votes[:100]
    left = (voters * share).round()
    noise = RETURNS[:100].assign(office="Coroner", left_votes=left, right_votes=voters - left)
    noisy = fit(pd.concat([RETURNS, noise]))
    np.testing.assert_allclose(house(noisy)["median"], house(result)["median"], atol=0.01)
    assert "Coroner" in noisy.remarks[0]


def test_the_efficiency_gap_counts_wasted_votes():
    """The example of Stephanopoulos and McGhee (2015), whose party A has a gap of 20% in its favour."""
    shares, voters = np.array([[0.7] * 3 + [0.54] * 5 + [0.35] * 2]), np.full(10, 100.0)
    found = map_metrics(shares, voters, 0.9).set_index("metric").value
    assert found.to_dict() == pytest.approx(
        {"left_share": 0.55, "left_seats": 8, "efficiency_gap": 0.2, "mean_median": -0.01}
    )
    assert seats_votes(shares, voters, 0.9).set_index("left_share").left_seats[[0.5, 0.52, 0.3]].tolist() == [
        3,
        8,
        0,
    ]


def test_init_writes_a_plan_that_places_every_minnesota_district(
    real_data, electorate, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    electorate("init", "mn", "--from", real_data / "ballots/2022-mn-local-precinct-general.zip")
    electorate("fit", "mn/plan.toml")
    stored = latest("results")["fits"]["mn"]
    districts = pd.read_parquet(f"results/{stored['tables']['districts']}").query("map == 'STATE HOUSE'")
    assert len(districts.dropna(subset=["median", "low", "left_share", "share_high"])) == 134
    # The Democratic-Farmer-Labor party won 70 seats.
    assert abs(districts.left_wins.sum() - 70) < 4
    assert (stored["converged"], stored["warnings"], stored["run_warnings"]) == (True, [], [])


def test_a_race_model_that_mixes_slowly_is_run_for_longer(real_data):
    """Wisconsin's county effects need more than the first sweeps."""
    result = electorate.fit("positions", returns=real_data / "ballots/2022-wi-local-precinct-general.zip")
    assert result.converged
    # The Democrats won 35 seats.
    assert abs(house(result, "STATE HOUSE").left_wins.sum() - 35) < 3


def test_init_gives_each_state_a_fit_and_names_what_it_cannot_read(electorate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for state in ("OH", "PA"):
        published(RETURNS).assign(state_po=state).to_csv(f"{state}.csv", index=False)
    electorate("init", "both", "--from", "OH.csv", "PA.csv")
    assert "2 fits checked: 0 failed" in electorate("check", "both/plan.toml").stdout
    assert "no such file" in electorate("init", "slip", "--from", "OH.cvs", status=1).stderr
    assert not (tmp_path / "slip").exists()
    (tmp_path / "odd.csv").write_text("a,b\n1,2\n")
    assert "Settle this" in electorate("init", "odd", "--from", "odd.csv", status=1).stderr
