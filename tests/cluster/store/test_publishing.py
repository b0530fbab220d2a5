import json
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from electorate.cluster.errors import UnreachableError, UsageError
from electorate.cluster.store.blobs import IN_MEMORY_BYTES, Blob
from electorate.cluster.store.files import files_at
from electorate.cluster.store.merge import merged
from electorate.cluster.store.prune import prune_store
from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import Facts, Origin, Outcome, Recipe, Snapshot, new_run_id
from electorate.cluster.store.run import Run
from electorate.cluster.store.tables import LongTable, ParquetTables

FAILED = {"a": Outcome(model="any", status="failed", seconds=0, error="planted")}


def test_readers_see_nothing_of_a_run_until_it_publishes(store, fitted, values):
    first = Run(store, "plan")
    first.publish(fitted(first, "a", 1) | fitted(first, "b", 1))
    second = Run(store, "plan")
    outcomes = fitted(second, "a", 2) | fitted(second, "b", 2)
    assert (values(), store.finished_runs()) == ({"a": 1, "b": 1}, [first.id])
    second.publish(outcomes)
    assert (values(), values(first.id)) == ({"a": 2, "b": 2}, {"a": 1, "b": 1})


def test_an_older_run_that_ends_last_replaces_no_newer_result(store, fitted, values):
    older = Run(store, "plan")
    time.sleep(0.002)  # Ids tell the time to a millisecond.
    newer = Run(store, "plan")
    newer.publish(fitted(newer, "a", 2))
    older.publish(fitted(older, "a", 1) | fitted(older, "b", 1))
    assert (values(), values(older.id)) == ({"a": 2, "b": 1}, {"a": 1, "b": 1})


@pytest.mark.parametrize("empty", [True, False])
def test_a_run_that_publishes_between_anothers_read_and_write_is_not_lost(store, fitted, values, empty):
    if not empty:
        Run(store, "plan").publish({})
    slow, quick = Run(store, "plan"), Run(Store(store.url), "plan")
    interruptions = [lambda: quick.publish(fitted(quick, "b", 2))]

    def interrupted_report(manifest):
        if interruptions:
            interruptions.pop()()
        return Blob(" ".join(sorted(manifest.published.fits)).encode())

    slow.publish(fitted(slow, "a", 1), interrupted_report)
    assert values() == {"a": 1, "b": 2}
    assert store.files.read(store.snapshot().report) == b"a b"


def test_s3_itself_refuses_a_write_whose_comparison_has_gone_out_of_date(bucket, monkeypatch):
    ours, theirs = Store(bucket).files, Store(bucket).files
    ours.write("file", b"first")
    put = ours._put

    def overtaken(*arguments, **conditions):
        theirs.write("file", b"theirs")
        put(*arguments, **conditions)

    monkeypatch.setattr(ours, "_put", overtaken)
    assert not ours.swap("file", b"first", b"ours")
    assert ours.read("file") == b"theirs"


def test_a_write_whose_answer_was_lost_is_not_published_twice(store, fitted, monkeypatch):
    swap = store.files.swap
    monkeypatch.setattr(store.files, "swap", lambda *arguments: swap(*arguments) and False)
    run = Run(store, "plan")
    assert run.publish(fitted(run, "a", 1)).previous is None
    assert store.finished_runs() == [run.id]


def test_the_order_in_which_runs_publish_does_not_matter(tmp_path, fitted):
    store = Store(str(tmp_path))
    one, two, three = sorted((Run(store, "plan") for _ in range(3)), key=lambda run: run.id)
    for outcomes, value, stale in (
        ({one: fitted(one, "a", 1), two: FAILED, three: fitted(three, "a", 3)}, 3, False),
        ({one: fitted(one, "a", 1), two: fitted(two, "a", 2), three: FAILED}, 2, True),
    ):
        for order in permutations(outcomes):
            state = None
            for run in order:
                fits, failures = merged(state, run.id, outcomes[run])
                state = Snapshot(run=run.id, manifest="", report=None, fits=fits, failures=failures)
            assert (fits["a"].settings["value"], fits["a"].stale, "a" in failures) == (value, stale, stale)


@pytest.mark.parametrize("year", ["2999", "1999"])
def test_one_wrong_clock_misdates_and_outranks_no_other_run(store, fitted, values, monkeypatch, year):
    runs = []
    for value in range(4):
        with monkeypatch.context() as patch:
            if value == 1:
                patch.setattr("electorate.cluster.store.run.new_run_id", lambda: year + new_run_id()[4:])
            run = Run(store, "plan")
        manifest = run.publish(fitted(run, "a", value))
        runs.append(run.id)
        assert values() == {"a": value}
    assert abs(manifest.started - datetime.now(UTC)) < timedelta(hours=1)
    assert [run for run, _ in store.history()] == runs[::-1]
    assert prune_store(store, 2, timedelta(hours=1)).runs == sorted(runs[:2])


def test_publishing_gives_up_on_a_store_that_keeps_refusing(tmp_path, monkeypatch):
    store = Store(str(tmp_path))
    monkeypatch.setattr(store.files, "swap", lambda *_: False)
    with pytest.raises(UnreachableError, match="keeps refusing"):
        Run(store, "plan").publish({})


def test_a_name_that_another_plan_took_meanwhile_is_not_overwritten(store, fitted, values):
    def outcomes(run, value):
        origin = Origin(plan=f"/{value}/plan.toml", inputs=[f"/{value}/a.csv"])
        return {"a": fitted(run, "a", value)["a"].model_copy(update={"origin": origin})}

    first, second = Run(store, "plan"), Run(store, "plan")
    first.publish(outcomes(first, 1))
    with pytest.raises(UsageError, match="electorate forget"):
        second.publish(outcomes(second, 2))
    assert values() == {"a": 1}


@pytest.mark.parametrize("kind", ["memory", "s3"])
def test_lock_files_lose_no_update_and_outlast_a_dead_holder(kind, request, monkeypatch):
    monkeypatch.setenv("ELECTORATE_STORE_LOCK", "file")
    url = "memory://locks" if kind == "memory" else request.getfixturevalue("bucket")

    def add_one(_):
        files = files_at(url)
        while not files.swap("count", seen := files.read("count"), (seen or b"") + b"+"):
            pass

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(8)))
    monkeypatch.setattr("electorate.cluster.store.files.DEAD_LOCK_SECONDS", 0.1)
    files_at(url).write(".count.lock/dead", b"")
    add_one(None)
    assert files_at(url).sizes("") == {"count": 9}


def test_a_table_too_long_to_hold_is_stored_and_reused(store):
    random, long = np.random.default_rng(0), LongTable()
    batches = [pd.DataFrame({"value": random.random(1_200_000)}) for _ in range(2)]
    for batch in batches:
        long.append(batch)
    recipe = Recipe(name="a", model="any", settings={}, inputs=[], seed=0, code="", upstream={})
    version = Run(store, "plan").save(recipe, Facts(), ParquetTables({}, {"long": long}))
    assert version.sizes["long.parquet"] > IN_MEMORY_BYTES
    copy = Run(store, "plan").reusable(recipe)
    assert store.tables(copy)["long"].equals(pd.concat(batches, ignore_index=True))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"{}", "not written by electorate"),
        (b"\xff", "not written by electorate"),
        (json.dumps({"format": 2}).encode(), "Upgrade"),
    ],
)
def test_a_latest_json_that_is_not_ours_is_left_alone(tmp_path, content, message):
    (tmp_path / "latest.json").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        Run(Store(str(tmp_path)), "plan")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_stored_tables_reach_a_worker_that_cannot_see_the_store(tmp_path, fitted):
    run = Run(Store(str(tmp_path / "out")), "plan")
    sent = pickle.dumps(run.store.tables(fitted(run, "a", 5)["a"].result).without([]))
    (tmp_path / "out").rename(tmp_path / "hidden")
    assert pickle.loads(sent)["table"]["value"].item() == 5
