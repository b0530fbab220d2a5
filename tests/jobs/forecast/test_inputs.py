"""Inputs that are wrong, or only look it."""

import numpy as np
import pandas as pd
import pytest

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs import api
from electorate.jobs.forecast.load import load
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.inputs.reader import Inputs


def shuffled(contest, rows=slice(None)):
    table = contest["path"].copy()
    ids = table.precinct.to_numpy(copy=True)
    ids[rows] = np.random.default_rng(contest["year"]).permutation(ids[rows])
    return {**contest, "path": table.assign(precinct=ids)}


def swapped(contest):
    votes = {"left_votes": "right_votes", "right_votes": "left_votes"}
    return {**contest, "path": contest["path"].rename(columns=votes)}


@pytest.mark.parametrize(("spoil", "cause"), [(shuffled, "misaligned"), (swapped, "swapped")])
def test_a_spoilt_contest_changes_nothing(state, forecast, usual, spoil, cause):
    result = forecast(past=[*state.past(2024), spoil({**state.past(2024)[3], "office": "senate"})])
    pd.testing.assert_frame_equal(result["districts"], usual["districts"])
    assert len(result["excluded"]) == 480
    (warning,) = result.warnings
    assert "senate 2022" in warning
    assert cause in warning


def test_a_few_misaligned_rows_barely_move_their_precincts(state, forecast, usual):
    past = state.past(2024)
    past[3] = shuffled(past[3], slice(None, None, 8))
    result = forecast(past=past)
    assert len(result["contests"]) == 4
    assert np.corrcoef(result["precincts"].position[::8], usual["precincts"].position[::8])[0, 1] > 0.98


@pytest.mark.parametrize("spoil", [shuffled, swapped])
def test_two_contests_that_disagree_are_refused(state, forecast, spoil):
    house, governor = state.past(2024)[2:]
    with pytest.raises(InputError, match="The fault could be in either"):
        forecast(past=[spoil(house), governor])


def test_a_swing_cannot_count_from_a_year_that_was_left_out(state, forecast):
    past = state.past(2024)
    with pytest.raises(InputError, match="The swing counts from 2022"):
        forecast(past=[*past[:2], shuffled(past[3])])


def test_new_yorks_misaligned_senate_race_is_the_only_one_left_out(real_data):
    def path(year, office):
        return real_data / f"nahm/ny_data/ny_{year}/precline_ny_{office}_{year}.csv"

    past = [
        {"path": path(year, office), "year": year, "office": office}
        for year in (2008, 2010)
        for office in ("house", "alt")
    ]
    ballot = {
        "path": path(2010, "house"),
        "districts": real_data / "nahm/ny_data/ny_2010/ny_2010_prec_cd.csv",
    }
    inputs = Inputs()
    contests = load(Settings(past=past, next=ballot), inputs).history.contests
    assert list(zip(contests.year, contests.office, strict=True)) == [
        (2008, "alt"),
        (2008, "house"),
        (2010, "house"),
    ]
    assert any(
        "precline_ny_alt_2010.csv" in warning and "left out" in warning for warning in inputs.audit.warnings
    )


def test_votes_in_next_are_never_read(state, forecast, usual):
    pd.testing.assert_frame_equal(forecast(next=state.tables[2024, "house"])["districts"], usual["districts"])


def test_candidates_in_the_other_order_give_the_same_forecast(state, forecast, usual):
    ballot = state.ballot(2024).rename(
        columns={"left_position": "right_position", "right_position": "left_position"}
    )
    result = forecast(next=ballot.replace({"incumbent": {"left": "right", "right": "left"}}))
    pd.testing.assert_frame_equal(result["districts"], usual["districts"])


def test_a_crosswalk_may_give_the_districts(state, forecast, usual):
    ballot = state.ballot(2024)
    result = forecast(
        next={"path": ballot.drop(columns="district"), "districts": ballot[["precinct", "district"]]}
    )
    pd.testing.assert_frame_equal(result["districts"], usual["districts"])


def test_an_unopposed_candidate_wins(state, forecast):
    ballot = state.ballot(2024)
    ballot.loc[ballot.district == "01", "left_position"] = np.nan
    ballot.loc[ballot.district == "02", "right_position"] = np.nan
    assert forecast(next=ballot, unopposed=[1, "02"])["districts"].left_wins[:2].tolist() == [0, 1]
    with pytest.raises(InputError, match=r'row 42: a position is empty in district "02".* in unopposed'):
        forecast(next=ballot, unopposed=[1])
    with pytest.raises(InputError, match="row 82: this district has two candidates"):
        forecast(next=ballot, unopposed=[1, 2, 3])


def test_a_past_race_with_one_side_has_no_say(state, forecast):
    past = state.past(2024)
    house = past[2]["path"]
    past[2]["path"] = house.assign(left_votes=house.left_votes.mask(house.district == "01", 0))
    result = forecast(past=past)
    assert result["excluded"].reason.value_counts().to_dict() == {"uncontested": 40}
    assert result["districts"].contested_last_time[0] == 0


def test_new_precincts_are_reported_and_widen_the_interval(state, forecast, usual):
    ballot = state.ballot(2024)
    ballot.loc[:29, "precinct"] += "-new"
    result = forecast(next=ballot)
    assert "lacks 30 of 480 precincts" in result.warnings[0]
    before, after = (fit["districts"].iloc[0] for fit in (usual, result))
    assert after.high - after.low > 1.3 * (before.high - before.low)


def test_districts_with_no_past_keep_their_seats_and_their_intervals_hold(state, forecast, usual):
    ballot = state.ballot(2024)
    ballot.loc[:399, "precinct"] += "-new"
    result = forecast(next={"path": ballot, "accept": ["ids"]})
    districts, votes = result["districts"][:10], state.tables[2024, "house"].groupby("district").sum()[:10]
    truth = (votes.left_votes / (votes.left_votes + votes.right_votes)).to_numpy()
    assert result["seats"].left_seats.max() == 12
    assert ((districts.low < truth) & (truth < districts.high)).sum() >= 8
    assert (districts.eval("high - low") > 1.5 * usual["districts"][:10].eval("high - low")).all()


@pytest.mark.parametrize("rows", [40, 480])
def test_ids_that_lost_their_zeros_keep_their_past(state, forecast, usual, rows):
    def unpadded(table):
        ids = table.precinct.str.replace(r"P0+", "p", regex=True)
        return table.assign(precinct=table.precinct.mask(table.index < rows, ids))

    past = state.past(2024)
    past[3]["path"] = unpadded(past[3]["path"])
    result = forecast(past=past, next=unpadded(state.ballot(2024)))
    pd.testing.assert_frame_equal(result["districts"], usual["districts"])
    assert result.warnings == []


def test_a_district_with_no_voters_is_refused(state, forecast):
    ballot = state.ballot(2024)
    with pytest.raises(InputError, match='row 2: district "01" has no voters'):
        forecast(next=ballot.assign(voters=100 * (ballot.district != "01")))


@pytest.mark.parametrize(("times", "plus"), [(10, 0), (0.1, 0), (1, 4)])
def test_positions_on_another_scale_are_refused_unless_accepted(state, forecast, times, plus):
    ballot = state.ballot(2024)
    ballot[["left_position", "right_position"]] = ballot[["left_position", "right_position"]] * times + plus
    with pytest.raises(InputError, match=r'Give both one scale.*"positions"'):
        forecast(next=ballot)
    assert len(forecast(next={"path": ballot, "accept": ["positions"]})["districts"]) == 12


def test_one_crossed_pair_may_be_accepted(state, forecast, usual):
    ballot = state.ballot(2024)
    ballot.loc[:39, ["left_position", "right_position"]] = ballot.loc[
        :39, ["right_position", "left_position"]
    ].to_numpy()
    ballot.loc[:39, "incumbent"] = ballot.incumbent.replace({"left": "right", "right": "left"})
    result = forecast(next={"path": ballot, "accept": ["positions"]})
    pd.testing.assert_frame_equal(result["districts"], usual["districts"])


def test_voters_weight_the_precincts_and_split_them(state, forecast):
    ends = [state.positions.idxmin(), state.positions.idxmax()]
    rows = {"precinct": ends * 2, "district": list("aabb"), "voters": [99, 1, 1, 99]}
    districts = forecast(next=pd.DataFrame(rows).assign(left_position=-1, right_position=1))["districts"]
    assert districts.left_share[0] > 0.75 > 0.25 > districts.left_share[1]
    assert districts.voters.tolist() == [100, 100]


@pytest.mark.parametrize(
    ("column", "rows", "value", "message"),
    [
        ("precinct", [1], "P000001", 'row 3: precinct "P000001" is repeated'),
        ("left_position", [5], -9.0, 'row 7: left_position differs from other rows of district "01"'),
        ("incumbent", [5], "Smith", 'row 7: incumbent is "Smith". Give left, right or open'),
        ("precinct", range(480), [f"x{row}" for row in range(480)], "past: it has none of the precincts"),
        (["left_position", "right_position"], range(40), 0.2, "the two positions are the same"),
        (
            "precinct",
            range(40),
            [f"x{row}" for row in range(40)],
            'row 2: no precinct of district "01".*"ids"',
        ),
        ("district", [5], None, "row 7: this precinct has candidates but no district"),
        ("left_position", range(40), 9.0, 'row 2: left_position is above .*"positions"'),
    ],
)
def test_a_bad_ballot_is_refused_with_its_row(state, forecast, column, rows, value, message):
    ballot = state.ballot(2024)
    ballot.loc[list(rows), column] = value
    with pytest.raises(InputError, match=message):
        forecast(next=ballot)


def test_past_tables_must_share_their_ids(state, forecast):
    past = state.past(2024)
    table = past[3]["path"]
    strangers = "x9" + table.precinct.str[1:]
    past[3]["path"] = table.assign(precinct=table.precinct.mask(table.index < 100, strangers))
    assert "lacks 100 of 480 precincts" in forecast(past=past).warnings[0]
    past[3]["path"] = table.assign(precinct=strangers)
    with pytest.raises(InputError, match="Use the same ids"):
        forecast(past=past)


def test_spellings_of_an_office_are_one_office_and_two_offices_need_a_choice(state, forecast, usual):
    past = state.past(2024)
    past[0]["office"], past[2]["office"] = "U.S. House", "US Representative"
    np.testing.assert_allclose(
        forecast(past=past)["districts"].left_share, usual["districts"].left_share, atol=0.01
    )
    past[0]["office"] = "State Senate"
    with pytest.raises(InputError, match="several offices with districts"):
        forecast(past=past)
    assert forecast(past=past, office="Congress")["districts"].contested_last_time.min() == pytest.approx(1)


def test_a_midpoint_for_every_precinct_is_refused():
    table = pd.DataFrame({"precinct": range(5000), "left_votes": 80, "right_votes": 41, "right_position": 1})
    table = table.assign(left_position=-1 - table.precinct / 5000, district="1")
    with pytest.raises(InputError, match="5,000 races, and the limit is 4,000"):
        api.fit("forecast", past=[{"path": table, "year": 2022, "office": "house"}], next=table)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"swing": 3}, "swing"),
        ({"polls": "ballot", "last_national_share": 0.5}, "Keep one"),
        ({"swing": None, "polls": "ballot"}, "go together"),
        ({"swing": None, "swing_sd": 0.02}, "no effect without swing"),
        ({"year": 2022}, "must come after"),
        ({"office": "mayor"}, 'no office "mayor"'),
        ({"past": [{"path": "a.csv", "year": 2022, "office": "House"}] * 2}, "twice for 2022"),
        ({"past": ["a.csv"]}, "year"),
    ],
)
def test_keys_that_disagree_are_refused(forecast, keys, message):
    with pytest.raises(UsageError, match=message):
        forecast(**keys)


def test_a_past_contest_may_be_published_returns(state, forecast, usual):
    past = state.past(2024)
    table = past[3]["path"].assign(office="Governor")
    candidates = pd.DataFrame(
        {"candidate": ["Ann Lee", "Bob Ray"], "party": ["DEM", "REP"], "position": [-1, 1]}
    )
    lines = [
        table[["precinct", "office"]].assign(candidate=name, party=party, votes=table[column])
        for name, party, column in zip(
            candidates.candidate, candidates.party, ["left_votes", "right_votes"], strict=True
        )
    ]
    past[3] |= {"path": pd.concat(lines), "candidates": candidates}
    pd.testing.assert_frame_equal(forecast(past=past)["districts"], usual["districts"])


def test_a_district_with_and_without_its_zero_is_one_seat(state, forecast, usual):
    def unpadded(table):
        return table.assign(district=table.district.mask(table.index < 5, "1"))

    past = [
        contest | {"path": unpadded(contest["path"])} if contest["office"] == "house" else contest
        for contest in state.past(2024)
    ]
    result = forecast(past=past, next=unpadded(state.ballot(2024)))
    pd.testing.assert_frame_equal(result["districts"], usual["districts"])


@pytest.mark.parametrize(("positions", "column"), [((1.2, np.nan), "left"), ((np.nan, -1.2), "right")])
def test_an_unopposed_candidate_in_the_other_sides_column_is_refused(state, forecast, positions, column):
    ballot = state.ballot(2024)
    ballot.loc[ballot.district == "01", ["left_position", "right_position"]] = positions
    with pytest.raises(InputError, match=f"row 2: this unopposed candidate's {column}_position"):
        forecast(next=ballot, unopposed=[1])


def test_a_total_row_in_next_weighs_nothing(state, forecast):
    ballot = state.ballot(2024).assign(voters=np.random.default_rng(0).integers(300, 900, 480))
    first = ballot[ballot.district == "01"]
    total = first.head(1).assign(precinct="District 1 Total", voters=first.voters.sum())
    result = forecast(next=pd.concat([first, total, ballot.drop(first.index)], ignore_index=True))
    pd.testing.assert_frame_equal(result["districts"], forecast(next=ballot)["districts"])
    assert result["excluded"]["reason"].tolist() == ["a total row"]


def renumbered(table):
    return table.assign(precinct="P" + (481 - table.precinct.str[1:].astype(int)).astype(str).str.zfill(6))


def test_a_crosswalk_carries_the_past_over_a_renumbering(state, forecast, usual):
    past = [
        one | {"path": renumbered(one["path"])} if one["year"] == 2022 else one for one in state.past(2024)
    ]
    ballot = state.ballot(2024)
    crosswalk = renumbered(ballot)[["precinct"]].assign(earlier_precinct=ballot.precinct)
    result = forecast(past=past, next=renumbered(ballot), crosswalks={"2022": crosswalk})
    pd.testing.assert_frame_equal(result["districts"], usual["districts"], atol=1e-5)
    assert "(100.0%) linked by a crosswalk" in result.findings[-1]


def test_years_with_no_id_in_common_are_combined_unless_the_next_map_divides_them(state, forecast, usual):
    def in_counties(table, prefix):
        number = table.precinct.str[1:].astype(int) - 1
        return table.assign(precinct="C" + (number // 10).astype(str) + f":{prefix}" + number.astype(str))

    past = [one | {"path": in_counties(one["path"], "9" * (one["year"] == 2020))} for one in state.past(2024)]
    ballot = in_counties(state.ballot(2024), "")
    result = forecast(past=past, next=ballot)
    assert len(result["precincts"]) == 48
    assert result["districts"].left_share.tolist() == pytest.approx(usual["districts"].left_share, abs=0.02)
    ballot.loc[0, ballot.columns[1:]] = ballot.iloc[-1, 1:]
    assert len(forecast(past=past, next=ballot)["precincts"]) == 47 + 2 * 10
