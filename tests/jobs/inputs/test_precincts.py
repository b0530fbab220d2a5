import numpy as np
import pandas as pd
import pytest

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.across import compare_elections
from electorate.jobs.inputs.columns import ROW
from electorate.jobs.inputs.precincts import read_precincts
from electorate.jobs.inputs.reader import Inputs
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
    assert inputs.excluded()["reason"].tolist() == ["no votes", "tied positions"]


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
    assert 'it lacks 1 of 4 precincts ("lost")' in inputs.warnings[0]


def test_a_crosswalk_that_lost_its_zeros_says_so(inputs, write):
    crosswalk = Source(path=write("precinct,district\n1,1\n", "districts.csv"))
    with pytest.raises(InputError, match="leading zeros"):
        read_precincts(inputs, Source(path=write(HEADER + "01,1,2,0,1\n")), crosswalk)


@pytest.mark.parametrize(("row", "summed"), [(20, slice(15, 19)), (20, slice(21, 30)), (20, slice(18, 19))])
def test_a_row_that_sums_its_neighbours(row, summed):
    table, votes = election(), ["left_votes", "right_votes"]
    assert loaded(table).warnings == []
    table.loc[row, votes] = table.loc[summed, votes].sum()
    (warning,) = loaded(table).warnings
    assert 'row 22: the votes of "P020" equal the sum' in warning


def test_a_huge_precinct_and_a_district_of_ties():
    table = election()
    table.loc[5, ["left_votes", "right_votes"]] *= 100
    table.loc[200:, "left_votes"] = table["right_votes"]
    huge, ties = loaded(table).warnings
    assert 'precinct "P005"' in huge
    assert 'district "2" both candidates have the same votes in each of 100' in ties


def compared(**tables):
    return compare_elections({name: loaded(table).elections for name, table in tables.items()})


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
    warned = {name: inputs.warnings for name, inputs in read.items() if inputs.warnings}
    assert list(warned) == ["precline_tx_house_2010"]
    assert ["211 precincts" in warning for warning in warned["precline_tx_house_2010"]] == [True]
    assert list(compare_elections({name: inputs.elections for name, inputs in read.items()})) == [
        "precline_ny_alt_2010"
    ]


@pytest.mark.filterwarnings("error")
def test_elections_that_share_no_precinct_pass_in_silence():
    read = {ids: loaded(election(ids=ids + "{:03}")).elections for ids in ("A", "B")}
    assert compare_elections(read) == {}


@pytest.mark.parametrize("whole", [1, 100])
def test_shares_are_not_taken_for_counts(whole, inputs):
    table = election()
    left = table["left_votes"] / (table["left_votes"] + table["right_votes"])
    with pytest.raises(InputError, match=f"about {whole} at most. Give counts"):
        read_precincts(
            inputs, Source(path=table.assign(left_votes=whole * left, right_votes=whole * (0.97 - left)))
        )


def test_whole_numbers_that_add_up_to_100_draw_a_warning(inputs):
    left = np.random.default_rng(0).integers(20, 80, 300)
    read_precincts(inputs, Source(path=election().assign(left_votes=left, right_votes=100 - left)))
    assert "If they are percentages" in inputs.warnings[0]
