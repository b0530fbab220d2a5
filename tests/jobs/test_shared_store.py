"""Several plans, and one store."""

import json
import shutil

import pytest

from electorate.jobs.runner.registry import MODELS
from tests.commands import latest, statuses, totals
from tests.toy import Toy, write_numbers, write_plan

pytestmark = pytest.mark.usefixtures("toy")


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def fit(electorate, tmp_path, output, monkeypatch):
    """Run plan.toml from inside a folder, where a.csv holds the value."""

    def run(folder, value, status=0, **keys):
        (tmp_path / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        write_numbers(tmp_path / folder, "a", value)
        write_plan(tmp_path / folder, a=keys)
        return electorate("fit", "plan.toml", "--output", output, "--no-report", status=status).output

    return run


def test_another_plans_fit_of_the_same_name_is_refused_until_it_is_forgotten(fit, electorate, output):
    fit("texas", 1)
    before = latest(output)
    assert f"electorate forget {output} a" in fit("ohio", 2, status=2)
    assert latest(output) == before
    electorate("forget", output, "a")
    fit("ohio", 2)
    assert totals(output) == {"a": 2}


def test_another_model_is_refused_even_in_the_same_plan(fit, electorate, output, tmp_path, monkeypatch):
    fit("texas", 1)
    monkeypatch.setitem(MODELS, "other", Toy("other", "Other"))
    (plan := tmp_path / "texas/plan.toml").write_text('[other.a]\nnumbers = "a.csv"')
    assert "already a toy fit" in electorate("fit", plan, "--output", output, status=2).output


def test_a_plan_may_change_its_inputs_or_move_with_them(fit, output, tmp_path):
    fit("texas", 1)
    write_numbers(tmp_path, "new", 5)
    fit("texas", 1, numbers="../new.csv")
    fit("moved", 5)
    write_numbers(tmp_path / "moved", "a", 6)
    fit("copied", 0, numbers=str(tmp_path / "moved/a.csv"))
    assert totals(output) == {"a": 6}


def test_a_fit_stored_without_its_origin_is_matched_by_its_runs_plan(fit, electorate, output, tmp_path):
    fit("texas", 1)
    snapshot = latest(output)
    del snapshot["fits"]["a"]["origin"]
    (output / "latest.json").write_text(json.dumps(snapshot))
    write_numbers(tmp_path, "new", 5)
    other = shutil.move(write_plan(tmp_path, a={"numbers": "new.csv"}), tmp_path / "other.toml")
    electorate("fit", other, "--output", output, status=2)
    fit("texas", 1, numbers="../new.csv")
    assert totals(output) == {"a": 5}


def test_forgetting_a_fit_makes_those_built_on_it_stale(electorate, output, tmp_path):
    plan = write_plan(tmp_path, a={}, b={"on": "a"}, c={"on": "b"}, d={})
    electorate("fit", plan, "--output", output, "--no-report")
    electorate("forget", output, "a")
    assert {name: fit["stale"] for name, fit in latest(output)["fits"].items()} == {"b": 1, "c": 1, "d": 0}
    electorate("fit", plan, "--output", output, "--no-report")
    assert statuses(output)["b"] == "reused"
    assert not any(fit["stale"] for fit in latest(output)["fits"].values())
