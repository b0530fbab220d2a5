import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs.blocs.load import load
from electorate.jobs.blocs.settings import Settings
from electorate.jobs.inputs.reader import Inputs


def race(votes, year=2020, election="general", office="Mayor", party="", precincts="abc"):
    """Rows from each candidate's votes in each precinct."""
    keys = {"year": year, "election": election, "office": office, "party": party}
    return pd.DataFrame(
        {"precinct": precinct, **keys, "candidate": candidate, "votes": count}
        for candidate, counts in votes.items()
        for precinct, count in zip(precincts, counts, strict=True)
    )


MAYOR = race({"Ann": [10, 20, 30], "Bob": [30, 20, 5]})


def loaded(*races, accept=(), **keys):
    inputs, returns = Inputs(), {"path": pd.concat(races), "accept": accept}
    return load(Settings(returns=returns, **{"dimensions": 1, "blocs": 2} | keys), inputs), inputs


def cells_by_name(data):
    cells = data.cells
    names = zip(data.candidates["candidate"][cells.candidate], data.precincts[cells.precinct], strict=True)
    return dict(zip(names, zip(cells.votes, cells.totals, strict=True), strict=True))


def test_a_zero_is_a_cell_and_an_absent_or_empty_row_is_not():
    others = race({"Cy": [0, 5, None]}), race({"Di": [4]}, precincts="a")
    cells = cells_by_name(loaded(MAYOR, *others)[0])
    assert (cells["Cy", "a"], cells["Ann", "c"]) == ((0, 44), (30, 35))
    assert not {("Cy", "c"), ("Di", "b")} & set(cells)


def test_fusion_lines_are_added_up():
    lines = race({"Ann": [1, 2, 3]}, party="WFP"), MAYOR.assign(party=["DEM"] * 3 + ["REP"] * 3)
    data, _ = loaded(*lines)
    assert cells_by_name(data)["Ann", "c"] == (33, 38)
    assert data.candidates["party"].tolist() == ["DEM/WFP", "REP"]


@pytest.mark.parametrize(("keys", "total"), [({}, 40), ({"party_primaries": False}, 43)])
def test_each_party_holds_its_own_primary(keys, total):
    other = race({"Cy": [1, 2, 3], "Di": [2, 2, 2]}, party="REP")
    data, _ = loaded(pd.concat([MAYOR.assign(party="DEM"), other]).assign(election="Primary"), **keys)
    assert cells_by_name(data)["Ann", "a"] == (10, total)


def test_capitals_and_spacing_make_no_difference():
    untidy = MAYOR.assign(district=["03", "3", "3rd"] * 2)
    untidy.loc[0, ["precinct", "election", "office", "candidate"]] = ["a ", "GENERAL.", "ｍayor", "ANN"]
    assert cells_by_name(loaded(untidy)[0]) == cells_by_name(loaded(MAYOR)[0])


def test_spellings_of_a_name_are_one_candidate_unless_they_meet_on_a_ballot():
    next_county = race({"Lee, Ann (Dem)": [7], "Bob": [8]}, precincts="d")
    data, _ = loaded(MAYOR.replace({"Ann": "Ann Lee"}), next_county)
    assert cells_by_name(data)["Ann Lee", "d"] == (7, 15)
    data, _ = loaded(MAYOR.replace({"Ann": "Plan (A)", "Bob": "Plan (B)"}))
    assert data.candidates["candidate"].tolist() == ["Plan (A)", "Plan (B)"]


def test_modes_of_voting_are_added_up_unless_their_total_is_given():
    modes = MAYOR.assign(mode="Mail"), MAYOR.assign(mode="In person", votes=MAYOR["votes"] + 1)
    assert cells_by_name(loaded(*modes)[0])["Ann", "a"] == (21, 82)
    total = MAYOR.assign(mode="TOTAL", votes=2 * MAYOR["votes"] + 1)
    assert cells_by_name(loaded(*modes, total)[0]) == cells_by_name(loaded(*modes)[0])


def test_ids_take_the_county_only_where_names_repeat():
    assert loaded(MAYOR.assign(county=list("XXYXXY")))[0].precincts.tolist() == ["a", "b", "c"]
    data, _ = loaded(
        *(MAYOR.assign(county=county) for county in "YX"),
        MAYOR.assign(county="Total", votes=2 * MAYOR["votes"]),
    )
    assert data.precincts.tolist() == ["X:a", "X:b", "X:c", "Y:a", "Y:b", "Y:c"]


def test_delawares_published_returns_add_up(real_data):
    data = load(Settings(returns=real_data / "returns" / "medsl_2018_de_kent.csv"), Inputs())
    votes = pd.Series(data.cells.per_candidate(data.cells.votes), data.candidates["candidate"].str.upper())
    assert (votes["LISA BLUNT ROCHESTER"], votes["SCOTT WALKER"]) == (33_162, 24_556)


def test_every_unused_row_is_excluded_with_its_reason():
    data, inputs = loaded(
        MAYOR,
        race({"Write-in": [1, 1, 1], "Total Votes": [41, 41, 36], "Nobody": [0, 0, 0]}),
        race({"Ann": [60], "Bob": [55]}, precincts=["County Total"]),
        race({"Eve": [9, 9, 9]}, office="Sheriff"),
        race({"Yes": [0, 3, 4], "No": [0, 1, 1]}, office="Question 1"),
    )
    assert inputs.audit.excluded()["reason"].value_counts().to_dict() == {
        "not a candidate": 6,
        "a total row": 2,
        "the candidate has no contested votes": 3,
        "unopposed, so used for turnout only": 3,
        "no votes in this race in this precinct": 2,
    }
    assert data.cells.votes.sum() == 115 + 9


def test_a_candidate_whose_only_votes_were_unopposed_is_excluded():
    data, _ = loaded(MAYOR, race({"Cy": [5, 0, 0], "Di": [None, 3, 4]}, office="Clerk"))
    assert data.candidates["candidate"].tolist() == ["Ann", "Bob"]


def test_a_race_with_several_seats_does_not_inflate_turnout():
    council = race({"Cy": [99, 99, 99], "Di": [50, 60, 70]}, office="Council")
    assert loaded(MAYOR, council)[0].voters["voters"].tolist() == [40, 40, 35]
    assert loaded(MAYOR.assign(office="Clerk"), council)[0].voters["voters"].tolist() == [40, 40, 35]
    assert loaded(MAYOR, council, turnout_offices=["council"])[0].voters["voters"].tolist() == [149, 159, 169]


def test_turnout_counts_the_precincts_that_elect_no_mayor():
    senate = race({"Cy": [9, 9, 9, 30], "Di": [5, 6, 7, 20]}, office="Senate", precincts="abcd")
    assert loaded(MAYOR, senate)[0].voters["voters"].tolist() == [40, 40, 35, 50]


@pytest.mark.parametrize(
    "spellings",
    [
        {"party": ["DEM", "Democratic", "D"]},
        {"office": ["U.S. Senate", "US Senate", "United States Senator"]},
    ],
)
def test_counties_may_spell_a_party_or_an_office_their_own_way(spellings):
    primary = MAYOR.assign(election="primary", **{name: spelt * 2 for name, spelt in spellings.items()})
    data, _ = loaded(primary)
    assert cells_by_name(data) == cells_by_name(loaded(MAYOR)[0])
    assert data.cells.candidates == 2


def test_a_special_election_is_a_race_of_its_own():
    special = race({"Cy": [9, 9, 9], "Di": [5, 6, 7]}).assign(special="TRUE")
    data, _ = loaded(MAYOR.assign(special="FALSE"), special)
    assert (cells_by_name(data)["Ann", "a"], cells_by_name(data)["Cy", "a"]) == ((10, 40), (9, 14))
    assert data.voters["voters"].tolist() == [40, 40, 35]


def test_precincts_with_no_link_to_the_rest_are_left_out_only_if_that_is_accepted():
    apart = race({"Cy": [1, 2], "Di": [2, 1]}, year=2016, precincts="xy")
    with pytest.raises(InputError, match=r'2 precincts, such as "x".*accept = \["gaps"\]'):
        loaded(MAYOR, apart)
    assert loaded(MAYOR, apart, accept=["gaps"])[0].precincts.tolist() == ["a", "b", "c"]


def test_districts_that_are_padded_with_zeros_are_told_apart():
    padded = {"Cy": [190, 0, 0], "Di": [10, 0, 0], "Ed": [0, 60, 70], "Flo": [0, 40, 90]}
    cells = cells_by_name(loaded(MAYOR, race(padded, office="House"))[0])
    assert (cells["Cy", "a"], cells["Ed", "b"]) == ((190, 200), (60, 100))
    assert not {("Cy", "b"), ("Ed", "a")} & set(cells)


def test_other_zeros_that_stand_for_absence_are_refused():
    padded = race({"Cy": [190, 0, 0], "Ed": [50, 60, 70], "Flo": [50, 40, 90]}, office="House")
    with pytest.raises(InputError, match=r'not on the ballot.*accept = \["zeros"\]'):
        loaded(MAYOR, padded)
    assert cells_by_name(loaded(MAYOR, padded, accept=["zeros"])[0])["Cy", "b"] == (0, 100)


def test_a_write_in_with_one_vote_in_a_tiny_precinct_is_no_such_sign():
    house = race({"Cy": [1, 0, 0], "Di": [1, 300, 200], "Ed": [0, 100, 500]}, office="House")
    assert cells_by_name(loaded(MAYOR, house)[0])["Cy", "b"] == (0, 400)


def city(office, seed):
    """Simulated votes in twelve precincts."""
    counts = np.random.default_rng(seed).integers(50, 600, (3, 12))
    names = [f"{office} {name}" for name in ("Ann", "Bob", "Cy")]
    return race(dict(zip(names, counts, strict=True)), office=office, precincts="abcdefghijkl")


@pytest.mark.parametrize("name", ["District 7 Total", "Ashby"])
def test_a_total_among_the_precincts_is_left_out(name):
    truth = pd.concat([city("Mayor", 0), city("Clerk", 1)])
    totals = truth.groupby(["year", "election", "office", "party", "candidate"], as_index=False)[
        "votes"
    ].sum()
    assert cells_by_name(loaded(truth, totals.assign(precinct=name))[0]) == cells_by_name(loaded(truth)[0])


@pytest.mark.parametrize(("column", "label"), [("mode", ""), ("party", ""), ("party", "Total")])
def test_a_candidates_total_beside_its_parts_counts_once(column, label):
    parts = (
        MAYOR.assign(**{column: "early", "votes": 4}),
        MAYOR.assign(**{column: "late", "votes": MAYOR["votes"] - 4}),
    )
    assert cells_by_name(loaded(*parts, MAYOR.assign(**{column: label}))[0])["Ann", "c"] == (30, 35)


def test_one_race_in_whole_percentages_is_refused():
    clerk = city("Clerk", 1)
    clerk["votes"] = (100 * clerk["votes"] / clerk.groupby("precinct")["votes"].transform("sum")).round()
    with pytest.raises(InputError, match=r'in 2020 general Clerk, .*accept = \["counts"\]'):
        loaded(city("Mayor", 0), clerk)


@pytest.mark.parametrize(
    ("races", "keys", "message"),
    [
        ([MAYOR, MAYOR[1:2]], {}, 'row 8: this is ambiguous. Precinct "b" already has a row for "Ann"'),
        ([MAYOR.assign(year=20)], {}, "row 2: year is 20. Give it in full"),
        ([MAYOR.assign(votes=-1)], {}, "no precinct can be used: votes are suppressed"),
        ([MAYOR[:3]], {}, "nothing is left to fit: unopposed"),
        ([race({"Ann": [1, 2, 3], "Bob": [2, 4, 6]})], {}, "the same share"),
        ([MAYOR], {"dimensions": 3}, "Set dimensions = 1"),
        ([MAYOR], {"blocs": 4}, "3 precincts cannot form 4 blocs"),
        ([MAYOR], {"names": {"North": ["a", "z"]}}, 'precinct "z" has no usable returns'),
    ],
)
def test_bad_returns_are_explained(races, keys, message):
    with pytest.raises(InputError, match=message):
        loaded(*races, **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"names": {name: ["a"] for name in "wxyz"}}, "Raise blocs"),
        ({"names": {"Bloc 2": ["a"]}}, "kept for unnamed blocs"),
        ({"dimensions": [1, 2]}, "needs held-out votes"),
    ],
)
def test_keys_that_contradict_each_other_are_explained(fit, keys, message):
    with pytest.raises(UsageError, match=message):
        fit(MAYOR, **keys)


@pytest.mark.filterwarnings("error")
@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from(["dynamic", "static", "svd"]), st.integers(1, 3))
def test_any_ragged_scrap_of_returns_gives_finite_scores_or_our_own_error(fit, seed, method, dimensions):
    random = np.random.default_rng(seed)
    levels = [
        list("abcdefg")[: random.integers(2, 8)],
        [2000, 2001, 2020][: random.integers(1, 4)],
        ["X", "Y"],
        list("PQR"),
    ]
    rows = pd.MultiIndex.from_product(levels, names=["precinct", "year", "office", "candidate"]).to_frame(
        index=False
    )
    rows = rows.assign(election="general", votes=random.integers(0, 4, len(rows)) * 10 ** random.integers(5))
    rows = rows.sample(frac=random.uniform(0.4, 1), random_state=random)
    try:
        result = fit(
            rows, method=method, dimensions=dimensions, blocs=2, restarts=2, holdout=0.2, bootstrap=2
        )
    except InputError:
        return
    for table in ("precinct_scores", "candidate_scores"):
        assert np.isfinite(result[table].filter(like="score_")).all(axis=None)
    np.testing.assert_allclose(result["turnout"].groupby("year")["share"].sum(), 1)


def test_shares_of_the_vote_are_refused():
    with pytest.raises(InputError, match="Give counts of votes, not shares"):
        loaded(race({"Ann": [25.5, 50, 85], "Bob": [74.5, 50, 15]}))


def test_respelt_and_split_precincts_are_fitted_as_the_units_that_the_years_share(planted, fit):
    returns = planted.returns
    number, last = returns["precinct"].str[1:].astype(int), returns["year"] == returns["year"].max()
    # One race of the first year has a spelling of its own, too.
    odd = (returns["year"] == returns["year"].min()) & (returns["office"] == returns["office"].min())
    ids = returns["precinct"].mask(last, "Precinct " + number.astype(str)).mask(odd, "#" + number.astype(str))
    halves = returns.assign(
        precinct=ids, votes=returns["votes"].mask(last & (number == 7), returns["votes"] / 2)
    )
    halves = pd.concat([halves, halves[last & (number == 7)].assign(precinct="Precinct 7B")])
    result, usual = fit(halves, names={"West": ["P010"]}), fit(returns)
    assert result["summary"]["deviance"].item() == pytest.approx(usual["summary"]["deviance"].item())
    assert result["turnout"]["voters"].sum() == pytest.approx(usual["turnout"]["voters"].sum())
    assert set(result["links"].query("method == 'combined'")["unit"]) == {"Precinct 7 and 1 more"}
    assert "links" not in usual.tables


def test_a_crosswalk_undoes_a_renumbering(planted, fit):
    returns, year = planted.returns, planted.returns["year"].max()
    new = pd.Series(planted.precincts.to_numpy()[::-1], planted.precincts)
    renumbered = returns.assign(
        precinct=returns["precinct"].mask(returns["year"] == year, returns["precinct"].map(new))
    )
    crosswalk = pd.DataFrame({"precinct": new.to_numpy(), "earlier_precinct": new.index})
    found, usual = fit(renumbered, crosswalks={year: crosswalk}), fit(returns)
    assert found["summary"]["deviance"].item() == pytest.approx(usual["summary"]["deviance"].item())
    with pytest.raises(InputError, match="crosswalks has 1900"):
        fit(returns, crosswalks={1900: crosswalk})


def test_albanys_blocs_are_places_and_not_years(real_data, fit):
    result = fit(str(real_data / "albany" / "*.csv.gz"), dimensions=3, blocs=4)
    shares = result["turnout"].query("election == 'general'").groupby("bloc")["share"]
    assert (shares.max() - shares.min()).max() < 0.1
    assert (result["blocs"].groupby("precinct").size() == 6).mean() > 0.98
    latest = result["blocs"].query("year == 2022").set_index("precinct")["bloc"]
    hills, city = (
        latest.filter(regex=towns).mode().item() for towns in ("KNOX|BERNE|WESTERLO", "ALBANY WARD")
    )
    assert hills != city
