import io

import pandas as pd
import pytest

from electorate.cluster.errors import InputError, UsageError
from electorate.jobs.core.settings import checked_keys
from electorate.jobs.demographics.load import load
from electorate.jobs.inputs.formulas import terms
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.runner.registry import MODELS


def table(*lines):
    return pd.read_csv(io.StringIO("\n".join(lines)), dtype=str)


def population(*more):
    rows = ("1,a,100", "1,b,50", "2,a,30", "2,b,90", "3,a,70", "3,b,75")
    return table("unit,group,population", *rows, *more)


def results(*more):
    return table("unit,dem_votes,rep_votes,total_votes", "1,40,30,75", "2,20,45,", "3,35,35,70", *more)


def loaded(**keys):
    inputs = Inputs()
    keys = {"population": population(), "results": results(), **keys}
    return load(checked_keys(MODELS["demographics"].settings, keys, "plan"), inputs), inputs


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("all - white non-Hispanic", {"all": 1, "white non-Hispanic": -1}),
        ("{M,F}{18, 25} - F18", {"M18": 1, "M25": 1, "F18": 0, "F25": 1}),
        ("`Total - {adults}` + 65+", {"Total - {adults}": 1, "65+": 1}),
    ],
)
def test_formulas(formula, expected):
    assert dict(terms(formula)) == expected


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"x": "a +"}, "lacks a name"),
        ({"x": "{a,b}" * 40}, "more than 10,000 names"),
        ({"x": "a + b", "y": "b"}, '"b" is counted 2 times'),
    ],
)
def test_bad_formulas_are_plan_errors(groups, message):
    with pytest.raises(UsageError, match=message):
        loaded(population={"path": population(), "groups": groups})


def test_columns_and_keys_give_the_same_groups():
    wide = table("unit,all,b", "1,150,50", "2,120,90", "3,145,75")
    long = wide.melt("unit", var_name="group", value_name="population")
    for path in (wide, long):
        election, _ = loaded(population={"path": path, "groups": {"a": "all - b", "b": "b"}})
        assert election.people.to_dict("list") == {"a": [100, 30, 70], "b": [50, 90, 75]}


@pytest.mark.parametrize(
    ("people", "votes", "reason"),
    [
        (["4,a,50", "4,b,50"], ["4,60,0,60"], "uncontested"),
        (["4,a,50", "4,b,50"], ["4,,60,"], "uncontested"),
        (["4,a,0", "4,b,0"], ["4,5,5,10"], "no people"),
        (["4,a,50", "4,b,50"], ["4,40,40,105"], "more votes than people"),
        (["4,a,50", "4,b,50"], [], "no results for this area"),
        ([], ["4,40,40,80"], "no population for this area"),
        (["4,a,200", "4,b,215"], ["4,95,110,210"], "the total of the other areas"),
    ],
)
def test_every_row_of_an_unusable_unit_is_excluded(people, votes, reason):
    source = {"path": population(*people), "accept": ["gaps"]}
    election, inputs = loaded(population=source, results=results(*votes), keep_unanimous=False)
    assert list(election.people.index) == ["1", "2", "3"]
    assert inputs.audit.excluded()[["unit", "reason"]].to_numpy().tolist() == [["4", reason]] * len(
        people + votes
    )


def test_a_negative_difference_excludes_its_unit():
    wide = table("unit,all,b", "1,150,50", "2,120,90", "3,145,75", "4,90,91")
    groups = {"a": "all - b", "b": "b"}
    election, inputs = loaded(population={"path": wide, "groups": groups}, results=results("4,2,2,"))
    assert "4" not in election.people.index
    assert "below zero" in inputs.audit.warnings[0]


def test_a_total_row_in_the_results_alone_is_no_lost_unit():
    _, inputs = loaded(results=results("All,95,110,210"))
    assert inputs.audit.excluded()["reason"].tolist() == ["the total of the other areas"]


def test_unanimous_and_full_units_can_be_kept():
    people = population("4,a,50", "4,b,50", "5,a,9", "5,b,9")
    election, _ = loaded(population=people, results=results("4,100,0,", "5,,7,"), keep_unanimous=True)
    assert list(election.votes["total_votes"]) == [75, 65, 70, 100]


def test_ids_match_despite_padding_but_distinct_ids_stay_apart():
    people = population("Kent:7,a,50", "Kent:7,b,60", "01,a,80", "01,b,90")
    election, inputs = loaded(population=people, results=results("KENT-007,9,9,", "01,8,8,"))
    assert election.people["b"].to_dict() == {"01": 90, "1": 50, "2": 90, "3": 75, "KENT-007": 60}
    assert inputs.audit.excluded().empty


def test_a_group_is_the_same_in_any_case():
    people, turnout = population("4,A,50", "4,b,60"), table("group,turnout", "a,0.5", "B,0.4")
    election, _ = loaded(population=people, results=results("4,9,9,"), turnout=turnout)
    assert election.people.loc["4"].to_dict() == {"a": 50, "b": 60}
    assert election.turnout.to_dict() == {"a": 0.5, "b": 0.4}


def test_an_empty_group_is_reported():
    election, inputs = loaded(population={"path": population("1,c,0"), "accept": ["zeros"]})
    assert list(election.people.columns) == ["a", "b"]
    assert 'Group "c" has no people' in inputs.audit.warnings[1]
    assert list(inputs.audit.excluded()["source_row"]) == [8]


@pytest.mark.parametrize(
    "turnout",
    [
        table("group,turnout", "b,0.25", "a,0.6", "c,0.5"),
        table("group,turnout", "a,60", "b,25"),
        table("group,turnout", "a,60%", "b,25%"),
        table("Group,Voted,Population", "a,60,100", "b,50,200"),
        {
            "path": table("group,voted,population", "all,110,300", "b,50,200"),
            "groups": {"a": "all - b", "b": "b"},
        },
    ],
)
def test_forms_of_turnout(turnout):
    assert loaded(turnout=turnout)[0].turnout.to_dict() == pytest.approx({"a": 0.6, "b": 0.25})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"population": population("3,b,1")}, 'row 8: unit "3", group "b" is repeated'),
        ({"population": population("1,all,150", "2,all,120", "3,all,145")}, 'group "all" is the sum'),
        ({"population": {"path": population(), "groups": {"x": "a-b"}}}, 'no row has the group "a-b"'),
        ({"population": population().assign(population=0.5)}, "0 of 3 areas.*more votes than people"),
        ({"results": results().assign(unit=["x", "y", "z"])}, "no population for this area"),
        ({"population": population().drop(3)}, 'missing for group "b" in unit "2".*"zeros"'),
        ({"population": {"path": population().drop(3), "groups": {"x": "a + b"}}}, 'missing for group "b"'),
        ({"results": results("4,40,40,80")}, '27.6% of the votes.*"4": no population.*"gaps"'),
        ({"results": results("4,0,10,")}, "row 5: one party has 0 votes. Set keep_unanimous"),
        ({"results": results("4,10,10,15")}, "row 5: total_votes is less"),
        ({"turnout": table("group,turnout", "a,0.6")}, 'no row has the group "b"'),
        ({"turnout": table("group,turnout", "a,0.6", "b,25")}, "row 3: turnout is 25"),
        ({"turnout": table("group,voted,population", "a,6,5", "b,1,2")}, "6 of 5 people voted"),
    ],
)
def test_bad_input_names_its_cause(keys, message):
    with pytest.raises(InputError, match=message):
        loaded(**keys)


HOUSE = table(
    "year,state_po,district,stage,runoff,special,candidate,party,writein,candidatevotes",
    "2018,ZZ,001,GEN,,FALSE,ASH,DEMOCRAT,FALSE,40",
    "2018,ZZ,001,GEN,,FALSE,ASH,WORKING FAMILIES,FALSE,5",
    "2018,ZZ,001,GEN,,FALSE,BIRCH,REPUBLICAN,FALSE,30",
    "2018,ZZ,001,GEN,,FALSE,BIRCH,REPUBLICAN,FALSE,30",
    "2018,ZZ,001,GEN,,FALSE,BLANKENSHIP,GREEN,FALSE,2",
    "2018,ZZ,001,GEN,,FALSE,BLANK VOTE/SCATTERING,,FALSE,9",
    "2018,ZZ,001,PRI,,FALSE,CEDAR,DEMOCRAT,FALSE,11",
    "2018,ZZ,001,GEN,,TRUE,ASH,DEMOCRAT,FALSE,12",
    "2018,ZZ,002,GEN,FALSE,FALSE,ELM,DEMOCRATIC-FARMER-LABOR,FALSE,20",
    "2018,ZZ,002,GEN,FALSE,FALSE,FIR,REPUBLICAN,FALSE,15",
    "2018,ZZ,002,GEN,FALSE,FALSE,HAZEL,REPUBLICAN,FALSE,10",
    "2018,ZZ,002,GEN,TRUE,FALSE,FIR,REPUBLICAN,FALSE,33",
    "2018,ZZ,003,GEN,,TRUE,LARCH,DEMOCRAT,FALSE,7",
    "2018,ZZ,003,GEN,,TRUE,MAPLE,REPUBLICAN,FALSE,8",
    "2018,ZZ,004,GEN,,FALSE,OAK,REPUBLICAN,FALSE,-1",
    "2018,ZZ,005,GEN,,FALSE,PINE,DEMOCRAT,FALSE,50",
    "2018,ZZ,005,GEN,,FALSE,ROWAN,REPUBLICAN,TRUE,3",
    "2018,ZZ,006,GEN,,FALSE,YEW,DEMOCRAT,FALSE,20",
    "2018,ZZ,006,GEN,,FALSE,YEW,REPUBLICAN,FALSE,25",
)
DISTRICTS = {
    "path": table("unit,a,b", *(f"ZZ-{number},100,{10 * number}" for number in range(1, 7))),
    "groups": ["a", "b"],
}


def test_medsl_rows_become_each_districts_general_election():
    election, inputs = loaded(population=DISTRICTS, results=HOUSE)
    assert election.votes.T.to_dict("list") == {
        "ZZ:1": [45, 30, 77],
        "ZZ:2": [20, 25, 45],
        "ZZ:3": [7, 8, 15],
    }
    excluded = inputs.audit.excluded().dropna(subset="candidate")
    assert excluded.groupby("reason")["source_row"].apply(list).to_dict() == {
        "repeats an earlier row": [5],
        "blank or spoilt ballots": [7],
        "a primary": [8],
        "a special election or runoff, beside the general election": [9, 13],
        "uncontested": [16, 17, 18, 19],
    }


def test_several_years_are_never_added_up():
    with pytest.raises(InputError, match="more than one year"):
        loaded(population=DISTRICTS, results=pd.concat([HOUSE, HOUSE.assign(year="2020")]))


@pytest.mark.parametrize(
    ("house", "message"),
    [
        (HOUSE.assign(candidate=None), "row 2: candidate is empty in every row"),
        (
            HOUSE.assign(candidate=HOUSE["candidate"].mask(HOUSE.index == 1), fusion_ticket=HOUSE.index < 2),
            "row 3: this fusion line has no candidate",
        ),
    ],
)
def test_fusion_lines_without_names_are_refused(house, message):
    with pytest.raises(InputError, match=message):
        loaded(population=DISTRICTS, results=house)


def test_a_nominees_lines_are_joined_however_the_name_is_punctuated():
    house = HOUSE.assign(candidate=HOUSE["candidate"].mask(HOUSE.index == 1, "Ash."))
    assert loaded(population=DISTRICTS, results=house)[0].votes["dem_votes"]["ZZ:1"] == 45


@pytest.mark.parametrize("rows", [("1,.55,.45", "2,.3,.7", "3,.5,.5"), ("1,55.5,44.5", "2,30,70", "3,50,48")])
def test_shares_of_the_vote_are_refused(rows):
    with pytest.raises(InputError, match="Give counts of votes, not shares"):
        loaded(results=table("unit,dem_votes,rep_votes", *rows))
    election, _ = loaded(results={"path": table("unit,dem_votes,rep_votes", *rows), "accept": ["counts"]})
    assert len(election.votes) == 3


def test_a_column_for_each_group_needs_groups():
    with pytest.raises(InputError, match="If each group has a column"):
        loaded(population=table("unit,a,b", "1,100,50", "2,30,90", "3,70,75"))
