import io
import re
import tomllib
from itertools import product

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs.cli.prepare import prepare as command
from electorate.jobs.inputs.prepare import prepare
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.ledger import combinations
from electorate.jobs.inputs.returns.precincts import PrecinctSource, read_precincts
from tests.conftest import ROOT

CANDIDATES = "candidate,position,district,party\nAnn Lee,-1,1,D\nBob Ray,1,1,R\nCy Fox,-2,2,D\nDi Oak,2,2,R\n"
HEADER = "county,precinct,office,district,candidate,party,votes\n"


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def long(*rows, header="precinct,district,candidate,party,votes"):
    return frame("\n".join([header, *rows])).assign(office="U.S. House")


def prepared(returns, candidates=CANDIDATES, office="U.S. House", **keys):
    result = prepare(returns, office=office, candidates=frame(candidates), **keys)
    assert result.votes_in == pytest.approx(result.votes_used + result.votes_excluded)
    return result


def votes(result):
    return result.precincts[["precinct", "district", "left_votes", "right_votes"]].to_numpy().tolist()


def reasons(result):
    return result.excluded.groupby("reason")["votes"].sum().to_dict()


BASE = ("a,1,Ann Lee,DEM,10", "a,1,Bob Ray,REP,20")


def test_fusion_lines_add_up_and_everything_else_is_accounted_for():
    result = prepared(
        long(
            *BASE,
            "a,1,Ann Lee,WFP,3",
            "a,1,Ann Lee,Total,13",
            "a,1,Ed Green,GRN,2",
            "a,1,Blank/Void,,4",
            "Town Totals,1,Bob Ray,REP,20",
            "Statistical Adjustments,1,Bob Ray,REP,-2",
        )
    )
    assert votes(result) == [["a", "1", 13, 20]]
    assert reasons(result) == {
        "a total row": 20,
        "already counted in a total": 13,
        "not a candidate": 4,
        "an adjustment below 0": -2,
        "not one of the two leading candidates": 2,
    }
    assert result.balance == "70 votes in = 33 used + 37 excluded"


def test_vote_modes_in_rows_count_once():
    rows = [
        "a,MAIL,Ann Lee,4",
        "a,DAY,Ann Lee,6",
        "a,TOTAL,Ann Lee,10",
        "a,MAIL,Bob Ray,1",
        "a,DAY,Bob Ray,2",
    ]
    rows += ["b,MAIL,Ann Lee,*", "b,TOTAL,Ann Lee,7", "b,TOTAL,Bob Ray,8"]
    result = prepared(long(*rows, header="precinct,mode,candidate,votes"))
    assert votes(result) == [["a", "1", 10, 3], ["b", "1", 7, 8]]


def test_vote_modes_in_columns_count_once():
    header = "precinct,candidate,early_voting,election_day,votes"
    returns = long("a,Ann Lee,1,2,3", "a,Bob Ray,4,,", "b,Ann Lee,X,2,", "b,Bob Ray,1,2,3", header=header)
    for table in (returns, returns.drop(columns="votes")):
        assert votes(prepared(table, accept=["gaps"])) == [["a", "1", 3, 4]]


@pytest.mark.parametrize("mark", ["*", "***", "X", "-1", "<10"])
def test_a_suppressed_count_is_not_zero(mark):
    returns = long(*BASE, "b,1,Ann Lee,DEM,5", f"b,1,Ann Lee,WFP,{mark}", "b,1,Bob Ray,REP,7")
    with pytest.raises(InputError, match=r'row 4: .*suppressed.*28.6% of the two leaders.*"gaps"'):
        prepared(returns)
    result = prepared(returns, accept=["gaps"])
    assert votes(result) == [["a", "1", 10, 20]]
    assert reasons(result) == {"votes are suppressed or missing": 12}


def test_an_absent_row_is_zero_only_where_zeros_are_never_listed():
    assert votes(prepared(long(*BASE, "b,1,Ann Lee,DEM,5")))[1] == ["b", "1", 5, 0]
    for more in (
        ["b,1,Ann Lee,DEM,500"],
        ["b,1,Ann Lee,DEM,5", "b,1,Bob Ray,REP,"],
        ["b,1,Ann Lee,DEM,5", "a,1,Write-ins,,0"],
    ):
        assert "the other candidate has no row" in reasons(prepared(long(*BASE, *more), accept=["gaps"]))


def test_precincts_are_keyed_by_county_and_split_by_district():
    rows = ["Kent,01,1,Ann Lee,1", "KENT,01,1,Bob Ray,2", "Kent,01,2,Cy Fox,3", "Kent,01,2,Di Oak,4"]
    rows += ["Ada,01,1,Ann Lee,5", "Ada,01,1,Bob Ray,6"]
    returns = long(*rows, header="county,precinct,district,candidate,votes")
    expected = [["Ada:01", "1", 5, 6], ["Kent:01", "1", 1, 2], ["Kent:01", "2", 3, 4]]
    assert votes(prepared(returns)) == votes(prepared(returns[::-1])) == expected
    assert votes(prepared(returns.drop(columns="district"))) == expected


def test_states_and_years_stay_apart():
    header = "year,stage,state_po,precinct,district,candidate,votes"
    rows = ["2018,GEN,DE,a,001,Ann Lee,1", "2018,GEN,DE,a,001,Bob Ray,2", "2018,PRI,DE,a,001,Bob Ray,9"]
    rows += ["2018,GEN,TX,a,001,Cy Fox,3", "2018,GEN,TX,a,001,Di Oak,4", "2016,GEN,TX,a,001,Di Oak,5"]
    candidates = "candidate,position,district\nAnn Lee,-1,DE01\nBob Ray,1,DE01\nCy Fox,-2,TX01\nDi Oak,2,TX01"
    result = prepared(long(*rows, header=header), candidates, year=2018)
    assert votes(result) == [["DE:a", "DE-1", 1, 2], ["TX:a", "TX-1", 3, 4]]
    with pytest.raises(InputError, match="Give the year"):
        prepared(long(*rows, header=header), candidates)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["b,2,Cy Fox,DEM,5", "b,2,Write-in,,1"], {"uncontested race": 5, "not a candidate": 1}),
        (["b,2,Cy Fox,DEM,5", "b,2,Flo Elm,DEM,4"], {"same-party race": 9}),
        (
            ["b,2,Cy Fox,DEM,5", "b,2,Flo Elm,REP,4"],
            {"opponent has no position": 5, "candidate has no position": 4},
        ),
    ],
)
def test_races_that_cannot_be_used(rows, expected):
    assert reasons(prepared(long(*BASE, *rows))) == expected


def unlabelled(lines):
    rows = [f"{place},1,Ann Lee,,{count}" for place, counts in lines.items() for count in counts]
    return long(*rows, *(f"{place},1,Bob Ray,,9" for place in lines))


def test_unlabelled_lines_add_up_only_when_they_are_regular():
    assert [row[2] for row in votes(prepared(unlabelled({"a": [5, 1], "b": [7, 2]})))] == [6, 9]
    assert [row[2] for row in votes(prepared(unlabelled({"a": [5, 1, 6], "b": [7, 0, 7]})))] == [6, 7]
    for lines in ({"a": [5, 1], "b": [7]}, {"a": [5, 5], "b": [7, 7]}):
        with pytest.raises(InputError, match=r"row 3: this is ambiguous.*repeats"):
            prepared(unlabelled(lines))
    uneven = unlabelled({"a": [5, 1], "b": [7]})
    assert votes(prepared(uneven, repeats="sum")) == [["a", "1", 6, 9], ["b", "1", 7, 9]]
    assert votes(prepared(uneven, repeats="exclude")) == [["b", "1", 7, 9]]


def test_totals_that_nothing_labels_are_found_by_their_sums():
    lines = long(*BASE, "a,1,Ann Lee,WFP,3", "a,1,Ann Lee,,13", "a,1,Bob Ray,,4")
    assert votes(prepared(lines)) == [["a", "1", 13, 24]]
    withheld = long(*BASE, "a,1,Ann Lee,,*", "b,1,Ann Lee,DEM,1", "b,1,Bob Ray,REP,2")
    assert votes(prepared(withheld, accept=["gaps"])) == [["b", "1", 1, 2]]

    def county(*counts):
        rows = [f"{place},1,Ann Lee,DEM,{count}" for place, count in enumerate(counts)]
        return prepared(
            long(*rows, *(f"{place},1,Bob Ray,REP,{2 * count}" for place, count in enumerate(counts)))
        )

    assert reasons(county(110, 225, 330, 665)) == {"a total row": 1995}
    assert reasons(county(10, 20, 30)) == {}


def run(write, rows, *options):
    """The votes that the command wrote, or its error."""
    files = [write(HEADER + rows), "--candidates", write(CANDIDATES, "candidates.csv"), "--to", "out.csv"]
    done = CliRunner().invoke(command, [*files, "--office", "US House", *options])
    if done.exit_code:
        return f"{done.output} {done.exception}"
    return pd.read_csv("out.csv")[["left_votes", "right_votes"]].sum().tolist()


def places(*rows):
    lines = "{0},USH,1,Ann Lee,D,{1}\n{0},USH,1,Bob Ray,R,{2}\n"
    return "".join(lines.format(*row) for row in rows)


ELM = [("Elm,Ashby 1", 117, 217), ("Elm,Ashby 2", 168, 204), ("Elm,Ashby 3", 253, 191)]
OAK = [("Oak,Brill 1", 301, 122), ("Oak,Brill 2", 277, 145)]
STRAY = places(*ELM, *OAK, ("Elm,Huge", 5, 6))


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        (places(*ELM, ("Elm,Ashby", 538, 612), *OAK, ("Oak,Brill", 578, 267)), [], [1116, 879]),
        (places(*ELM, *OAK, ("ZZ,ZEDLAND", 1116, 879)), [], [1116, 879]),
        (STRAY, ["--is-total", "Elm:Huge=true"], [1116, 879]),
        (STRAY, ["--where", "county!=Oak"], [543, 618]),
        (STRAY, ["--where", "county != Oak", "--where", "precinct!=Huge"], [538, 612]),
        (STRAY, ["--where", "county=Oak"], [578, 267]),
        (places(*((f"Elm,{n}", 40 + n, 60 - n) for n in range(4))), ["--accept", "counts"], [166, 234]),
    ],
)
def test_the_command_counts_each_vote_once(write, tmp_path, monkeypatch, rows, options, expected):
    monkeypatch.chdir(tmp_path)
    assert run(write, rows, *options) == expected


def test_where_is_not_misread_as_equality(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "knows = and !=" in run(write, STRAY, "--where", "district>=1")


def moded(header, *rows):
    return long(*rows, header=f"precinct,district,candidate,{header}")


@pytest.mark.parametrize(
    ("returns", "oddity"),
    [
        (moded("mode,votes", "a,1,Ann Lee,TOTAL,10", "a,1,Ann Lee,MAIL,12", "a,1,Bob Ray,TOTAL,20"), "sums"),
        (moded("total_votes,absentee", "a,1,Ann Lee,10,12", "a,1,Bob Ray,20,3"), "sums"),
        (moded("votes,absentee", "a,1,Ann Lee,10,2", "a,1,Bob Ray,20,3"), "modes"),
        (moded("votes,early_in_person", "a,1,Ann Lee,10,2", "a,1,Bob Ray,20,3"), "modes"),
        (moded("absentee,walk_in", "a,1,Ann Lee,10,12", "a,1,Bob Ray,20,3"), "modes"),
        (pd.concat([long(*BASE), long(*BASE).assign(office="U.S. House Full Term Race")]), "offices"),
    ],
)
def test_returns_that_may_lose_votes_are_refused_until_that_is_accepted(returns, oddity):
    with pytest.raises(InputError, match=rf'accept = \["{oddity}"\]'):
        prepared(returns)
    assert votes(prepared(returns, accept=[oddity])) == [["a", "1", 10, 20]]


@pytest.mark.parametrize(
    ("header", "columns", "counts"),
    [
        ("votes,absentee,total", {"election_day": "votes", "votes": "total"}, [12, 23]),
        ("votes,absentee,total", {"votes": "total"}, [12, 23]),
        ("votes,absentee,registered", {"election_day": "votes"}, [12, 23]),
        ("votes,absentee,registered", {"votes": "votes"}, [10, 20]),
        ("election_day,absentee,votes", {}, [12, 23]),
        ("early,absentee,votes", {}, [12, 23]),
    ],
)
def test_a_column_of_votes_is_the_total_only_if_something_says_so(header, columns, counts):
    returns = moded(header, "a,1,Ann Lee,10,2,12", "a,1,Bob Ray,20,3,23")
    assert votes(prepared(returns, columns=columns)) == [["a", "1", *counts]]


def test_columns_and_offices_that_hold_no_such_votes_pass():
    returns = moded("absentee,remarks,registered", "a,1,Ann Lee,10,late,99", "a,1,Bob Ray,20,late,99")
    both = pd.concat([returns.assign(office="President"), returns.assign(office="Parish President")])
    candidates = "candidate,position\nAnn Lee,-1\nBob Ray,1\n"
    assert votes(prepared(both, candidates, "President")) == [["a", "statewide", 10, 20]]


def test_files_with_different_columns_and_spellings_join(write, tmp_path):
    write(
        "county,precinct,office,candidate,votes\nAda,1,U.S. House 1,A. Lee,1\nAda,1,U.S. House 1,RAY,2\n",
        "a.csv",
    )
    write(f"{HEADER}Kent,1,Congress,01,Ann Lee,D,3\nKent,1,Congress,01,Bob Ray,R,4\n", "b.csv")
    write(f"{HEADER}Polk,1,Sheriff,,Jo Fig,D,3\n", "c.csv")
    result = prepared(tmp_path / "*.csv")
    assert votes(result) == [["Ada:1", "1", 1, 2], ["Kent:1", "1", 3, 4]]
    assert 'c.csv: it has no rows for "U.S. House"' in result.warnings[0]


def test_a_strong_third_candidate_gets_a_warning():
    assert "Ed Green" in prepared(long(*BASE, "a,1,Ed Green,GRN,9")).warnings[0]


def test_two_files_of_one_county_are_not_added(write, tmp_path):
    for name, count in (("a.csv", 1), ("b.csv", 2)):
        write(f"{HEADER}K,a,U.S. House,1,Ann Lee,,{count}\nK,a,U.S. House,1,Bob Ray,,{count + 5}\n", name)
    with pytest.raises(InputError, match="ambiguous"):
        prepared(tmp_path / "*.csv")


def test_letter_case_alone_is_no_inexact_match():
    matches = prepared(long("a,1,ANN LEE,DEM,10", "a,1,Bob K Ray,REP,20")).matches
    assert matches["name"].tolist() == ["Bob K Ray"]


def test_a_doubtful_name_is_refused_until_it_is_settled():
    returns = long("a,1,Ann Lee,DEM,10", "a,1,Henry Ray,REP,20")
    with pytest.raises(InputError, match=r'row 3: "Henry Ray" may be "Bob Ray" \(DataFrame, row 3\)'):
        prepared(returns)
    result = prepared(returns, names={"Henry Ray": "Bob Ray"})
    assert result.matches[["name", "candidate"]].to_numpy().tolist() == [["Henry Ray", "Bob Ray"]]
    assert votes(prepared(long(*BASE, "a,1,Henry Ray,LIB,1"))) == [["a", "1", 10, 20]]
    with pytest.raises(InputError, match='"Bob Ray" may be'):
        prepared(long("a,1,Ann Lee,DEM,10", "a,1,Bob Ray,DEM,20"))


def test_a_dime_export_is_narrowed_to_the_seat_state_and_cycle():
    dime = """cycle,name,party,state,seat,district,recipient.cfscore
2018,"lee, ann",100,TX,federal:house,TX01,-1
2016,"lee, ann",100,TX,federal:house,TX01,-7
2018,"lee, ann",100,NY,federal:house,NY01,-8
2018,"lee, ann",100,TX,state:lower,TX01,-9
2018,"ray, robert q",200,TX,federal:house,TX01,1
"""
    result = prepared(long(*BASE).assign(state="TX", year="2018"), dime)
    assert result.precincts[["left_position", "right_position"]].to_numpy().tolist() == [[-1, 1]]
    with pytest.raises(InputError, match="Give the year"):
        prepared(long(*BASE), dime)


def test_an_unknown_office_lists_the_known_ones_and_other_problems_too():
    with pytest.raises(InputError, match=r'(?s)Its office is "U.S. House".*position is "left"'):
        prepared(long(*BASE), "candidate,position\nAnn Lee,left", office="Governor")
    with pytest.raises(UsageError, match='Did you mean "year"'):
        prepared(long(*BASE), yeer=2010)


WIDE = frame(
    "precinct,g2008_USH_dv,g2008_USH_rv,g2008_USP_dv,g2008_USP_rv\na,1,2,3,4\nb,10,20,30,40\nc,5,6,7,8"
)


def test_wide_returns_with_a_crosswalk():
    crosswalk = frame("precinct,district,share\na,01,1\nb,1,25%\nb,2,75%")
    with pytest.raises(InputError, match=r'lacks 1 of 3 precincts \("c"\).*accept = \["gaps"\]'):
        prepared(WIDE, districts=crosswalk)
    result = prepared(WIDE, districts={"path": crosswalk, "accept": ["gaps"]})
    assert votes(result) == [["a", "1", 1, 2], ["b", "1", 2.5, 5], ["b", "2", 7.5, 15]]
    assert 'it lacks 1 of 3 precincts ("c")' in result.warnings[0]
    unshared = prepared(WIDE, districts=crosswalk.drop(columns="share"), accept=["gaps"])
    assert reasons(unshared) == {"split between districts": 30, "no district": 11}
    with pytest.raises(InputError, match="if it has districts, give `districts`"):
        prepared(WIDE)


def test_a_crosswalk_may_have_lost_its_leading_zeros():
    crosswalk = frame("precinct,district\n1,1\n2,2\n30,2")
    result = prepared(WIDE.assign(precinct=["01", "02", "30"]), districts=crosswalk)
    assert votes(result) == [["01", "1", 1, 2], ["02", "2", 10, 20], ["30", "2", 5, 6]]


def test_a_statewide_race_takes_its_districts_from_the_crosswalk():
    candidates = "candidate,position,party\nObama,-1,100\nMcCain,1,200"
    split = frame("precinct,district\na,1\nb,2\nc,1\nc,2")
    with pytest.raises(InputError, match="lie in several districts"):
        prepared(WIDE, candidates, "President", districts=split)
    result = prepared(WIDE, candidates, "President", districts=split[:2], accept=["gaps"])
    assert votes(result) == [["a", "1", 3, 4], ["b", "2", 30, 40], ["c", "statewide", 7, 8]]


def test_districts_by_shapes_and_points_in_any_coordinates(tmp_path):
    import geopandas
    from shapely import box

    def saved(name, crs, shapes, **columns):
        geopandas.GeoDataFrame(columns, geometry=shapes, crs=4326).to_crs(crs).to_file(tmp_path / name)
        return tmp_path / name

    boundaries = saved(
        "cd.shp", 5070, [box(-75, 40, -74.9, 40.1), box(-74.9, 40, -74.8, 40.1)], CD111FP=["01", "02"]
    )
    spans = [(-74.99, -74.899), (-74.91, -74.87), (-70, -69)]
    shapes = saved(
        "p.geojson", 3857, [box(west, 40.02, east, 40.05) for west, east in spans], precinct=list("abc")
    )
    result = prepared(WIDE, boundaries=boundaries, locations=shapes, accept=["gaps"])
    assert [row[:2] for row in votes(result)] == [["a", "1"], ["b", "1"], ["b", "2"]]
    assert result.precincts["left_votes"].tolist() == pytest.approx([1, 2.5, 7.5], abs=0.02)
    points = WIDE.assign(lon=[-74.95, -74.85, -70], lat=40.05)
    result = prepared(points, boundaries=boundaries, accept=["gaps"])
    assert votes(result) == [["a", "1", 1, 2], ["b", "2", 10, 20]]


BY_CANDIDATE = """County,Precinct,Reg. Voters,Ann Lee (DEM),Lee %,Bob Ray (REP),Ed Green,Write-ins,Total Votes
K,a,90,10,30%,20,1,2,33
K,b,90,30,42%,40,2,0,72
K,c,90,*,,7,0,0,9
K,d,90,,,,,,
"""


def test_a_column_for_each_candidate():
    result = prepared(frame(BY_CANDIDATE).assign(Remarks="checked"), accept=["gaps"])
    assert votes(result) == [["K:a", "1", 10, 20], ["K:b", "1", 30, 40]]
    assert reasons(result) == {
        "not one of the two leading candidates": 3,
        "votes are suppressed or missing": 7,
        "votes is empty": 0,
    }


@pytest.mark.parametrize("absent", ["", "0"])
@pytest.mark.parametrize("stated", [True, False])
def test_columns_of_several_districts(absent, stated):
    text = (
        "precinct,district,Ann Lee,Bob Ray,Cy Fox,Di Oak\na,1,1,2,_,_\nb,2,_,_,3,4\nc,1,5,6,_,_\nc,2,_,_,7,8"
    )
    returns = frame(text.replace("_", absent))
    if not stated:
        returns = frame(text.replace("_,_\nc,2,_,_,", "").replace("_", absent)).drop(columns="district")
    assert votes(prepared(returns)) == [
        ["a", "1", 1, 2],
        ["b", "2", 3, 4],
        ["c", "1", 5, 6],
        ["c", "2", 7, 8],
    ]


def test_a_leader_with_no_position_is_not_passed_over_among_zeros():
    returns = frame("precinct,Ann Lee,Flo Elm,Bob Ray,Cy Fox,Di Oak\na,50,60,1,0,0\nb,0,0,0,3,4")
    result = prepared(returns, candidate_columns=list(returns.columns[1:]))
    assert votes(result) == [["b", "2", 3, 4]]
    assert reasons(result)["candidate has no position"] == 60


def test_a_name_with_a_line_after_it_is_not_taken_for_a_minor_candidate():
    columns = frame("precinct,Ann Lee,Ann Lee WFP,Bob Ray\na,10,1,20\nb,30,2,40")
    rows = columns.melt("precinct", var_name="candidate", value_name="votes").assign(office="U.S. House")
    for returns in (columns, rows):
        with pytest.raises(InputError, match='"Ann Lee WFP" may be "Ann Lee"'):
            prepared(returns)
        settled = prepared(returns, names={"Ann Lee WFP": "Ann Lee"})
        assert votes(settled) == [["a", "1", 11, 20], ["b", "1", 32, 40]]


def test_rows_of_columns_that_share_an_id_are_not_taken_for_fusion_lines():
    with pytest.raises(InputError, match="row 4: this is ambiguous"):
        prepared(frame("precinct,Ann Lee,Bob Ray\na,1,2\nb,3,4\na,5,6\nb,7,8"))


def test_the_remedy_for_a_doubtful_name_can_be_pasted_into_a_plan():
    returns = long(*BASE).assign(candidate=["Ann Lee", 'Henry "Hal" Ray'])
    with pytest.raises(InputError) as raised:
        prepared(returns)
    remedy = re.search(r"names = \{.*\}", str(raised.value))[0].replace("NAME", "Bob Ray")
    assert votes(prepared(returns, **tomllib.loads(remedy))) == [["a", "1", 10, 20]]


def test_fusion_columns_add_up():
    returns = frame("precinct,Ann Lee (DEM),Ann Lee (WFP),Bob Ray (REP)\na,10,1,20\nb,30,2,40")
    assert votes(prepared(returns)) == [["a", "1", 11, 20], ["b", "1", 32, 40]]


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        ({"Jo Fig": 25, "Al Yew": 6}, 'ambiguous. "Ann Lee" may stand in another contest'),
        ({"Jo Fig (R)": 1}, r'ambiguous. "Jo Fig \(R\)" may stand in another contest'),
        ({"Jo Fig": "?"}, 'Jo Fig is "\\?". Give a number'),
        ({"Population": 900}, "ambiguous"),
    ],
)
def test_columns_that_may_be_no_part_of_the_contest_are_refused_until_it_is_named(others, cause):
    returns = frame("precinct,Ann Lee,Bob Ray\na,10,20").assign(**others)
    with pytest.raises(InputError, match=f"(?s){cause}.*candidate_columns"):
        prepared(returns)
    assert votes(prepared(returns, candidate_columns=["ann lee", "Bob Ray"])) == [["a", "1", 10, 20]]


def test_each_file_has_its_own_candidates_columns(write, tmp_path):
    write("Precinct,HD1,HR1\na,1,2\n", "ada.csv")
    write("Precinct,HD2,HR2\na,3,4\n", "kent.csv")
    names = {"HD1": "Ann Lee", "HR1": "Bob Ray", "HD2": "Cy Fox", "HR2": "Di Oak"}
    keys = {"names": names, "constants": {"county": {"ada*": "Ada", "kent*": "Kent"}}}
    result = prepared(tmp_path / "*.csv", candidate_columns=list(names), **keys)
    assert votes(result) == [["Ada:a", "1", 1, 2], ["Kent:a", "2", 3, 4]]
    with pytest.raises(InputError, match='no column "HR3"'):
        prepared(tmp_path / "*.csv", candidate_columns=[*names, "HR3"], **keys)


@pytest.mark.parametrize("flag", ["N", "FALSE", "0.0"])
def test_a_special_election_is_set_aside_however_its_flag_is_written(flag):
    returns = long(*BASE, "a,1,Ann Lee,DEM,7").assign(special=[flag, flag, "Y"])
    assert reasons(prepared(returns)) == {"a special election": 7}


def test_combinations_are_numbered_as_numpy_numbers_them():
    random = np.random.default_rng(0)
    for most, run, rows in product([1, 3, 1000, 2**31 - 1], [1, 5], [0, 1, 500]):
        parts = random.choice(random.integers(-1, most, 8 if run == 1 else 500), (rows, 3)).repeat(
            run, axis=0
        )
        for codes in (parts, np.unique(parts, axis=0), parts[:, :1]):
            _, first, numbers = np.unique(codes, return_index=True, return_inverse=True, axis=0)
            found = combinations(*codes.T.astype(np.int32))
            assert (found[0].tolist(), found[1].tolist()) == (numbers.tolist(), first.tolist())


def test_a_plan_starts_from_returns(inputs, write):
    returns = write(
        f"{HEADER}K,a,U.S. House,1,Ann Lee,D,1\nK,a,U.S. House,1,Robert Ray,R,2\nK,a,U.S. House,1,Void,,4\n"
    )
    source = PrecinctSource(path=returns, office="house", candidates=write(CANDIDATES, "candidates.csv"))
    assert read_precincts(inputs, source).to_numpy().tolist() == [["K:a", "1", 1, 2, -1, 1, 0, returns, 2]]
    assert inputs.audit.excluded()[["source_row", "reason", "votes"]].to_numpy().tolist() == [
        [4, "not a candidate", 4]
    ]
    assert inputs.audit.notes == ["table.csv: 7 votes in = 3 used + 4 excluded."]
    assert '"Robert Ray" as "Bob Ray"' in inputs.audit.warnings[0]


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "parquet"])
def test_the_command_writes_a_table_that_fits_read(inputs, write, tmp_path, monkeypatch, ending):
    monkeypatch.chdir(tmp_path)
    write(f"{HEADER}=K,01,USH,1,Ann Lee,D,1\n=K,01,USH,1,Bob Ray,R,2\nK,Total,USH,1,Bob Ray,R,2\n")
    call = ["table.csv", "--office", "US House", "--candidates", write(CANDIDATES, "candidates.csv"), "--to"]
    done = CliRunner().invoke(command, [*call, f"out/p.{ending}"])
    assert "5 votes in = 3 used + 2 excluded" in done.output
    table = read_precincts(inputs, PrecinctSource(path=f"out/p.{ending}"))
    assert table.to_numpy()[0, :6].tolist() == ["=K:01", "1", 1, 2, -1, 1]
    assert (tmp_path / f"out/p.excluded.{ending}").exists()
    assert CliRunner().invoke(command, [*call, "./table.csv"]).exit_code == 2
    assert (tmp_path / "table.csv").read_text().startswith(HEADER)


@pytest.mark.parametrize("year", [2006, 2008, 2010])
@pytest.mark.parametrize("state", ["tx", "ny"])
@pytest.mark.parametrize("raw", [False, True])
def test_the_authors_house_tables_are_rebuilt(real_data, state, year, raw):
    top = real_data / "nahm" / f"{state}_data"
    folder = top / f"{state}_{year}"
    by_hand = top / "orig_data" / f"{'TX' if state == 'tx' else state}_{year}_cand_byhand.csv"
    result = prepare(
        top / "orig_data" / f"{state}_precvote.csv",
        office="U.S. House",
        year=year,
        candidates=by_hand if raw else folder / f"{state}_cand_{year}.csv",
        districts=folder / f"{state}_{year}_prec_cd.csv",
    )
    theirs = pd.read_csv(folder / f"precline_{state}_house_{year}.csv", dtype={"geoid": str})
    if (state, year) == ("tx", 2010):
        mistaken = result.excluded.query("reason == 'same-party race'")
        assert theirs["geoid"].isin(mistaken["precinct"]).sum() == 211
        theirs = theirs[~theirs["geoid"].isin(mistaken["precinct"])]
    theirs = theirs.sort_values("geoid")
    assert result.precincts["precinct"].tolist() == theirs["geoid"].tolist()
    ours = result.precincts[["left_votes", "right_votes", "left_position", "right_position"]]
    np.testing.assert_allclose(ours, theirs[["num_votes_0", "num_votes_1", "cf_score_0", "cf_score_1"]], 1e-9)
    assert result.votes_in == pytest.approx(result.votes_used + result.votes_excluded)


PUBLISHED = {
    "*chemung*": {"ROBERTSON, MARTHA": 7509, "REED, TOM": 15176},
    "*herkimer*": {
        "COBB, TEDRA": 1061,
        "STEFANIK, ELISE": 2329,
        "BRINDISI, ANTHONY": 8451,
        "TENNEY, CLAUDIA": 10362,
    },
    "*cumberland*": {
        "SCOTT, GEORGE": 41562,
        "PERRY, SCOTT": 46840,
        "OTTAWAY, BRENT": 5164,
        "JOYCE, JOHN": 10977,
    },
    "*liberty*": {"LEWIS, RASHAD": 5228, "BABIN, BRIAN DR.": 23128},
    "*__ga__*": {"WARNOCK, RAPHAEL": 1820633, "WALKER, HERSCHEL": 1721244},
    "medsl*": {"BLUNT ROCHESTER, LISA": 33162, "WALKER, SCOTT": 24556},
}


def placed(names):
    """Made-up positions, with Democrats and Republicans in turn."""
    return pd.DataFrame({"candidate": list(names), "position": [-1, 1] * (len(names) // 2)})


@pytest.mark.parametrize("pattern", PUBLISHED)
def test_published_returns_give_the_right_totals(real_data, pattern):
    office = "U.S. Senate" if "ga" in pattern else "U.S. House"
    result = prepare(real_data / "returns" / pattern, office=office, candidates=placed(PUBLISHED[pattern]))
    totals = result.precincts.groupby("district")[["left_votes", "right_votes"]].sum()
    assert totals.to_numpy().ravel().tolist() == list(PUBLISHED[pattern].values())
    assert result.votes_in == result.votes_used + result.votes_excluded
    assert len(result.warnings) == ("chemung" in pattern)
    assert "chemung" not in pattern or len(result.precincts) == 88


def test_published_returns_turned_into_columns_give_the_same_totals(real_data):
    rows = pd.read_csv(next(real_data.glob("returns/*herkimer*"))).query("office == 'U.S. House'")
    rows["header"] = rows["candidate"] + " (" + rows["party"].fillna("") + ")"
    columns = rows.pivot_table("votes", ["county", "precinct"], "header", aggfunc="sum")
    known = PUBLISHED["*herkimer*"]
    result = prepare(columns, office="U.S. House", candidates=placed(known).assign(district=[21, 21, 22, 22]))
    totals = result.precincts.groupby("district")[["left_votes", "right_votes"]].sum()
    assert totals.to_numpy().ravel().tolist() == list(known.values())


def test_nevada_is_ambiguous(real_data):
    candidates = placed(["Shelley Berkley", "Kenneth Wegner"])
    with pytest.raises(InputError, match="this is ambiguous"):
        prepare(real_data / "returns" / "*__nv__*", office="U.S. House", candidates=candidates)


def test_an_archive_file_as_published(real_data):
    top = real_data / "nahm" / "ny_data"
    candidates = placed(["Obama", "McCain"]).assign(party=["D", "R"])
    result = prepare(top / "orig_data" / "NY_2008.csv", office="President", candidates=candidates)
    known = pd.read_csv(top / "orig_data" / "NY_2008.csv", usecols=["g2008_USP_dv", "g2008_USP_rv"]).dropna()
    assert result.precincts[["left_votes", "right_votes"]].sum().tolist() == pytest.approx(
        known.sum().tolist()
    )


def example(language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / "prepare.md").read_text(), re.DOTALL)[1]


def test_the_manuals_python_example(capsys):
    exec(example("python"), {})
    assert capsys.readouterr().out == "33 votes in = 30 used + 3 excluded\n"


def test_the_manuals_plan(real_data):
    source = PrecinctSource(**tomllib.loads(example("toml"))["spatial"]["tx-2008"]["precincts"])
    assert len(read_precincts(Inputs(str(real_data)), source)) == 5317
