from datetime import date, timedelta

import pandas as pd
import pytest

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs.api import fit
from electorate.jobs.polls.names import standard_names
from electorate.jobs.polls.settings import Settings


def reasons(result):
    return dict(zip(result["excluded"]["source_row"], result["excluded"]["reason"], strict=True))


@pytest.mark.parametrize("shares", [(0.45, 0.44), ("45%", "44%"), (45.0, 44.0)])
def test_percentages_and_fractions_agree_even_in_one_file(fit_rows, shares):
    polls = fit_rows({}, {"pollster": "Other", "dem": shares[0], "rep": shares[1]})["polls"]
    assert polls[["dem", "rep"]].to_numpy().ravel() == pytest.approx([0.45, 0.44] * 2)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"dem": 0.45}, "under 1%"),
        ({"dem": 450, "rep": 440}, "more than 100%"),
        ({"dem": 0.6, "rep": 0.6}, "more than 100%"),
        ({"sample_size": 1.2}, "number of respondents"),
        ({"population": "students"}, 'population is "students"'),
    ],
)
def test_impossible_values_name_their_row(fit_rows, row, message):
    with pytest.raises(InputError, match=f"row 3: .*{message}"):
        fit_rows({}, row)


@pytest.mark.parametrize(
    ("spelling", "population"),
    [("LV", "likely"), ("Likely Voters", "likely"), ("R.V.", "registered"), ("Adults", "adults")],
)
def test_population_spellings(fit_rows, spelling, population):
    assert fit_rows({"population": spelling})["polls"]["population"].tolist() == [population]


@pytest.mark.parametrize("missing", [None, 0])
def test_a_missing_sample_size_is_assumed_and_reported(fit_rows, missing):
    result = fit_rows({}, {"pollster": "Other", "sample_size": missing}, assumed_sample_size=750)
    assert result["polls"]["sample_size"].tolist() == [1000, 750]
    assert any("row 3: no sample size" in warning for warning in result.warnings)


def test_polls_with_no_population_may_be_of_likely_or_registered_voters(simulated):
    bare = simulated["polls"].drop(columns=["start_date", "population"])
    unstated, likely, registered = (
        fit("polls", **simulated | {"polls": polls})["summary"].iloc[0]
        for polls in (bare, bare.assign(population="lv"), bare.assign(population="rv"))
    )
    assert (unstated.rep_share - likely.rep_share) / (registered.rep_share - likely.rep_share) == (
        pytest.approx(0.5, abs=0.02)
    )
    assert unstated.low < likely.low < likely.high < unstated.high


def test_unused_rows_are_named_and_change_nothing(fit_rows):
    result = fit_rows(
        {},
        {"end_date": "2026-10-21", "rep": 55},
        {"end_date": "2024-11-04"},
        {"end_date": None},
        {"end_date": "2026-09-01", "rep": None},
        {"dem": 0.45, "rep": 0.44},
        {"population": "rv", "rep": 40},
        as_of="2026-10-20",
    )
    assert reasons(result) == {
        3: "ended after as_of, 2026-10-20",
        4: "ended before 2024-11-06",
        5: "no end date",
        6: "no Democratic or Republican share",
        7: "repeats another row",
        8: "another version of this poll is closer to likely voters",
    }
    pd.testing.assert_frame_equal(result["summary"], fit_rows({}, as_of="2026-10-20")["summary"])


@pytest.mark.parametrize("name", ["RCP Average", "Final Results", "Polling average"])
def test_a_lists_own_average_or_result_is_no_poll(fit_rows, name):
    result = fit_rows({}, {"pollster": name, "sample_size": None, "rep": 50})
    assert reasons(result) == {3: "an average or a result, not a poll"}


def test_versions_of_one_poll_count_once(fit_rows):
    versions = fit_rows({"rep": 42}, {"rep": 46, "pollster": "ACME (R)"})
    assert versions["polls"]["versions"].tolist() == [2]
    pd.testing.assert_frame_equal(versions["summary"], fit_rows({"rep": 44})["summary"])


def test_a_tracking_poll_counts_each_day_of_fieldwork_once(fit_rows):
    def tracker(step):
        ends = [date(2026, 9, 4) + timedelta(day) for day in range(0, 29, step)]
        rows = [{"start_date": end - timedelta(3), "end_date": end} for end in ends]
        return fit_rows(*rows, method="beta", half_life_months=1e9)["pollsters"]["alpha"].item()

    assert tracker(step=1) == pytest.approx(7.2 + 8 * 440)
    assert tracker(step=4) == pytest.approx(7.2 + 8 * 440)


def test_daily_polls_without_usable_start_dates_are_taken_to_overlap(fit_rows):
    result = fit_rows({}, {"end_date": "2026-10-02"}, {"start_date": "2026-10-09", "end_date": "2026-10-04"})
    assert result["polls"]["new_fieldwork"].tolist() == pytest.approx([1, 1 / 3, 2 / 3])
    assert any("row 4: start_date is after end_date" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    "pair",
    [
        ("Ipsos-McClatchy", "ipsos/mcclatchy"),
        ("Reuters/Ipsos", "Ipsos / Reuters"),
        ("Rasmussen", "Rasmussen Reports"),
        ("PPP (D)", "P.P.P."),
        ("YouGov", "You Gov"),
        ("Léger", "Leger"),
        ("Quinnipiac University", "Quinipiac"),
        ("Gallup", "Gallop"),
    ],
)
def test_two_spellings_of_one_pollster_merge(pair):
    assert standard_names(pair, {}) == dict.fromkeys(pair, pair[0])


@pytest.mark.parametrize(
    "pair",
    [
        ("Pollster A", "Pollster B"),
        ("Pollster", "Pollster A"),
        ("pollster1", "pollster2"),
        ("Harris", "HarrisX"),
        ("ABC News", "NBC News"),
        ("Boston College", "Boston University"),
        ("Gallup", "USA Today/Gallup"),
        ("Research Co.", "Research"),
    ],
)
def test_different_pollsters_stay_apart(pair):
    assert standard_names(pair, {}) == {name: name for name in pair}


def test_same_pollster_merges_and_separates():
    names = ["CNN/ORC", "cnn", "Gallop", "Gallup", "a"]
    standard = standard_names(names, {"CNN/ORC": "CNN", "Gallop": "Gallop", "b": "c", "a": "b"})
    assert [standard[name] for name in names] == ["CNN", "CNN", "Gallop", "Gallup", "c"]


def test_merges_and_idle_renamings_are_reported(fit_rows):
    result = fit_rows({}, {"pollster": "ACME Inc.", "end_date": "2026-10-09"}, same_pollster={"Acne": "Acme"})
    assert result["pollsters"][["pollster", "polls"]].to_numpy().tolist() == [["Acme", 2]]
    assert any('"ACME Inc." as "Acme"' in warning for warning in result.warnings)
    assert any('No poll is by "Acne"' in warning for warning in result.warnings)


def test_no_usable_poll_is_explained(fit_rows):
    with pytest.raises(InputError, match="these ended from 2026-10-01 to 2026-10-01"):
        fit_rows({}, as_of="2026-09-01")
    with pytest.raises(InputError, match="no row has an end date and both"):
        fit_rows({"dem": None})


def test_too_many_pollsters_are_refused(fit_rows):
    with pytest.raises(InputError, match="1,001 pollsters"):
        fit_rows(*({"pollster": f"Poll {number}"} for number in range(1001)))


@pytest.mark.parametrize("empty", [{}, {"as_of": ""}, {"as_of": None}])
def test_an_empty_as_of_is_stored_as_today_until_the_election_is_over(empty):
    def stored(election_day):
        return Settings(polls="polls.csv", election_day=election_day, **empty).model_dump()["as_of"]

    before = date.today()
    assert before <= stored(before + timedelta(100)) <= date.today()
    assert stored(date(2010, 11, 2)) == date(2010, 11, 2)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"half_life_months": 2}, 'set method = "beta"'),
        ({"sampling_error_only": True}, 'set method = "beta"'),
        ({"seats_held": 49}, "seats_held"),
        ({"since": "2026-11-03"}, "is after as_of"),
    ],
)
def test_keys_that_contradict_each_other_are_refused(fit_rows, keys, message):
    with pytest.raises(UsageError, match=message):
        fit_rows({}, **keys)
