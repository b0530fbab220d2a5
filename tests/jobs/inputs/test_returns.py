"""The one reader: every office at once, totals at every level, and what each model then sees."""

import io
import zipfile

import geopandas
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from electorate import fit, prepare
from electorate.cluster.errors import InputError
from electorate.jobs.blocs import load as blocs
from electorate.jobs.blocs.settings import Settings as BlocsSettings
from electorate.jobs.cli.prepare import prepare as command
from electorate.jobs.demographics.returns import read_results
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.pairs import two_party
from electorate.jobs.inputs.returns.precincts import PrecinctSource, read_precincts
from electorate.jobs.inputs.returns.read import ReturnsSource, read_returns
from electorate.jobs.inputs.source import Source

VOTES = ["left_votes", "right_votes"]
HOUSE = "demographics/1976-2022-house.csv"


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def race(
    office="U.S. House",
    district="1",
    county="Elm",
    names=("Ann Lee", "Bob Ray"),
    parties=("DEM", "REP"),
    seed=0,
):
    """Simulated votes in twelve precincts."""
    random = np.random.default_rng([seed, *f"{office}{district}{county}".encode()])
    return pd.DataFrame(
        {"county": county, "precinct": f"P{at}", "office": office, "district": district}
        | {"candidate": name, "party": party, "votes": int(random.integers(100, 600))}
        for at in range(12)
        for name, party in zip(names, parties, strict=True)
    )


def total_of(rows, by=("county",), **changes):
    keys = [*by, "office", "district", "candidate", "party"]
    return rows.groupby(keys, as_index=False)["votes"].sum().assign(**changes)


def read(*tables, **keys):
    rows = pd.concat(tables, ignore_index=True)
    returns = read_returns(Inputs(), ReturnsSource(path=rows, **keys))
    if "votes" in rows:
        given = pd.to_numeric(rows["votes"], errors="coerce").sum()
        assert returns.votes["votes"].sum() + returns.excluded["votes"].sum() == pytest.approx(given)
    return returns


def by(table, *keys, column="votes"):
    return table.groupby(list(keys) if keys[1:] else keys[0], observed=True)[column].sum().to_dict()


def test_the_tidy_table_has_each_candidates_votes_in_each_place():
    rows = frame(
        """county,precinct,office,district,candidate,party,votes
        Elm,1,United States Representative District 3,,Ann Lee,DEM,10
        Elm,1,United States Representative District 3,,Ann Lee,WFP,2
        Elm,1,U.S. House,03,Bob Ray,REP,20
        Elm,1,Question 1,,Yes,,18
        Elm,1,Question 1,,No,,9
        Elm,1,Registered Voters,,,,50"""
    )
    returns = read(rows, year=2020, state="de")
    assert returns.votes.iloc[:, :14].to_numpy().tolist() == [
        ["DE", "Elm", "Elm:1", "precinct", 2020, "general", *rest, "DataFrame", row]
        for *rest, row in (
            ("Question 1", "", "No", "", "", 9, 6),
            ("Question 1", "", "Yes", "", "", 18, 5),
            ("U.S. House", "3", "Ann Lee", "DEM/WFP", "left", 12, 2),
            ("U.S. House", "3", "Bob Ray", "REP", "right", 20, 4),
        )
    ]
    assert by(returns.excluded, "reason") == {"not an office": 50}


def test_a_files_name_gives_its_year_state_and_stage(inputs, write):
    name = write(race().to_csv(), "20180913__ny__primary__elm__precinct.csv")
    returns = read_returns(inputs, ReturnsSource(path=name))
    assert returns.races[["year", "state", "stage"]].to_numpy().tolist() == [[2018, "NY", "primary"]] * 2


def test_each_countys_sheriff_is_a_race_though_two_candidates_share_a_name():
    fields = {"Elm": ("Jo Fig", "Al Yew", "Di Oak"), "Oak": ("Jo Fig", "Cy Fox", "Ed Ash")}
    races = [race("Sheriff", "", county, names, ("IND", "DEM", "REP")) for county, names in fields.items()]
    pairs = two_party(read(*races, *(race("Auditor", "", county) for county in fields)))
    assert set(by(pairs, "office", "district", "left_candidate", column="left_votes")) == {
        ("Auditor", "", "Ann Lee"),
        ("Sheriff", "Elm", "Al Yew"),
        ("Sheriff", "Oak", "Cy Fox"),
    }


@pytest.mark.parametrize("office", ["U.S. House", "State Senate"])
@pytest.mark.parametrize("spelling", ["LEE, ANN", "Annie Lee", "Lee", "Ann Le", "Ann M. Lee (I)"])
def test_counties_may_spell_a_name_their_own_way(office, spelling):
    rows = pd.concat([race(office), race(office, county="Oak", names=(spelling, "Bob Ray"))])
    pairs = two_party(read(rows))
    assert (set(pairs["district"]), pairs[VOTES].sum().tolist()) == ({"1"}, list(by(rows, "party").values()))


@pytest.mark.parametrize("names", [("Lekas T", "Lekas A"), ("Ann Lee", "Ann Lo"), ("Lee", "Lee Jr")])
def test_like_names_on_one_ballot_are_two_people(names):
    rows = race("State House", names=(*names, "Bob Ray"), parties=("DEM", "DEM", "REP"))
    assert by(read(rows).votes, "candidate") == by(rows, "candidate")


def test_pairs_say_which_races_are_contested_and_head_to_head():
    races = (
        race("State House", "1"),
        race("State House", "2", names=["Cy Fox"], parties=["REP"]),
        race("State House", "3", names=("Di Oak", "Ed Ash", "Flo Elm"), parties=("DEM", "REP", "REP")),
        race("Question 1", "", names=("Yes", "No"), parties=("", "")),
    )
    returns = read(*races, candidates=frame("candidate,position\nAnn Lee,-1\nBob Ray,2"))
    pairs = two_party(returns).drop_duplicates("district")
    assert pairs[["district", "contested", "head_to_head"]].to_numpy().tolist() == [
        ["1", True, True],
        ["2", False, False],
        ["3", True, False],
    ]
    np.testing.assert_array_equal(pairs["right_position"], [2, np.nan, np.nan])
    assert by(two_party(returns), "district", column="right_votes")["2"] == races[1]["votes"].sum()
    assert set(two_party(returns, uncontested=False)["district"]) == {"1", "3"}


def test_a_name_that_was_written_in_here_and_there_makes_no_contest():
    unopposed = race(names=["Ann Lee"], parties=["DEM"])
    pairs = two_party(read(unopposed, unopposed[:2].assign(candidate="Bob Ray", party="REP", votes=1)))
    assert (len(pairs), pairs["contested"].any(), pairs["other_votes"].sum()) == (12, False, 2)


def test_what_a_total_has_beyond_its_precincts_is_kept_as_the_countys():
    rows = pd.concat([race(), race(county="Oak")])
    stated = total_of(rows, precinct="County Total")
    stated["votes"] += [900, 300, 0, 0]
    votes = read(rows, stated).votes
    assert by(votes.query("level == 'county'"), "county", "side") == {
        ("Elm", "left"): 900,
        ("Elm", "right"): 300,
    }
    assert votes["votes"].sum() == stated["votes"].sum()


def test_precincts_that_exceed_the_files_own_total_are_refused():
    stated = total_of(race(), precinct="Total")
    stated["votes"] -= [90, 30]
    with pytest.raises(InputError, match=r'row 26: the total "Elm:Total" is less than.*"sums"'):
        read(race(), stated)
    assert read(race(), stated, accept=["sums"]).votes["votes"].sum() == race()["votes"].sum()


@pytest.mark.parametrize("name", ["Total", "Elm", "Countywide", "", "Absentee", "999"])
def test_a_countys_total_is_found_in_every_office_under_any_name(name):
    truth = pd.concat([race(), race(county="Oak"), race("Sheriff", ""), race("State House", "9")])
    # A district of two precincts is too small to prove its own total.
    truth = pd.concat([truth, race("State Senate", "4", names=("Cy Fox", "Di Orr")).head(4)])
    returns = read(truth, total_of(truth, precinct=name).query("county == 'Elm'"))
    assert by(returns.votes, "office") == by(truth, "office")


def test_totals_of_towns_counties_and_the_district_count_once():
    truth = pd.concat([race(), race(county="Oak")], ignore_index=True)
    truth["town"] = truth["county"] + np.where(truth.index % 24 < 12, "by", "ton")
    levels = (
        total_of(truth, ("county", "town"), precinct="Total"),
        total_of(truth, town="", precinct="Total"),
        total_of(truth, (), county="Oak", town="", precinct="District 1 Total"),
    )
    votes = read(truth, *levels).votes
    assert (set(votes["level"]), votes["votes"].sum()) == ({"precinct"}, truth["votes"].sum())


def test_a_doubt_costs_a_lesser_race_and_refuses_a_main_one():
    others = [race("Governor", "", county, ("Cy Fox", "Di Orr")) for county in "ABCDEFGHIJKL"]

    def repeated(office):
        rows = race(office)
        return pd.concat([*others, rows, rows[:8].assign(votes=rows["votes"] + 1)])

    inputs = Inputs()
    returns = read_returns(inputs, ReturnsSource(path=repeated("Sheriff")))
    assert set(returns.votes["office"]) == {"Governor"}
    assert inputs.audit.warnings[0].startswith('Left out 1 race ("Sheriff 1")')
    for rows, keys in ((repeated("U.S. House"), {}), (repeated("Sheriff"), {"office": "Sheriff"})):
        with pytest.raises(InputError, match="this is ambiguous"):
            read(rows, **keys)


@pytest.mark.parametrize(("size", "refused"), [(100, False), (200, True)])
def test_a_race_may_lose_two_percent_of_its_leaders_votes(size, refused):
    rows = race().assign(votes=lambda rows: 250 + rows.index)
    hidden = rows[:2].assign(precinct="X", votes=[size, "*"])
    if refused:
        with pytest.raises(InputError, match=r"suppressed.*3.1% of the two leaders' votes in U.S. House 1"):
            read(rows, hidden)
    else:
        assert by(read(rows, hidden).excluded, "reason") == {"votes are suppressed or missing": size}


def test_a_minor_candidates_suppressed_count_costs_no_precinct():
    minor = race(names=["Ed Green"], parties=["GRN"]).assign(votes="*")
    assert len(two_party(read(race(), minor))) == 12


def test_precincts_that_share_a_polling_place_are_added_up():
    second = race()[:2].assign(votes=[31, 47])
    assert read(race(), second).votes["votes"].sum() == race()["votes"].sum() + 78


def test_totals_for_every_pair_of_two_precincts_modes_give_way_to_the_modes():
    early, late = (
        pd.concat([race()[:2].assign(votes=votes, mode=mode) for votes in counts])
        for mode, counts in (("ABSENTEE", ([30, 41], [52, 63])), ("ELECTION DAY", ([104, 135], [176, 217])))
    )
    totals = early.merge(late[["candidate", "votes"]], on="candidate", suffixes=("", "_late"))
    totals = totals.assign(votes=totals["votes"] + totals.pop("votes_late"), mode="TOTAL")
    found = read(early, late, totals, race()[2:].assign(mode="TOTAL")).votes["votes"].sum()
    assert found == early["votes"].sum() + late["votes"].sum() + race()["votes"][2:].sum()


def test_a_count_that_is_repeated_under_each_party_line_counts_once():
    assert (
        read(race(), race().query("party == 'DEM'").assign(party="WFP")).votes["votes"].sum()
        == race()["votes"].sum()
    )


def test_a_recount_stands_aside_for_the_first_count():
    returns = read(race().assign(stage="GEN"), race()[:4].assign(stage="GEN RECOUNT"))
    assert by(returns.excluded, "reason") == {"a recount": race()["votes"][:4].sum()}


def test_wards_and_jurisdictions_tell_precincts_apart():
    rows = race()[:2]
    wards = read(rows.assign(ward="1"), rows.assign(ward="2"))
    towns = read(rows.assign(jurisdiction="Ashby"), rows.assign(jurisdiction="Brill"))
    assert wards.votes["precinct"].unique().tolist() == ["Elm:1:P0", "Elm:2:P0"]
    assert towns.votes["precinct"].unique().tolist() == ["Elm:Ashby:P0", "Elm:Brill:P0"]


@pytest.mark.parametrize(
    "header",
    [
        "GEOID20,pre_20_dem_bid,pre_20_rep_tru,uss_18_dem_car,uss_18_rep_arl,adv_20,pop",
        "GEOID20,G20PREDBID,G20PRERTRU,G18USSDCAR,G18USSRARL,COUNTYFP,pop",
    ],
    ids=["ALARM", "VEST"],
)
def test_a_column_for_each_race_and_candidate(header):
    scores = frame("candidate,position,party,office\nJoe Biden,-1,D,President\nDonald Trump,1,R,President")
    pairs = two_party(read(frame(f"{header}\na,1.5,2,3,4,9,9\nb,10,20,30,40,9,9"), candidates=scores))
    assert by(pairs, "year", "office", "left_candidate", column="left_votes") == {
        (2018, "U.S. Senate", "CAR"): 33,
        (2020, "President", "Joe Biden"): 11.5,
    }


@pytest.mark.parametrize("packed", [False, True])
def test_a_shapefile_with_columns_for_each_district(tmp_path, packed):
    counts = {"G22USSDBEA": [5, 6], "G22USSRBUD": [7, 8], "GCON01DDAV": [1, 0], "GCON01RSMI": [2, 0]}
    counts |= {"GCON02DROS": [0, 3], "GCON02RVIL": [0, 4], "GSL002DJEF": [10, 20], "GSL002RYAR": [30, 40]}
    geopandas.GeoDataFrame(
        {"COUNTYFP": ["001", "003"], "PRECINCT": "1"} | counts,
        geometry=geopandas.points_from_xy([0, 1], [0, 1]),
        crs=4326,
    ).to_file(path := tmp_path / "nc.shp")
    if packed:
        with zipfile.ZipFile(path := tmp_path / "vest.zip", "w") as archive:
            for part in tmp_path.glob("nc.*"):
                archive.write(part, part.name)
    table = prepare(str(path)).precincts
    assert set(table["precinct"]) == {"001:1", "003:1"}
    assert by(table, "year", "office", "district", column="left_votes") == {
        (2022, "State House", "2"): 30,
        (2022, "U.S. House", "1"): 1,
        (2022, "U.S. House", "2"): 3,
        (2022, "U.S. Senate", "statewide"): 11,
    }


@pytest.mark.parametrize("name", ["COUNTYWIDE", "County Total", "", "000-000"])
@pytest.mark.parametrize("times", [1, 2])
def test_a_place_with_a_mode_that_the_precincts_lack_is_a_pool(name, times):
    rows = race().assign(mode="ELECTION DAY")
    pool = total_of(rows, precinct=name, mode="ABSENTEE").eval("votes = votes * @times + 9")
    assert by(read(rows, pool).votes, "level") == {
        "precinct": rows["votes"].sum(),
        "county": pool["votes"].sum(),
    }


def test_a_precinct_with_only_absentee_votes_is_no_pool_where_others_have_them_too():
    absentee = race(seed=1).assign(mode="ABSENTEE")
    returns = read(race().assign(mode="ELECTION DAY").query("precinct != 'P0'"), absentee)
    assert set(returns.votes["level"]) == {"precinct"}


def test_a_countys_total_clears_a_precinct_that_looks_like_a_subtotal():
    names = {"P0": "Mill School", "P1": "Mill School 1", "P2": "Mill School 2", "P3": "Mill School 3"}
    rows = race().replace({"precinct": names})
    rows.loc[rows["precinct"] == "Mill School", "votes"] = [1900, 1850]
    with pytest.raises(InputError, match="may be a total"):
        read(rows)
    assert read(rows, total_of(rows, precinct="Total")).votes["votes"].sum() == rows["votes"].sum()


def test_stray_write_ins_are_no_legislative_district():
    rows = race("State House")
    stray = rows.head(1).assign(county="Oak", candidate="Cy Fox", party="", votes=3)
    assert by(two_party(read(rows, stray)), "district", column="other_votes") == {"1": 0}


def test_a_write_in_that_only_the_county_reports_takes_no_districts_name():
    rows = race("State House")
    pooled = rows.head(1).assign(precinct="COUNTY FLOATING", candidate="Cy Fox", party="", votes=1000)
    returns = read(rows, pooled)
    assert set(returns.votes.query("candidate == 'Ann Lee'")["district"]) == {"1"}
    assert returns.audit.warnings == []


def test_two_seats_under_one_number_are_kept_apart_with_a_warning():
    returns = read(race("State House"), race("State House", county="Oak", names=("Cy Fox", "Di Orr")))
    assert sorted(returns.races["district"]) == ["Elm 1", "Oak 1"]
    assert "several fields of candidates" in returns.audit.warnings[0]


@pytest.mark.parametrize(("county", "warned"), [("Oak", True), ("Elm", False)])
def test_a_race_that_counties_file_under_two_offices_gives_a_warning(county, warned):
    returns = read(race(), race("House of Representatives", county=county))
    assert any("part of one race" in warning for warning in returns.audit.warnings) == warned


@pytest.mark.parametrize(
    "parties",
    [
        ("(Prefers Democratic Party)", "Prefers GOP Party"),
        ("Dem-NPL", "Republican"),
        ("DEMOCRAT & WORKING FAMILIES", "Republican and Conservative"),
    ],
)
def test_states_own_names_for_the_parties(parties):
    pairs = two_party(read(race(parties=parties)))
    assert set(zip(pairs["left_candidate"], pairs["right_candidate"], strict=True)) == {
        ("Ann Lee", "Bob Ray")
    }


@pytest.mark.parametrize(("name", "times"), [("Total", 1), ("Absentee", 1.5)])
def test_a_total_or_pool_does_not_join_the_races_of_one_name(name, times):
    east = race("Constable", "")
    west = race("Constable", "", names=("Cy Fox", "Di Orr"), seed=1).replace(
        {"precinct": {"P": "W"}}, regex=True
    )
    rows = pd.concat([east, west])
    whole = total_of(rows, precinct=name)
    whole["votes"] *= 0.5 if name == "Absentee" else 1
    assert by(two_party(read(rows, whole)), "left_candidate", column="left_votes") == {
        name: times * votes for name, votes in by(rows.query("party == 'DEM'"), "candidate").items()
    }


def positions(candidates, office="U.S. House", **keys):
    table = prepare(race(office), office=office, candidates=frame(candidates), **keys).precincts
    return table[["left_position", "right_position"]].iloc[0].tolist()


def test_voteview_scores_the_winner_and_the_member_who_lost():
    members = """congress,chamber,district_code,state_abbrev,party_code,bioname,nominate_dim1
118,House,1,TX,100,"LEE, Ann",-0.4
117,House,7,TX,100,"LEE, Ann",-0.3
117,House,9,TX,200,"RAY, Robert",0.5
118,Senate,0,TX,200,"RAY, Robert",0.9
110,House,1,TX,200,"RAY, Bob",0.1"""
    assert positions(members, year=2022, state="TX") == [-0.4, 0.5]


def test_only_dimes_rows_for_the_races_own_office_give_a_score():
    dime = "name,seat,recipient.cfscore\nAnn Lee,federal:house,-1\n,federal:house,3\n"
    dime += "Bob Ray,state:judicial,7\nBob Ray,federal:committee,8\n"
    with pytest.raises(InputError, match='no position for "Bob Ray'):
        positions(dime)
    assert positions(f"{dime}Robert Ray,federal:house,1") == [-1, 1]
    assert positions(f"{dime}Ann Lee,state:judicial,-2", "District Judge") == [-2, 7]


def test_official_totals_show_each_races_gap_and_whose_it_is():
    races = [
        race(district=str(at), names=(f"Ann Le{end}", f"Bob Ra{end}")) for at, end in enumerate("bdn", 1)
    ]
    official = total_of(pd.concat(races), ())
    official.loc[official["district"] == "2", "votes"] *= 2
    races[2] = races[2].astype({"votes": object})
    races[2].loc[0, "votes"] = "*"
    result = prepare(pd.concat(races), totals=official, accept=["gaps"])
    assert result.checks.groupby("district")["verdict"].first().tolist() == [
        "agrees",
        "the source lacks votes",
        "the source lacks votes",
    ]
    assert by(result.checks, "district", column="gap")["2"] == pytest.approx(-0.5)
    assert any("U.S. House 2 has" in warning for warning in result.warnings)
    lone = prepare(races[0][1:], totals=total_of(races[0][1:], ()), accept=["gaps"])
    assert set(lone.checks["verdict"]) == {"rows were left out"}
    with pytest.raises(InputError, match="none of the returns' races"):
        prepare(races[0], totals=official.assign(office="Governor"))


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_prepared_table_reads_as_the_returns_did(tmp_path, ending):
    rows = pd.concat([race(), race("Governor", ""), race("Governor", "", "Oak")[:2].assign(precinct="Total")])
    rows.assign(year=2022, state="DE").to_csv(raw := tmp_path / "raw.csv")
    done = CliRunner().invoke(command, [str(raw), "--to", str(table := tmp_path / f"out.{ending}")])
    assert "12 precincts in 2 races" in done.output
    first, again = (two_party(read_returns(Inputs(), ReturnsSource(path=path))) for path in (raw, table))
    pd.testing.assert_frame_equal(first.iloc[:, :15], again.iloc[:, :15])


def two_districts():
    rows = pd.concat(
        [race(), race(district="2", county="Oak", names=("Cy Fox", "Di Oak"))], ignore_index=True
    )
    pool = rows[:2].assign(precinct="Absentee", votes=[5000, 1000])
    scores = frame("candidate,position\nAnn Lee,-1\nBob Ray,1\nCy Fox,-0.5\nDi Oak,2")
    return pd.concat([rows, pool]), scores


def test_pooled_votes_count_in_their_district_but_are_not_fitted():
    rows, scores = two_districts()
    keys = {"office": "U.S. House", "candidates": scores}
    for precincts in ({"path": rows, **keys}, prepare(rows, **keys).precincts):
        result = fit("spatial", precincts=precincts, clusters=1, restarts=2, chains=2, bootstrap=0)
        cast = by(rows.query("district == '1'"), "party")
        assert len(result["precincts"]) == 24
        assert result["districts"]["left_share"][0] == pytest.approx(cast["DEM"] / sum(cast.values()))
        assert any("reported only by town or county" in warning for warning in result.warnings)


def test_a_fit_of_one_office_chooses_it_from_a_table_of_many():
    rows, scores = two_districts()
    table = prepare(pd.concat([rows, race("Governor", "")]), candidates=scores).precincts
    with pytest.raises(InputError, match="Choose one, with office"):
        read_precincts(Inputs(), PrecinctSource(path=table))
    assert len(read_precincts(Inputs(), PrecinctSource(path=table, office="US House"))) == 24


def test_malformed_rows_are_listed_together_and_can_be_skipped(write, tmp_path):
    lines = race().to_csv(index=False).splitlines()
    lines += ["Elm,P0,Clerk,,Doe, Jo,DEM,1", "Elm,P0,Clerk,,Al,REP,many", "Elm,P1,Clerk,,Doe, Jo,DEM,2"]
    path = tmp_path / write("\n".join(lines))
    with pytest.raises(
        InputError, match=r'(?s)row 26: there are 8 fields.*too: 28.*row 27: votes.*"malformed"'
    ):
        prepare(path)
    inputs = Inputs()
    returns = read_returns(inputs, ReturnsSource(path=path, accept=["malformed"]))
    assert returns.votes["votes"].sum() == race()["votes"].sum()
    assert inputs.audit.excluded()["source_row"].tolist() == [26, 27, 28]


def test_every_model_finds_the_same_totals():
    truth = race().assign(year=2020)
    modes = [truth.assign(mode="mail", votes=40), truth.assign(mode="day", votes=truth["votes"] - 40)]
    rows = pd.concat(
        [*modes, truth.assign(mode="Total"), total_of(truth, precinct="Total", year=2020, mode="Total")]
    )
    expected = list(by(truth, "party").values())
    cells = blocs.load(BlocsSettings(returns=rows, dimensions=1, blocs=2), Inputs()).cells
    by_unit = rows.query("precinct != 'Total'").rename(
        columns={"precinct": "unit", "votes": "candidatevotes"}
    )
    units = read_results(Inputs(), Source(path=by_unit), None)[1]
    assert prepare(rows).precincts[VOTES].sum().tolist() == expected
    assert cells.per_candidate(cells.votes).tolist() == expected
    assert units[["dem_votes", "rep_votes"]].sum().tolist() == expected


def state(real_data, code):
    return real_data / "ballots" / f"2022-{code}-local-precinct-general.zip"


@pytest.mark.parametrize(
    ("pattern", "office", "expected"),
    [
        ("*chemung*", "U.S. House", [7509, 15176]),
        ("*herkimer*", "U.S. House", [1061, 2329, 8451, 10362]),
        ("*cumberland*", "U.S. House", [41562, 46840, 5164, 10977]),
        ("*liberty*", "U.S. House", [5228, 23128]),
        ("*__ga__*", "U.S. Senate", [1820633, 1721244]),
        ("medsl*", "US HOUSE", [33162, 24556]),
    ],
)
def test_published_returns_need_no_options(real_data, pattern, office, expected):
    votes = read_returns(Inputs(), ReturnsSource(path=real_data / "returns" / pattern)).votes
    assert set(expected) <= set(by(votes[votes["office"] == office], "candidate").values())


def test_chenango_counts_its_unspecified_mode_once(real_data):
    table = prepare(state(real_data, "ny"), office="U.S. House", where={"county_name": "Chenango"}).precincts
    assert table[VOTES].sum().tolist() == [5747, 10948]


def test_michigans_presidential_votes_are_all_accounted_for(real_data):
    result = prepare(real_data / "ballots" / "mi24.zip", office="President")
    # The official totals include adjustments of −10 and −5, which belong to no precinct.
    assert result.precincts[VOTES].sum().tolist() == [2_736_533 + 10, 2_816_636 + 5]
    assert by(result.excluded.query("reason == 'an adjustment below 0'"), "party")["DEMOCRAT"] == -10


def test_louisianas_early_votes_count_by_parish(real_data):
    result = prepare(state(real_data, "la"), office="U.S. House", totals=real_data / HOUSE)
    assert set(result.checks["verdict"]) == {"agrees"}
    floating = result.precincts["precinct"].str.endswith("FLOATING")
    assert floating.any()
    assert (floating == (result.precincts["level"] == "county")).all()


@pytest.mark.parametrize("code", ["ct", "de", "nh", "nj", "vt"])
def test_states_agree_with_the_official_house_totals(real_data, code):
    assert set(prepare(state(real_data, code), totals=real_data / HOUSE).checks["verdict"]) == {"agrees"}


def test_new_hampshires_house_districts_are_numbered_by_county(real_data):
    votes = read_returns(Inputs(), ReturnsSource(path=state(real_data, "nh"), office="State House")).votes
    assert votes.groupby("district", observed=True)["county"].nunique().max() == 1


def test_alarms_columns_as_published(real_data):
    path = real_data / "national" / "de_2020_vtd.csv.gz"
    table, known = prepare(path).precincts, pd.read_csv(path)
    president = table.query("year == 2020 and office == 'President'")[VOTES].sum()
    assert president.tolist() == pytest.approx(known[["pre_20_dem_bid", "pre_20_rep_tru"]].sum().tolist())
    assert len(table.groupby(["year", "office"])) == 7
