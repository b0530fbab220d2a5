"""Forecasts from district results, on simulated chambers whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.special import ndtri

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs import api
from electorate.jobs.core.result import Result
from electorate.jobs.core.wording import chance
from electorate.jobs.forecast.candidates import race_results, with_incumbents
from electorate.jobs.forecast.district_races import Races
from electorate.jobs.forecast.load import load
from electorate.jobs.forecast.settings import Settings
from electorate.jobs.forecast.simulate import simulate_house
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.runner.registry import MODELS
from tests.conftest import ROOT
from tests.jobs.sections import blocks_of


@pytest.fixture(scope="module")
def house():
    return simulate_house(np.random.default_rng(0))


@pytest.fixture(scope="module")
def ballot_polls():
    return api.fit("polls", **MODELS["polls"].example()["example-polls"] | {"as_of": "2024-11-04"})


@pytest.fixture(scope="module")
def national(house, ballot_polls):
    def run(**keys):
        return api.fit(
            "forecast", **house.keys(2024) | keys, polls="ballot", upstream={"ballot": ballot_polls}
        )

    return run


@pytest.fixture(scope="module")
def whole(national):
    return national()


@pytest.fixture(scope="module")
def small():
    return simulate_house(np.random.default_rng(1), (2018, 2020, 2022, 2024), seats=45)


def fit(house, **keys):
    return api.fit("forecast", **house.keys(2024) | {"swing": 0.0, "draws": 1000} | keys)


def test_intervals_hold_the_truth_and_planted_values_are_found():
    rows, found = [], []
    for seed in range(3):
        house = simulate_house(np.random.default_rng(seed))
        result = fit(house, swing=(house.shares[2024] - house.shares[2022]).mean())
        assert result.converged
        rows.append(
            result["districts"].join(house.shares[2024].rename("truth"), on="district").query("~unopposed")
        )
        found.append(result["parameters"].set_index("parameter").value)
    table, found = pd.concat(rows), pd.concat(found, axis=1).mean(axis=1)
    assert 0.86 < table.truth.between(table.low, table.high).mean() < 0.96
    polled = table[table.polls > 1]
    assert (polled.left_share - polled.truth).std() < 0.9 * (
        polled.left_share - polled.from_polls - polled.truth
    ).std()
    assert found.lean == pytest.approx(0.95, abs=0.04)
    assert found.incumbency == pytest.approx(0.07, abs=0.03)
    assert found.partisan_shift == pytest.approx(0.06, abs=0.015)


def test_the_tables_are_those_of_the_stored_elections(whole):
    districts, elections = whole["districts"].set_index("district"), whole["simulations"]
    shares = elections[districts.index]
    assert len(districts) == 435
    np.testing.assert_allclose((shares > 0.5).mean(), districts.left_wins)
    np.testing.assert_allclose(shares.astype(float).mean(), districts.left_share, atol=1e-4)
    np.testing.assert_array_equal((shares > 0.5).sum(axis=1), elections.left_seats)
    assert (
        whole["summary"].left_majority[0]
        == (elections.left_seats >= 218).mean()
        == whole["seats"].at_least[218]
    )
    deciding = shares.columns[np.argsort(-shares.to_numpy(), axis=1)[:, 217]].value_counts(normalize=True)
    assert districts.tipping_point.sum() == pytest.approx(1, abs=0.001)
    np.testing.assert_allclose(
        deciding.reindex(districts.index, fill_value=0), districts.tipping_point, atol=0.01
    )
    contested = districts[~districts.unopposed]
    np.testing.assert_allclose(
        0.5 + contested.filter(like="from_").sum(axis=1), contested.left_share, atol=0.006
    )
    assert whole.findings[0].startswith(
        f"2024: Democrats can expect {elections.left_seats.mean():.0f} (90% interval"
    )
    majority = chance((elections.left_seats > 217).mean())
    assert f"of all 435 seats. The chance of a majority is {majority} for Democrats" in whole.findings[0]


def test_errors_are_shared_by_state_and_by_likeness_and_have_heavy_tails(national):
    result = national(district_polls=None, draws=20_000)
    districts = result["districts"].query("~unopposed")
    shares = result["simulations"][districts.district].astype(float)
    correlation, state = np.corrcoef(shares.T), districts.district.str[:2].to_numpy()
    same_state, alike = np.equal.outer(state, state), np.equal.outer(*[districts.incumbent.to_numpy()] * 2)
    np.fill_diagonal(correlation, np.nan)
    assert correlation[~same_state & ~alike].mean() > 0.1
    assert np.nanmean(correlation[same_state]) > correlation[~same_state].mean() + 0.03
    assert correlation[~same_state & alike].mean() > correlation[~same_state & ~alike].mean() + 0.05
    assert shares.kurt().median() > 0.5


def test_the_changes_are_the_difference_of_two_nights(whole, national):
    earlier = national(as_of="2024-10-28")
    changes, before = whole["changes"], earlier["districts"]
    np.testing.assert_allclose(changes.left_wins_before, before.left_wins, atol=0.001)
    np.testing.assert_allclose(
        changes.share_change, whole["districts"].left_share - before.left_share, atol=0.001
    )
    assert (
        changes.from_polls[changes.new_polls > 0].abs().mean()
        > 3 * changes.from_polls[changes.new_polls == 0].abs().mean()
    )
    assert whole["trend"].left_seats.iloc[-2] == pytest.approx(earlier["summary"].left_seats[0], abs=0.01)


def test_nothing_from_the_election_on_or_after_as_of_is_read(small):
    later = small.polls.end_date > "2024-10-01"
    future = small.leans.assign(year=2024, left_share=0.9)
    blind = fit(small, as_of="2024-10-01", district_polls=small.polls[~later])
    seeing = fit(
        small,
        as_of="2024-10-01",
        results=small.results,
        next=small.results,
        leans=pd.concat([small.leans, future]),
    )
    pd.testing.assert_frame_equal(seeing["districts"], blind["districts"])


def test_the_order_of_rows_and_a_cluster_change_nothing(small, client):
    keys = {
        name: table.sample(frac=1, random_state=0)
        for name, table in small.keys(2024).items()
        if name != "year"
    }
    pd.testing.assert_frame_equal(fit(small, **keys, client=client)["districts"], fit(small)["districts"])


def test_incumbents_are_found_under_new_numbers_and_spellings(small):
    def renumbered(names):
        return names.str[:3] + (4 - names.str[3:].astype(int)).astype(str)

    ballot, leans = small.keys(2024)["next"], small.leans.copy()
    leans.loc[leans.lines == 2024, "district"] = renumbered(leans.district)
    respelt = ballot.candidate.str.replace(r"Pat (\w+)", r"\1, Patricia Q.", regex=True).str.upper()
    moved = fit(
        small,
        next=ballot.assign(district=renumbered(ballot.district), candidate=respelt),
        leans=leans,
        district_polls=None,
    )
    districts = moved["districts"].set_index(renumbered(moved["districts"].district)).sort_index()
    last = small.results.query("year == 2022").sort_values("votes").drop_duplicates("district", keep="last")
    sitting = (
        ballot[ballot.candidate.isin(last.candidate)]
        .set_index("district")
        .party.map({"Democrat": 1, "Republican": -1})
    )
    assert districts.incumbent.tolist() == sitting.reindex(small.shares.index, fill_value=0).tolist()
    held, usual = districts.incumbent.to_numpy() != 0, fit(small, district_polls=None)["districts"]
    np.testing.assert_allclose(districts.from_last_result[held], usual.from_last_result[held], atol=1e-6)


@pytest.mark.parametrize(
    ("before", "now", "seat", "found"),
    [
        ("DOUG LA MALFA", "DOUG LAMALFA", "CA-2", True),
        ("SCOTT DESJARLAIS", "SCOTT DES JARLAIS", "CA-2", True),
        ("LARRY D BUCHSON", "LARRY BUCSHON", "CA-1", True),
        ("CHRIS COLLINS", "CHRIS JACOBS", "CA-1", False),
    ],
)
def test_a_member_is_known_by_a_respelt_surname(before, now, seat, found):
    results = pd.DataFrame([{"year": 2020, "seat": "CA-1", "candidate": before, "side": -1, "votes": 9}])
    rivals = results.assign(year=2022, seat=seat, candidate=now)
    assert with_incumbents(rivals, results).last_seat.notna().item() == found


def test_a_race_that_needed_a_second_round_among_several_has_no_share():
    votes = {"LA-1": (30, 55, 15), "LA-2": (30, 45, 25), "LA-3": (49.9, 49.6, 0.5)}
    rows = [
        {"year": 2020, "seat": seat, "candidate": name, "side": side, "votes": 1000 * count}
        for seat, counts in votes.items()
        for name, side, count in zip("ABC", (1, -1, -1), counts, strict=True)
    ]
    np.testing.assert_allclose(race_results(pd.DataFrame(rows)).left_share, [0.3, np.nan, 0.499])


def test_a_member_brings_how_they_won_and_keeps_a_record_through_a_walkover(small):
    def carried(results):
        settings = Settings(**small.keys(2024) | {"results": results})
        data = load(settings, Inputs())
        return Races(data, data.leans, 2024).next

    results = small.keys(2024)["results"]
    won = results.sort_values("votes").drop_duplicates(["year", "district"], keep="last")
    usual, sitting = carried(results), won.query("year == 2020").candidate
    last = results.query("year == 2022").assign(sat=lambda rows: rows.candidate.isin(sitting))
    winner = last.loc[won.query("year == 2022").index].set_index("district")
    steps = (1 + last.groupby("district").sat.any()) * ~winner.sat * (last.groupby("district").size() > 1)
    expected = (steps * winner.party.map({"Democrat": 1, "Republican": -1})).sort_index()
    held = usual.incumbency.to_numpy() != 0
    assert usual.first_term_incumbency[held].tolist() == expected[held].tolist()
    assert expected[held].any()

    veteran = usual.index[usual.record & (usual.first_term_incumbency == 0)][0].replace("-", "-0")
    rival = last.index[(last.district == veteran) & ~last.sat]
    assert carried(results.drop(rival)).record[veteran.replace("-0", "-")]


def test_level_sets_every_interval(small, ballot_polls):
    wide = api.fit(
        "polls", **MODELS["polls"].example()["example-polls"] | {"as_of": "2024-11-04", "level": 0.99}
    )
    usual, half = (
        fit(small, swing=None, polls="p", last_national_share=0.5, upstream={"p": polls}, level=level)
        for polls, level in ((ballot_polls, 0.9), (wide, 0.5))
    )
    districts, elections = half["districts"].set_index("district"), half["simulations"]
    quartiles = elections[districts.index].quantile([0.25, 0.75]).T
    np.testing.assert_allclose(districts[["low", "high"]], quartiles, atol=0.0015)
    low, high = elections.left_seats.quantile([0.25, 0.75], interpolation="lower")
    assert f"(50% interval {low} to {high})" in half.findings[0]
    narrow, broad = (result["parameters"].eval("high - low") for result in (half, usual))
    assert (narrow < 0.6 * broad).all()
    assert (narrow / broad).median() == pytest.approx(0.41, abs=0.03)
    np.testing.assert_allclose(half["districts"].left_share, usual["districts"].left_share, atol=1e-4)


def test_awkward_ballots(small):
    ballot = small.keys(2024)["next"]
    lines = [
        ("AZ-01", "Ann Lee", "DEM", None),
        ("AZ-01", "Bo Chan", "Democratic", None),
        ("AZ-02", "Cy Dow", "REP", None),
        ("AZ-02", "Di Fox", "Libertarian", None),
        ("AZ-03", "Ed Gray", "Working Families", "yes"),
        ("AZ-03", "Ed Gray", "DEM", None),
        ("AZ-03", "Flo Hart", "REP", None),
        ("CA-01", "Gus Ito", "Independent", None),
        ("CA-01", "Hal Jay", "REP", None),
        ("CA-02", "Ida Kim", "Independent", "yes"),
        ("CA-02", "Jo Lum", "DEM", None),
    ]
    odd = pd.DataFrame(lines, columns=["district", "candidate", "party", "incumbent"])
    ballot = pd.concat([odd, ballot[~ballot.district.isin(odd.district)]])
    result = fit(small, next=ballot, sides={"Gus Ito": "left"})
    districts = result["districts"].set_index("district")
    assert len(districts) == 45
    assert districts.left_wins[["AZ-01", "AZ-02"]].tolist() == [1, 0]
    assert districts.incumbent[["AZ-03", "CA-02"]].tolist() == [1, -1]
    assert districts.left_candidate[["AZ-03", "CA-01"]].tolist() == ["Ed Gray", "Gus Ito"]
    assert not districts.unopposed[["AZ-03", "CA-01", "CA-02"]].any()
    with pytest.raises(
        InputError, match=r'row 4: no candidate in "AZ-02" is a Democrat or a Republican.*sides'
    ):
        fit(
            small,
            next=ballot[ballot.party != "x"]
            .replace({"party": {"REP": "Green"}})
            .query("district != 'CA-01'"),
        )


def test_a_mistyped_party_is_not_taken_for_a_walkover_in_silence(small):
    ballot = small.keys(2024)["next"].copy()
    ballot.loc[(ballot.district == "NC-01") & (ballot.party == "Democrat"), "party"] = "Democart"
    assert "is empty or unknown, so the seat counts as unopposed" in " ".join(
        fit(small, next=ballot).warnings
    )


def test_a_list_of_answers_gives_the_same_poll_as_one_row(small):
    ballot = small.keys(2024)["next"].query("district == 'NC-01'").sort_values("party")
    dem, rep = ballot.candidate
    answers = [
        (1, "lv", 1, "DEM", dem, 40), (1, "lv", 1, "REP", rep, 35), (1, "lv", 1, "IND", "Al Roe", 20),
        (2, "lv", 2, "DEM", dem, 55), (2, "lv", 2, "REP", rep, 45),
        (3, "rv", 2, "DEM", dem, 60), (3, "rv", 2, "REP", rep, 40),
        (4, "lv", 2, "DEM", "Lost Primary", 30), (4, "lv", 2, "REP", rep, 60),
    ]  # fmt: skip
    poll = {"pollster": "A", "end_date": "10/20/24", "sample_size": 500, "partisan": "REP"}
    listed = pd.DataFrame(
        answers,
        columns=["question_id", "population", "ranked_choice_round", "party", "candidate_name", "pct"],
    )
    listed = listed.assign(state="North Carolina", seat_number=1, election_date="11/5/24", **poll)
    special = listed[3:5].assign(question_id=5, end_date="3/1/24", election_date="3/19/24")
    long = fit(small, district_polls=pd.concat([listed, special]))
    short = fit(small, district_polls=pd.DataFrame([{"district": "nc-1", "dem": 0.55, "rep": 0.45, **poll}]))
    pd.testing.assert_frame_equal(long["districts"], short["districts"])
    assert long["polls"][["district", "left_share", "partisan"]].to_numpy().tolist() == [["NC-01", 0.55, -1]]
    assert long["excluded"].reason.str[:14].value_counts().to_dict() == dict.fromkeys(
        ("another versio", "names a candid", "for another el"), 2
    )


def test_a_partisan_poll_counts_as_less_favourable_and_a_wild_one_is_capped(small):
    def moved(dem, partisan=None):
        poll = {"district": "NC-01", "pollster": "A", "end_date": "2024-11-01", "sample_size": 900}
        result = fit(
            small, district_polls=pd.DataFrame([poll]).assign(dem=dem, rep=100 - dem, partisan=partisan)
        )
        return result["districts"].set_index("district").left_share["NC-01"], result.warnings

    even = round(100 * small.shares[2024]["NC-01"])
    assert moved(even, "DEM")[0] < moved(even)[0] < moved(even, "R")[0]
    (wild, warnings), (wilder, _) = moved(97), moved(98)
    assert wild == wilder
    assert "row 2: this poll is so far" in warnings[0]


def test_a_list_with_no_usable_poll_changes_nothing_and_says_so(small):
    result = fit(small, district_polls=small.polls.assign(dem=None))
    pd.testing.assert_frame_equal(result["districts"], fit(small, district_polls=None)["districts"])
    assert "no usable poll for 2024-11-05" in " ".join(result.warnings)


def test_a_delegation_is_not_taken_for_the_house(small):
    results = small.keys(2024)["results"].assign(office="US HOUSE")
    headline = fit(small, results=results, parties=["Blues", "Reds"]).findings[0]
    assert headline.startswith("U.S. House, 2024: Blues can expect")
    assert "45 seats counted, in a chamber of 435." in headline


def test_part_of_a_chamber_says_so_and_safe_seats_complete_it(small):
    ballot = small.keys(2024)["next"].query("district < 'IL'")
    part = fit(small, next=ballot, district_polls=None)
    assert "of the 15 seats counted, in a chamber of 45." in part.findings[0]
    assert "majority" not in " ".join(part.findings)
    completed = fit(small, next=ballot, district_polls=None, safe_seats={"left": 16, "right": 14})
    assert "of all 45 seats, 30 of them given as safe. The chance" in completed.findings[0]
    assert completed["seats"].at_least[16:32].tolist() == part["seats"].at_least.tolist()
    assert completed["summary"].left_majority[0] == part["seats"].at_least[23 - 16]
    with pytest.raises(InputError, match="more than chamber_seats"):
        fit(small, next=ballot, safe_seats={"left": 31}, chamber_seats=45)


def test_a_legislature_takes_its_leans_from_a_positions_fit(small):
    numbers = {name: f"{at // 2 + 1}{'AB'[at % 2]}" for at, name in enumerate(small.shares.index)}
    keys = {
        name: small.keys(2024)[name].replace({"district": numbers}) for name in ("results", "leans", "next")
    }
    table = keys["leans"].query("lines < 2024").assign(year=lambda rows: rows.lines, map="State House")
    table["median"] = -ndtri(table.pop("left_share"))
    fitted = Result({"districts": pd.concat([table, table.assign(map="statewide")])})
    keys |= {"district_polls": None}
    upstream = {"leans": None, "positions": "state", "upstream": {"state": fitted}}
    found = fit(small, **keys | upstream, map="state house")["districts"]
    assert found.district[:3].tolist() == ["1A", "1B", "2A"]
    np.testing.assert_allclose(found.left_share, fit(small, **keys)["districts"].left_share, atol=0.01)
    with pytest.raises(InputError, match="Name one of them with `map`"):
        fit(small, **keys | upstream)


def test_one_past_election_informs_neither_incumbency_nor_carry(small):
    result = fit(small, results=small.results.query("year == 2022"))
    informed = result["parameters"].set_index("parameter").informed
    assert informed[["lean", "incumbency", "carry"]].tolist() == [True, False, False]
    *_, estimates = MODELS["forecast"].section(result)
    assert "Incumbent’s advantage" in estimates.note
    assert "Incumbent’s advantage" not in estimates.rows.Parameter.tolist()


def test_the_docs_conditional_question():
    documented = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/forecast.md").read_text(), re.DOTALL)[1], documented)
    assert documented["majority_if_won"] > documented["result"]["summary"].left_majority[0] + 0.05


@pytest.mark.parametrize(
    ("key", "spoil", "message"),
    [
        (
            "leans",
            lambda table: table[table.district != "AZ-01"],
            'row .* no lean for "AZ-01" on the map of 2024',
        ),
        (
            "leans",
            lambda table: table[table.lines < 2022],
            "no row has a vote from before 2024 on the map of 2024",
        ),
        ("leans", lambda table: pd.concat([table, table]), "is repeated"),
        ("next", lambda table: table.assign(incumbent="maybe"), 'row 2: incumbent is "maybe"'),
        ("district_polls", lambda table: table.assign(partisan="yes"), "Give the sponsor's party"),
        ("district_polls", lambda table: table.assign(dem=90), "add up to more than 100%"),
    ],
)
def test_bad_inputs_are_refused(small, key, spoil, message):
    with pytest.raises(InputError, match=message):
        fit(small, **{key: spoil(small.keys(2024)[key])})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"year": None}, "results needs year"),
        ({"leans": None}, "either leans, or positions"),
        ({"results": None}, "give either results"),
        ({"unopposed": [1]}, "unopposed has no effect with results"),
    ],
)
def test_keys_that_disagree_are_refused(small, keys, message):
    with pytest.raises(UsageError, match=message):
        fit(small, **keys)


@pytest.mark.parametrize("columns", [["precinct", "district"], ["district"]])
def test_districts_given_as_past_are_pointed_to_the_new_keys(small, columns):
    left = (1000 * small.shares[2022]).round().rename("left_votes").reset_index(drop=True)
    table = left.to_frame().assign(right_votes=1000 - left, **dict.fromkeys(columns, small.shares.index))
    with pytest.raises(InputError, match="give the keys year, results and leans"):
        api.fit("forecast", past=[{"path": table, "year": 2022, "office": "house"}], next=table)


def test_the_report_shows_every_seat_once_in_its_state(whole):
    blocks, districts = blocks_of("forecast", whole), whole["districts"].set_index("district")
    assert blocks["Every district"].rows.District.tolist() == districts.index.tolist()
    figure = blocks["Every seat"].figure
    [(tiles, names)] = figure.named
    names = [name.partition(":")[0] for name in names]
    np.testing.assert_array_equal(tiles.get_array(), districts.left_wins[names])
    corners = pd.DataFrame([path.vertices.min(axis=0) for path in tiles.get_paths()], names, ["x", "y"])
    assert len(corners) == 435
    assert pdist(corners, "chebyshev").min() > 0.999
    printed = {text.get_text() for text in figure.axes[0].texts}
    assert printed == {part.lstrip("0") for name in names for part in name.split("-")}
    states = corners.groupby(corners.index.str[:2]).mean()
    assert states.x["CA"] < states.x["TX"] < states.x["NY"]
    assert states.y["NY"] < states.y["FL"]


def test_the_report_gives_the_chance_of_at_least_so_many_seats(whole):
    table, seats = (
        blocks_of("forecast", whole)["The chance of at least so many seats"].rows,
        whole["simulations"].left_seats,
    )
    for left, exactly, at_least, right, right_at_least in table.itertuples(index=False):
        found = (seats == left).mean(), (seats >= left).mean(), (435 - seats >= right).mean()
        assert (exactly, at_least, right_at_least) == pytest.approx(found)
    assert len(table) > 20


def test_the_report_claims_no_majority_for_part_of_a_chamber(small):
    blocks = blocks_of(
        "forecast", fit(small, next=small.keys(2024)["next"].query("district < 'IL'"), district_polls=None)
    )
    [chart] = (block for block in blocks.values() if getattr(block, "name", "") == "seats")
    assert "the 15 seats counted, in a chamber of 45" in chart.how_to_read
    assert "the 15 seats counted, in a chamber of 45" in blocks["The chance of at least so many seats"].note
    assert chart.figure.axes[0].get_title("right") == ""
    assert "Tipping points" not in blocks


def test_the_simulated_elections_convert_to_arviz(whole):
    shares = whole.to_arviz().posterior["left_share"]
    wins = (shares > 0.5).mean(["chain", "draw"]).to_series()
    assert wins.to_dict() == pytest.approx(whole["districts"].set_index("district").left_wins.to_dict())
