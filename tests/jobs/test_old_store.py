"""format-1.zip is a store that was written by the first version, from simulated numbers.

Never regenerate it. Its model is not registered here, as if it had since been removed.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.commands import latest, totals
from tests.toy import write_plan


@pytest.fixture
def output(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "out")
    return tmp_path / "out"


def test_every_reading_command_opens_it(output, electorate, tmp_path):
    def rows(*arguments):
        return json.loads(electorate(*arguments, "--format", "json").stdout)

    listed = {row["fit"]: row["status"] for row in rows("show", output)}
    assert listed == {"a": "current", "b": "stale", "c": "failed"}
    assert rows("show", output, "a", "summary")[0]["total"] == 10
    first, second = rows("runs", output)
    assert (first["status"], second["status"]) == ("ok", "failed")
    assert rows("show", output, "a", "summary", "--run", first["run"])[0]["total"] == 3
    assert rows("diff", output, first["run"], second["run"])[0]["change"] == 7
    electorate("report", output, "--to", tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count("<img") == 2


@pytest.mark.usefixtures("toy")
def test_a_new_run_publishes_into_it_and_prunes_it(output, electorate, tmp_path):
    electorate("fit", write_plan(tmp_path, c={}), "--output", output, "--no-report")
    assert "2 runs and 1 fit version" in electorate("prune", output, "--keep", 1).stdout
    assert totals(output) == {"a": 10, "b": 6, "c": 3}
    assert list(latest(output)["failures"]) == ["b"]
