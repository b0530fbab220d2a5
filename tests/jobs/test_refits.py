"""What a run fits, reuses and marks as stale."""

import gc
import hashlib
import json
import shutil
import threading
import tracemalloc
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import Outcome
from electorate.cluster.tasks import Tasks
from electorate.cluster.version import library_versions
from electorate.jobs.runner.job import run_plan
from electorate.jobs.runner.plan import read_plan
from electorate.jobs.runner.progress import Progress
from electorate.jobs.runner.schedule import NARROWEST, run_fits
from tests.commands import latest, read_json, statuses, table, totals
from tests.toy import write_numbers, write_plan

pytestmark = pytest.mark.usefixtures("toy")


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def fit(electorate, tmp_path, output):
    """Run a plan in which b builds on a, and c stands alone. Returns each fit's status."""
    plan = write_plan(tmp_path, b={"on": "a"}, a={}, c={})

    def run(*options, status=0):
        electorate("fit", plan, "--output", output, "--no-report", *options, status=status)
        return statuses(output)

    assert set(run().values()) == {"fitted"}
    return run


def stale(output):
    return {name for name, fit in latest(output)["fits"].items() if fit["stale"]}


def test_pandas_and_duckdb_read_results_from_latest_json(fit, output):
    assert totals(output) == {"a": 3, "b": 6, "c": 3}
    files = [str(output / fit["tables"]["summary"]) for fit in latest(output)["fits"].values()]
    found = duckdb.execute("select fit, total from read_parquet(?) order by fit", [files]).fetchall()
    assert found == [("a", 3), ("b", 6), ("c", 3)]


def test_the_manifest_records_how_a_fit_was_made(fit, output, tmp_path):
    manifest = read_json(output / latest(output)["fits"]["a"]["folder"] / "manifest.json")
    digest = hashlib.sha256((tmp_path / "a.csv").read_bytes()).hexdigest()
    assert manifest["inputs"] == [{"path": "a.csv", "sha256": digest}]
    assert (manifest["format"], manifest["seed"], manifest["settings"]["scale"]) == (1, 0, 1)
    assert manifest["diagnostics"] == {"max_rhat": 1}
    assert manifest["estimates"] == {"total": 3, "undefined": None}
    assert manifest["timings"].keys() == {"load", "total"}


def test_an_unchanged_plan_is_reused_without_parsing_even_from_another_folder(
    fit, output, tmp_path, monkeypatch
):
    before = {name: fit["tables"] for name, fit in latest(output)["fits"].items()}
    moved = shutil.copytree(tmp_path, tmp_path / "moved", ignore=shutil.ignore_patterns("out", "moved"))
    monkeypatch.delattr("tests.toy.load")
    assert set(fit("--data", moved).values()) == {"reused"}
    assert {name: fit["tables"] for name, fit in latest(output)["fits"].items()} == before


def test_a_changed_input_refits_its_fit_and_those_downstream(fit, output, tmp_path):
    write_numbers(tmp_path, "a", 10)
    assert fit() == {"a": "fitted", "b": "fitted", "c": "reused"}
    assert totals(output) == {"a": 10, "b": 13, "c": 3}


def test_settings_seed_code_and_force_each_refit(fit, output, tmp_path, monkeypatch):
    write_plan(tmp_path, b={"on": "a"}, a={"scale": 1}, c={"scale": 2})
    assert fit() == {"a": "reused", "b": "reused", "c": "fitted"}
    noise = table(output, "a")["noise"].item()
    assert set(fit("--force").values()) == {"fitted"}
    assert table(output, "a")["noise"].item() == noise
    assert set(fit("--seed", 1).values()) == {"fitted"}
    assert table(output, "a")["noise"].item() != noise
    monkeypatch.setattr("electorate.jobs.runner.job.code_version", lambda: "other")
    assert set(fit("--seed", 1).values()) == {"fitted"}


def test_a_new_version_of_a_numerical_library_refits(fit, output, electorate, monkeypatch):
    assert latest(output)["fits"]["a"]["libraries"]["numpy"] == np.__version__
    upgraded = library_versions() | {"numpy": "99.0"}
    monkeypatch.setattr("electorate.jobs.runner.refit.library_versions", lambda: upgraded)
    assert set(fit().values()) == {"fitted"}
    assert f"numpy went from {np.__version__} to 99.0" in electorate("diff", output).output


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"PAR1")])
def test_a_damaged_result_is_refitted(fit, output, electorate, damage):
    damage(output / latest(output)["fits"]["c"]["tables"]["summary"])
    assert "missing or damaged" in electorate("show", output, "c", "summary", status=2).stderr
    assert fit()["c"] == "fitted"
    assert totals(output)["c"] == 3


def test_a_failure_leaves_the_last_good_results_stale_and_spares_the_others(fit, output, tmp_path):
    write_numbers(tmp_path, "a", 1, -2)
    write_numbers(tmp_path, "c", 7)
    assert fit(status=1) == {"a": "failed", "b": "failed", "c": "fitted"}
    assert totals(output) == {"a": 3, "b": 6, "c": 7}
    assert stale(output) == {"a", "b"}
    assert "a.csv, row 3" in latest(output)["failures"]["a"]["error"]
    assert '"a", which failed' in latest(output)["fits"]["b"]["stale_reason"]

    write_numbers(tmp_path, "a", 1, 2)
    assert set(fit().values()) == {"reused"}
    assert (stale(output), latest(output)["failures"]) == (set(), {})


def test_a_fault_in_a_new_fit_publishes_nothing_for_it(fit, output, tmp_path):
    write_plan(tmp_path, d={"fault": "fit"}, e={})
    assert fit(status=1) == {"d": "failed", "e": "fitted"}
    assert set(latest(output)["fits"]) == set("abce")
    assert latest(output)["failures"]["d"]["error"] == "ZeroDivisionError: planted"


def test_only_brings_upstream_fits_along_and_leaves_the_rest(fit, output, tmp_path):
    assert fit("--only", "b", "--force") == {"a": "reused", "b": "fitted"}
    write_numbers(tmp_path, "a", 10)
    assert fit("--only", "a") == {"a": "fitted"}
    assert (totals(output), stale(output)) == ({"a": 10, "b": 6, "c": 3}, {"b"})
    assert fit("--only", "b") == {"a": "reused", "b": "fitted"}
    assert (totals(output), stale(output)) == ({"a": 10, "b": 13, "c": 3}, set())
    fit("--only", "d", status=2)


def test_the_summary_shows_findings_and_flags_without_failing(electorate, tmp_path, output):
    plan = write_plan(tmp_path, a={"fault": "mixing", "simulated": True}, b={"on": "a"})
    for _ in ("fitted", "reused"):
        printed = electorate("fit", plan, "--output", output, "--no-report").stdout
        assert "a (toy, failed diagnostics, simulated): Do not rely on it\n  The total is 3" in printed
        assert "! The chains disagree." in printed
        assert "b (toy, simulated)" in printed


def test_a_misaligned_election_is_flagged_by_check_and_by_every_run(electorate, tmp_path, output):
    random = np.random.default_rng(0)
    voters, lean = random.integers(200, 2000, 200), random.uniform(0.1, 0.9, 200)
    for name, share in {"a": lean, "b": lean, "shuffled": random.permutation(lean)}.items():
        left = random.binomial(voters, share)
        votes = {"left_votes": left, "right_votes": voters - left, "left_position": -1, "right_position": 1}
        frame = pd.DataFrame({"precinct": [f"ward {number}" for number in range(200)], **votes})
        frame.to_csv(tmp_path / f"{name}-votes.csv", index=False)
    plan = write_plan(
        tmp_path, **{name: {"precincts": f"{name}-votes.csv"} for name in ("a", "b", "shuffled")}
    )
    fit = ("fit", plan, "--output", output, "--no-report")
    for command in (("check", plan), fit, fit, (*fit, "--only", "shuffled"), ("show", output)):
        flagged = [line for line in electorate(*command).stdout.splitlines() if "correlate" in line]
        assert [line.partition(":")[0] for line in flagged] == ["  ! shuffled-votes.csv"]


def test_with_json_logs_every_line_is_json(electorate, tmp_path, output):
    plan = write_plan(tmp_path, a={}, b={"fault": "fit"})
    result = electorate("fit", plan, "--output", output, "--log-format", "json", "--no-report", status=1)
    lines = [json.loads(line) for line in result.output.splitlines()]
    ended = {line["fit"]: line for line in lines if line.get("event") == "fit_finished"}
    assert (ended["a"]["diagnostics"], ended["b"]["status"]) == ({"max_rhat": 1}, "failed")
    assert (lines[-1]["event"], lines[-1]["fitted"], lines[-1]["failed"]) == ("run_finished", 1, 1)
    refused = electorate("fit", tmp_path / "absent.toml", "--log-format", "json", status=2)
    assert json.loads(refused.output)["exit_status"] == 2


def test_dask_keeps_none_of_a_finished_fits_data(tmp_path, output, monkeypatch):
    size, held = 20_000_000, []

    def measured(plan, work, client, progress):
        tracemalloc.start()
        try:
            for _ in range(5):
                tasks = Tasks(client)
                tasks.run(len, tasks.share(bytes(size)))
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
        finally:
            tracemalloc.stop()
        return {}

    monkeypatch.setattr("electorate.jobs.runner.job.run_fits", measured)
    run_plan(read_plan(write_plan(tmp_path, a={})), Store(str(output)), report=False)
    # The last value may still be on its way out, in several copies. Kept, all five would make ten.
    assert held[0] < 7 * size


def test_the_window_is_bounded_and_a_slow_fit_holds_up_no_other(tmp_path):
    names = [f"fit-{number}" for number in range(30)]
    plan = read_plan(write_plan(tmp_path, **{name: {} for name in names}))
    last_began, together = threading.Event(), threading.Barrier(NARROWEST, timeout=60)
    running, widths = set(), []

    def work(fit, tasks, upstream):
        running.add(fit.name)
        widths.append(len(running))
        if fit.name in names[:NARROWEST]:
            together.wait()
        if fit.name == names[-1]:
            last_began.set()
        if fit.name == names[0]:
            assert last_began.wait(60)
        running.remove(fit.name)
        return Outcome(model="toy", status="fitted", seconds=0)

    outcomes = run_fits(plan, work, None, Progress(len(names)))
    assert [outcome.status for outcome in outcomes.values()] == ["fitted"] * 30
    assert max(widths) == NARROWEST
