"""Voter files: who is scored, what is refused, and that batches change nothing."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from electorate.cluster.errors import InputError
from electorate.jobs import api
from electorate.jobs.inputs import delimited, formats
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.swing import fit as fitting
from electorate.jobs.swing import voters as reading
from electorate.jobs.swing.load import load
from electorate.jobs.swing.settings import Settings


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_BYTES", 3000)
    monkeypatch.setattr(formats, "BATCH_CELLS", 900)
    monkeypatch.setattr(reading, "WAVE_ANSWERS", 2500)
    monkeypatch.setattr(fitting, "VOTER_CHUNK", 70)


@pytest.fixture
def voters(quick):
    return (
        quick["survey"][["respondent", *quick["predictors"]]]
        .assign(name="Ann Lee")
        .iloc[:, [0, -1, *range(1, 8)]]
    )


def loaded(keys, voter_file, **changes):
    """The rows that will be scored, and the reason for each of the others."""
    inputs = Inputs()
    survey = load(Settings(**keys | changes, voter_file=voter_file), inputs)
    rows = pd.read_parquet(survey.voters.finished().opened())
    return rows, dict(inputs.audit.excluded()[["source_row", "reason"]].to_numpy())


@pytest.mark.parametrize("kind", ["csv", "gz", "zip", "parquet", "dta", "sav", "xlsx"])
def test_every_format_gets_the_scores_that_respondents_get(quick, voters, tmp_path, kind):
    path, voters = tmp_path / f"voters.{kind}", voters.rename(columns={"age": "years"})[::-1]
    text = voters.assign(region=voters["region"].str.upper()).to_csv(index=False).encode()
    if kind in ("dta", "sav"):
        getattr(pyreadstat, f"write_{kind}")(voters.fillna({"region": ""}), str(path))
    elif kind == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("voters.csv", text)
    elif kind in ("parquet", "xlsx"):
        (voters.to_parquet if kind == "parquet" else voters.to_excel)(path, index=False)
    else:
        path.write_bytes(gzip.compress(text) if kind == "gz" else text)
    result = api.fit(
        "swing", **quick, id="respondent", voter_file={"path": path, "columns": {"age": "years"}}
    )
    scored = result["voter_scores"]
    assert list(scored) == ["fit", "source_file", "source_row", "id", "score", "called"]
    assert scored["id"].tolist() == voters["respondent"].tolist()
    assert scored["source_row"].tolist() == list(range(2, 902))
    both = result["scores"].query("sample == 'validation'").merge(scored, on="id")
    np.testing.assert_allclose(both["score_x"], both["score_y"], rtol=1e-12)
    flagged = (
        f"Of 900 people scored in the voter file, {scored['called'].sum()} are flagged as likely to swing"
    )
    assert result.findings[-1].startswith(flagged)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_batch_never_ends_inside_quotes(quick, voters, tmp_path, encoding, end):
    voters = voters.assign(name=f'Ann "Nan" Lee{end}Flat 2{end}Leeds')
    voters.loc[899, "respondent"] = "Peña"
    text = voters.to_csv(index=False, lineterminator=end).replace("r0000003", 'r"3')
    (path := tmp_path / "voters.csv").write_bytes(f"Voters{end}{text}Source: the clerk{end}".encode(encoding))
    rows, excluded = loaded(quick, path, id="respondent")
    assert rows["id"].tolist() == voters["respondent"].replace("r0000003", 'r"3').tolist()
    assert rows["source_row"].tolist() == list(range(3, 903))
    assert excluded == {903: "a note below the table"}


def test_a_late_batch_is_read_as_the_early_ones_are(quick, voters, tmp_path):
    survey = quick["survey"].assign(age=voters["age"] * 100, region=voters["region"].replace("West", "None"))
    ages = ["1.900,5", *["2.000"] * 899]
    voters.assign(age=ages, region="None").to_csv(path := tmp_path / "voters.tsv", sep="\t", index=False)
    rows, _ = loaded(quick, path, survey=survey)
    assert rows["answer 4"].tolist() == [1900.5, *[2000] * 899]
    assert set(rows["answer 5"]) == {["midwest", "none", "northeast", "south"].index("none")}


def test_where_may_leave_whole_batches_and_files_empty(quick, voters, tmp_path):
    voters[:500].to_csv(tmp_path / "a.csv", index=False)
    voters[500:].to_csv(tmp_path / "b.csv", index=False)
    files = {"path": str(tmp_path / "*.csv")}
    rows, _ = loaded(quick, files | {"where": {"respondent": "r0000700"}})
    assert rows["source_row"].tolist() == [202]
    with pytest.raises(InputError, match="no row passes `where`"):
        loaded(quick, files | {"where": {"respondent": "nobody"}})
    voters[500:].drop(columns="respondent").to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match=r'b\.csv: there is no column "respondent"'):
        loaded(quick, files, id="respondent")


@pytest.mark.parametrize("row", [400, 899])
@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ({"respondent": "Total"}, "a total row"),
        ({"name": "Kent County Total", "age": 48_000}, "a total row"),
        ({"name": "Totals for ward 3"}, "a total row"),
        ({"region": "Subtotal"}, "a total row"),
        ({"party_id": "TOTAL"}, "a total row"),
        (
            dict.fromkeys(["party_id", "economy", "immigration", "interest", "issue_1", "region"])
            | {"age": -9},
            "no answers to score",
        ),
        (
            dict.fromkeys(["party_id", "economy", "immigration", "interest", "issue_1", "age"])
            | {"region": "Guam"},
            "no answers to score",
        ),
    ],
)
def test_a_row_that_is_no_person_with_answers_is_excluded(quick, voters, tmp_path, row, cells, reason):
    voters = voters.astype(object)
    voters.loc[row, list(cells)] = list(cells.values())
    voters.to_csv(path := tmp_path / "voters.csv", index=False)
    rows, excluded = loaded(quick, path, missing=[-9])
    assert excluded == {row + 2: reason}
    np.testing.assert_array_equal(rows["answer 4"], voters["age"].drop(row))


def test_total_may_be_an_answer_or_a_name(quick, voters):
    regions = voters["region"].replace("West", "Total")
    assert (
        loaded(quick, voters.assign(region=regions), survey=quick["survey"].assign(region=regions))[1] == {}
    )
    assert loaded(quick, {"path": voters.assign(name="Al Total"), "accept": ["sums"]})[1] == {}


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("age", lambda age: 2024 - age, "row 2: age is unlike any answer"),
        ("party_id", lambda party: party - 1, "party_id is unlike any answer"),
        ("region", lambda region: region.replace("West", "Pacific"), "region is unlike any answer"),
        ("age", lambda age: age.mask(age > 40), "age is missing far more often"),
        ("party_id", lambda party: party.mask(party.index == 700, 998), "row 702: party_id is off the scale"),
        ("party_id", lambda party: party.mask(party.index == 899, party.sum()), "row 901: party_id is off"),
    ],
)
def test_a_column_unlike_the_surveys_is_refused_until_verified(
    quick, voters, tmp_path, name, values, message
):
    voters.assign(**{name: values(voters[name])}).to_csv(path := tmp_path / "voters.csv", index=False)
    with pytest.raises(InputError, match=rf'{message}.*verified = \["{name}"\]'):
        loaded(quick, path)
    assert len(loaded(quick, path, verified=[name])[0]) == 900


def test_a_quantity_may_reach_a_little_further_than_in_the_survey(quick, voters):
    assert loaded(quick, voters.assign(age=voters["age"] + 5))[0]["answer 4"].max() == 94


def test_a_file_that_cannot_be_scored_is_refused(quick, voters):
    for unusable, message in [
        (voters.drop(columns="age"), 'no column "age"'),
        (voters.assign(party_id="Democrat"), "row 2: party_id is text, where others give a number"),
        (voters.assign(**dict.fromkeys(quick["predictors"])), "no row has an answer"),
    ]:
        with pytest.raises(InputError, match=message):
            loaded(quick, unusable)
