"""Files of a store that have changed since they were written."""

import json

import numpy as np
import pytest

from tests.commands import latest, statuses, totals
from tests.toy import write_plan

pytestmark = pytest.mark.usefixtures("toy")


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def fit(electorate, tmp_path, output):
    return lambda *options: electorate("fit", write_plan(tmp_path, a={}), "--output", output, *options)


def stored(output, file):
    return output / latest(output)["fits"]["a"]["folder"] / file


def test_no_flipped_bit_of_a_table_is_served_or_reused(fit, electorate, output):
    fit("--no-report")
    for share in np.random.default_rng(0).random(12):
        content = bytearray((file := stored(output, "summary.parquet")).read_bytes())
        content[int(share * len(content))] ^= 1
        file.write_bytes(content)
        assert "damaged" in electorate("show", output, "a", "summary", status=2).output
        fit("--no-report")
        assert (statuses(output), totals(output)) == ({"a": "fitted"}, {"a": 3})


def test_a_changed_number_in_a_fits_manifest_is_not_reused(fit, output):
    fit("--no-report")
    file = stored(output, "manifest.json")
    file.write_text(file.read_text().replace('"total": 3.0', '"total": 7.0'))
    fit("--no-report")
    assert latest(output)["fits"]["a"]["estimates"]["total"] == 3


@pytest.mark.parametrize(
    "damage", [lambda _: b"\xff\xfe", lambda old: old[:-200], lambda old: bytes(len(old)), lambda _: b""]
)
def test_a_damaged_section_is_drawn_again(fit, electorate, output, tmp_path, damage):
    fit()
    whole = (file := stored(output, "section.html")).read_bytes()
    file.write_bytes(damage(whole))
    electorate("fit", write_plan(tmp_path, b={}), "--output", output)
    fit()
    assert (statuses(output), file.read_bytes()) == ({"a": "reused"}, whole)


def test_a_damaged_manifest_or_claim_blocks_nothing(fit, electorate, output):
    fit("--no-report")
    first = output / latest(output)["manifest"]
    fit("--no-report")
    first.write_text("{")
    (output / "runs/20200101T000000.000Z-000000").mkdir()
    (output / "runs/20200101T000000.000Z-000000/unfinished.json").write_bytes(b"\0")
    fit()
    listed = json.loads(electorate("runs", output, "--format", "json").stdout)
    assert [run["status"] for run in listed] == ["stopped", "damaged", "ok", "ok"]
    assert "Removed 1 run " in electorate("prune", output, "--keep", 3).stdout
    assert "Removed 2 runs" in electorate("prune", output, "--keep", 1).stdout
    assert totals(output) == {"a": 3}
