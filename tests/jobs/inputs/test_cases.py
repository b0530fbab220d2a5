"""Small inputs, each invented after a fault in a published file."""

from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from electorate.cluster.errors import InputError
from electorate.jobs.blocs import load as blocs
from electorate.jobs.blocs.settings import Settings as BlocsSettings
from electorate.jobs.cli.prepare import prepare as command
from electorate.jobs.demographics import load as demographics
from electorate.jobs.demographics.settings import Settings as DemographicsSettings
from electorate.jobs.inputs.prepare import prepare
from electorate.jobs.inputs.reader import Inputs

CASES = Path(__file__).parent / "cases"
SCORED = {"office": "U.S. House", "candidates": CASES / "candidates.csv"}
JOINED = {"columns": {"precinct": "town + ward + precinct"}}


def prepared(name, **keys):
    result = prepare(CASES / f"{name}.csv", **SCORED | keys)
    assert result.votes_in == result.votes_used + result.votes_excluded
    return result


def totals(table):
    return tuple(table[["left_votes", "right_votes"]].sum())


WITH_PARTIES = [
    ("same-count-under-every-mode", {}, (910, 790), 4),
    ("unspecified-mode-is-the-total", {}, (910, 790), 4),
    ("empty-part-of-joined-id", {}, (1000, 840), 6),
    ("empty-part-of-joined-id", JOINED, (1000, 840), 6),
    ("town-subtotals-kept", {}, (1678, 1220), 7),
    ("state-total-as-own-county", {}, (1678, 1220), 7),
    ("stated-total-disagrees", {}, (910, 790), 4),
    ("county-with-only-a-total", {}, (1710, 4090), 4),
    ("exact-copies", {}, (1195, 1211), 6),
    ("negative-count-in-unused-row", {}, (910, 790), 4),
    ("turnout-labels-as-candidates", {}, (910, 790), 4),
    ("floating-with-underscore", {}, (2420, 1980), 8),
]


@pytest.mark.parametrize("options", [{}, {"office": None, "candidates": None}], ids=["scored", "no options"])
@pytest.mark.parametrize(("name", "keys", "votes", "precincts"), WITH_PARTIES)
def test_each_vote_counts_once(name, keys, votes, precincts, options):
    table = prepared(name, **keys, **options).precincts
    assert totals(table) == votes
    assert (table["level"] == "precinct").sum() == precincts


@pytest.mark.parametrize(("name", "keys", "votes", "_precincts"), WITH_PARTIES)
def test_the_order_of_the_rows_does_not_matter(name, keys, votes, _precincts):
    rows = pd.read_csv(CASES / f"{name}.csv", dtype=str).sample(frac=1, random_state=0)
    assert totals(prepare(rows, **keys).precincts) == votes


@pytest.mark.parametrize("keys", [{}, {"repeats": "sum"}])
def test_an_empty_row_costs_no_precinct(keys):
    assert totals(prepared("empty-continuation-row", **keys).precincts) == (910, 790)


@pytest.mark.parametrize(
    ("name", "pools"),
    [
        ("county-with-only-a-total", ["Oak:TOTAL"]),
        ("floating-with-underscore", ["Elm:COUNTY_FLOATING", "Oak:COUNTY FLOATING"]),
    ],
)
def test_votes_by_county_are_marked(name, pools):
    assert prepared(name).precincts.query("level == 'county'")["precinct"].tolist() == pools


def test_counts_below_zero_are_accounted_for():
    excluded = prepared("negative-count-in-unused-row").excluded
    assert excluded.groupby("reason")["votes"].sum().to_dict() == {
        "an adjustment below 0": -13,
        "not a candidate": -2,
    }


@pytest.mark.parametrize("options", [{}, {"office": None, "candidates": None}], ids=["scored", "no options"])
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("party-and-candidate-swapped-in-one-county", r'row \d+: .*"DEM", "REP".*U.S. House 1.*`where`'),
        ("one-pair-in-two-districts", r"row \d+: .*U.S. House 10.*U.S. House 1\b.*`where`"),
    ],
)
def test_races_that_cannot_be_are_refused(name, message, options):
    with pytest.raises(InputError, match=message):
        prepared(name, **options)


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("float-ids-beside-text-ids", ["Elm:101", "Elm:102", "Elm:103", "Elm:104.0 CITY"]),
        ("id-takes-another-countys-spelling", ["Ash:Clark Twp.", "Elm:Clark Twp", "Oak:Clark Twp."]),
    ],
)
def test_ids_keep_their_own_spelling(name, ids):
    assert prepared(name).precincts["precinct"].tolist() == ids


def run(tmp_path, condition):
    call = [str(CASES / "where-not-equal.csv"), "--to", str(tmp_path / "out.csv"), "--where", condition]
    return CliRunner().invoke(command, call)


def test_where_can_exclude(tmp_path):
    assert run(tmp_path, "county!=Oak").exit_code == 0
    assert totals(pd.read_csv(tmp_path / "out.csv")) == (910, 790)


@pytest.mark.parametrize("operator", ["==", "=~", "~=", ">=", "=>", "^=", "!==", "<>", "=!"])
def test_where_refuses_any_other_operator(tmp_path, operator):
    assert run(tmp_path, f"county{operator}Oak").exit_code == 2


def blocs_votes(returns):
    return blocs.load(BlocsSettings(returns=returns, dimensions=1, blocs=2), Inputs()).cells.votes.sum()


def test_blocs_counts_a_total_beside_its_parts_once():
    rows = pd.read_csv(CASES / "blocs-total-beside-its-parts.csv")
    by_party = rows.assign(party=rows["mode"].fillna("Total")).drop(columns="mode")
    assert blocs_votes(rows) == blocs_votes(by_party) == 5688


def test_blocs_passes_over_a_negative_count_of_blanks():
    rows = pd.read_csv(CASES / "blocs-negative-blank-row.csv")
    assert blocs_votes(CASES / "blocs-negative-blank-row.csv") == rows["votes"][:-1].sum()


def test_demographics_keeps_units_that_rounding_leaves_short():
    path = CASES / "demographics-rounded-fractions.csv"
    settings = DemographicsSettings(population={"path": path, "groups": list("abc")}, results=path)
    assert len(demographics.load(settings, Inputs()).votes) == 40
