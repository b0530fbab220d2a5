import numpy as np
import pandas as pd
import pytest

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.alignment import compare_elections
from electorate.jobs.inputs.columns import ROW
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.precincts import read_precincts
from electorate.jobs.inputs.source import Source

HEADER = "geoid,num_votes_0,num_votes_1,cf_score_0,cf_score_1\n"


def election(place=0, year=0, count=300, ids="P{:03}"):
    lean, size = np.random.default_rng(place).uniform([0.1, 200], [0.9, 900], (count, 2)).T
    random = np.random.default_rng([place, year, 1])
    votes = random.poisson(size)
    left = random.binomial(votes, lean)
    return pd.DataFrame(
        {
            "precinct": [ids.format(number) for number in range(count)],
            "district": np.arange(count) // 100,
            "left_votes": left,
            "right_votes": votes - left,
            "left_position": -1.0,
            "right_position": 1.0,
        }
    )


def loaded(path, base=""):
    inputs = Inputs(str(base))
    read_precincts(inputs, Source(path=path))
    return inputs


def test_the_authors_headers_in_either_order(inputs, write):
    name = write(HEADER + "02,5,9,1,-0.5\n01,3,4,-0.5,1\n03,0,0,-0.5,1\n04,1,1,2,2\n")
    table = read_precincts(inputs, Source(path=name))
    assert table.to_numpy().tolist() == [
        ["01", "-0.50 vs 1.00", 3, 4, -0.5, 1, 0.25, name, 3],
        ["02", "-0.50 vs 1.00", 9, 5, -0.5, 1, 0.25, name, 2],
    ]
    assert inputs.audit.excluded()["reason"].tolist() == ["no votes", "tied positions"]


def test_pairs_that_nearly_match_stay_apart(inputs, write):
    table = read_precincts(inputs, Source(path=write(HEADER + "a,1,2,0,1.001\nb,1,2,0,1.002\n")))
    assert table["district"].tolist() == ["0.0000 vs 1.0010", "0.0000 vs 1.0020"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,1,2,0,1\na,3,4,0,1\n", 'row 3: precinct "a" is repeated'), ("a,-1,2,0,1\n", "row 2: left_votes")],
)
def test_bad_rows(inputs, write, rows, message):
    with pytest.raises(InputError, match=message):
        read_precincts(inputs, Source(path=write(HEADER + rows)))


def test_the_problems_of_a_table_and_its_crosswalk_come_together(inputs, write):
    with pytest.raises(
        InputError, match=r"(?s)row 2: left_votes.*row 3: precinct .a. is repeated.*no such file"
    ):
        read_precincts(
            inputs, Source(path=write(HEADER + "a,-1,2,0,1\na,3,4,1,0\n")), Source(path="absent.csv")
        )


def test_a_crosswalk_with_a_split_and_a_missing_precinct(inputs, write):
    votes = write(HEADER + "a,1,2,0,1\nb,1,3,0,2\nsplit,1,4,0,2\nsplit,1,5,0,1\nlost,1,6,0,2\n")
    crosswalk = write("geoid,congdist\na,1\nb,2\nsplit,1\nsplit,2\n", "districts.csv")
    table = read_precincts(inputs, Source(path=votes), Source(path=crosswalk))
    assert table.sort_values(ROW)["district"].tolist() == ["1", "2", "2", "1", "2"]
    assert 'it lacks 1 of 4 precincts ("lost")' in inputs.audit.warnings[0]


def test_a_crosswalk_that_lost_its_zeros_still_places_its_precincts(inputs, write):
    crosswalk = Source(path=write("precinct,district\n1,7\n10,8\n", "districts.csv"))
    table = read_precincts(inputs, Source(path=write(HEADER + "01,1,2,0,1\n10,3,4,0,1\n")), crosswalk)
    assert table["district"].tolist() == ["7", "8"]


def test_a_split_precinct_with_one_row_is_not_placed_by_guesswork(inputs, write):
    votes = Source(path=write(HEADER + "a,1,2,0,1\nb,1,3,0,1\nsplit,1,4,0,1\n"))
    crosswalk = write("geoid,congdist\na,1\nb,2\nsplit,1\nsplit,2\n", "districts.csv")
    with pytest.raises(InputError, match=r'"split".*accept = \["gaps"\]'):
        read_precincts(inputs, votes, Source(path=crosswalk))
    assert len(read_precincts(inputs, votes, Source(path=crosswalk, accept=["gaps"]))) == 3


def test_an_empty_district_is_that_of_the_candidates(inputs, write):
    rows = f"district,{HEADER}7,a,1,2,0,1\n,b,1,3,0,1\n8,c,1,4,0,2\n"
    assert read_precincts(inputs, Source(path=write(rows)))["district"].tolist() == ["7", "7", "8"]
    with pytest.raises(InputError, match='row 3: precinct "b" has no district'):
        read_precincts(inputs, Source(path=write(rows + "9,d,1,5,0,1\n", "unclear.csv")))


@pytest.mark.parametrize(("row", "summed"), [(20, slice(15, 19)), (20, slice(21, 30))])
def test_a_row_that_sums_its_neighbours_is_left_out(inputs, row, summed):
    table, votes = election(), ["left_votes", "right_votes"]
    table.loc[row, votes] = table.loc[summed, votes].sum()
    assert set(table["precinct"]) - set(read_precincts(inputs, Source(path=table))["precinct"]) == {"P020"}


def test_the_sum_of_just_two_neighbours_may_be_chance():
    table, votes = election(), ["left_votes", "right_votes"]
    table.loc[20, votes] = table.loc[18:19, votes].sum()
    with pytest.raises(InputError, match='row 22: "P020" may be a total'):
        loaded(table)


def with_ties(table):
    return table.assign(left_votes=table["left_votes"].mask(table["district"] == 2, table["right_votes"]))


def in_percent(table, others=0):
    left = (100 - others) * table["left_votes"] / (table["left_votes"] + table["right_votes"])
    return table.assign(left_votes=left.round(), right_votes=(100 - others - left).round())


@pytest.mark.parametrize(
    ("table", "oddity", "message"),
    [
        (with_ties(election()), "ties", 'district "2" both candidates have the same votes in each of 100'),
        (election().replace("P007", "3.6001E+11"), "ids", "row 9: a spreadsheet has rounded"),
        (in_percent(election()), "counts", "about 100 at most"),
        (in_percent(election(), others=30), "counts", "about 100 at most"),
        (in_percent(election(count=4)), "counts", "about 100 at most"),
        (pd.concat([election()[:200], in_percent(election()[200:])]), "counts", 'in district "2"'),
    ],
)
def test_a_sign_of_a_faulty_table_is_refused_until_it_is_accepted(inputs, table, oddity, message):
    with pytest.raises(InputError, match=rf'{message}.*accept = \["{oddity}"\]'):
        loaded(table)
    assert len(read_precincts(inputs, Source(path=table, accept=[oddity]))) == len(table)


def test_small_precincts_are_not_taken_for_percentages(inputs):
    left, right = np.random.default_rng(0).integers(1, 50, (2, 300))
    table = election().assign(left_votes=left, right_votes=right)
    assert read_precincts(inputs, Source(path=table))["left_votes"].tolist() == left.tolist()


def compared(**tables):
    return compare_elections({name: loaded(table).audit.elections for name, table in tables.items()})


def test_the_odd_election_out_is_blamed():
    swapped = election(year=2).rename(columns={"left_votes": "right_votes", "right_votes": "left_votes"})
    shifted = election(year=3).assign(precinct=lambda table: np.roll(table["precinct"], 1))
    warnings = compared(a=election(), b=election(year=1), swapped=swapped, shifted=shifted, again=shifted)
    assert warnings.keys() == {"swapped", "shifted", "again"}
    assert "swapped." in warnings["swapped"][0]
    assert "misaligned" in warnings["shifted"][0]


def test_places_that_number_their_precincts_alike_are_not_compared():
    assert compared(a=election(0), b=election(1, count=320)) == {}
    assert (
        compared(**{f"{place}-{year}": election(place, year) for place in range(3) for year in (0, 1)}) == {}
    )


def test_the_thesis_files_get_only_the_warnings_that_they_deserve(real_data):
    read = {path.stem: loaded(path) for path in real_data.glob("nahm/*/*/precline_*.csv")}
    assert len(read) == 11
    warned = {name: inputs.audit.warnings for name, inputs in read.items() if inputs.audit.warnings}
    assert list(warned) == ["precline_tx_house_2010"]
    assert ["211 precincts" in warning for warning in warned["precline_tx_house_2010"]] == [True]
    assert list(compare_elections({name: inputs.audit.elections for name, inputs in read.items()})) == [
        "precline_ny_alt_2010"
    ]


@pytest.mark.filterwarnings("error")
def test_elections_that_share_no_precinct_pass_in_silence():
    read = {ids: loaded(election(ids=ids + "{:03}")).audit.elections for ids in ("A", "B")}
    assert compare_elections(read) == {}


@pytest.mark.parametrize("whole", [1, 100])
def test_shares_are_not_taken_for_counts(whole, inputs):
    table = election()
    left = table["left_votes"] / (table["left_votes"] + table["right_votes"])
    with pytest.raises(InputError, match=f"about {whole} at most. Give counts"):
        read_precincts(
            inputs, Source(path=table.assign(left_votes=whole * left, right_votes=whole * (0.97 - left)))
        )
