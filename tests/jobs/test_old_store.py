"""Stores that were written by the first version, from simulated numbers. Never regenerate them.

format-1.zip has two runs of a model that is not registered here, as if it had since been removed.
format-1-models.zip has the example of every model, with short chains and no sections drawn.
"""

import json
import shutil
from pathlib import Path

import pytest

from electorate.cluster.errors import UsageError
from electorate.cluster.store.compare import changes
from electorate.cluster.store.reading import Store
from electorate.jobs import api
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


def test_every_models_section_can_be_drawn_from_its_old_tables(electorate, tmp_path):
    output, page = tmp_path / "out", tmp_path / "page.html"
    shutil.unpack_archive(Path(__file__).with_name("format-1-models.zip"), output)
    assert "could not be drawn" not in electorate("report", output, "--to", page).output
    fits = latest(output)["fits"]
    assert len({fit["model"] for fit in fits.values()}) == 7
    for name in fits:
        assert (
            "<img" in page.read_text().partition(f'<section id="fit-{name}">')[2].partition("</section>")[0]
        )


def test_old_fits_open_in_python(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1-models.zip"), tmp_path)
    fits = api.open(tmp_path)
    assert list(fits["example-spatial"].to_arviz().posterior) == ["weight", "mean", "sd"]
    assert "districts" in fits["example-forecast"].figures
    with pytest.raises(UsageError, match="Fit it again"):
        fits["example-forecast"].to_arviz()


def test_keys_that_a_release_adds_are_not_listed_as_changes(output):
    before = Store(str(output)).snapshot()
    fit = before.fits["a"]
    upgraded = fit.model_copy(update={"code": "new", "settings": fit.settings | {"unset": [], "set": 2}})
    [change] = changes(before, before.model_copy(update={"fits": before.fits | {"a": upgraded}}))
    assert change.causes == ["set went from null to 2", "the code changed"]
