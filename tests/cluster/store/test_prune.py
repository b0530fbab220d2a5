from datetime import timedelta

import pytest

from electorate.cluster.errors import UnreachableError
from electorate.cluster.store.prune import prune_store
from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import Outcome
from electorate.cluster.store.run import Run

DAY, AT_ONCE = timedelta(days=1), timedelta(seconds=-1)


@pytest.fixture
def publish(store, fitted):
    def run_with(**values):
        run = Run(store, "plan")
        run.publish({name: fitted(run, name, value)[name] for name, value in values.items()})
        return run.id

    return run_with


def everything(store):
    return store.files.sizes("fits") | store.files.sizes("runs")


def test_kept_runs_stay_whole_and_the_rest_goes(store, publish, values):
    runs = [publish(a=1, b=1), publish(a=2), publish(a=3), publish(a=4)]
    before = everything(store)
    planned = prune_store(store, 2, DAY, dry_run=True)
    assert everything(store) == before
    assert prune_store(store, 2, DAY) == planned
    assert (planned.runs, len(planned.versions)) == (runs[:2], 2)
    assert planned.size == sum(before.values()) - sum(everything(store).values())
    assert [values(run) for run in store.finished_runs()] == [{"a": 3, "b": 1}, {"a": 4, "b": 1}]


def test_a_stale_result_outlives_the_run_that_made_it(store, publish, values):
    publish(a=1)
    Run(store, "plan").publish({"a": Outcome(model="any", status="failed", seconds=0, error="planted")})
    assert len(prune_store(store, 1, DAY).runs) == 1
    assert values() == {"a": 1}


def test_a_running_run_keeps_what_it_wrote_and_what_it_reuses(store, publish, fitted, values):
    publish(old=1, current=1)
    publish(old=2)
    running = Run(store, "plan")
    outcomes = fitted(running, "old", 1) | fitted(running, "current", 1) | fitted(running, "new", 1)
    assert [outcome.status for outcome in outcomes.values()] == ["reused", "reused", "fitted"]
    publish(old=3, current=3)
    assert prune_store(store, 1, DAY).versions
    running.publish(outcomes)
    assert values(running.id) == {"old": 1, "current": 1, "new": 1}
    assert values() == {"old": 3, "current": 3, "new": 1}


def test_an_abandoned_run_goes_and_can_no_longer_publish(store, publish, fitted, values):
    publish(a=1)
    before = everything(store)
    abandoned = Run(store, "plan")
    outcomes = fitted(abandoned, "a", 2)
    store.files.remove(f"{outcomes['a'].result.folder}/manifest.json")
    prune_store(store, 1, AT_ONCE)
    assert everything(store) == before
    with pytest.raises(UnreachableError, match="pruned as abandoned"):
        abandoned.publish(outcomes)
    assert (values(), len(store.finished_runs())) == ({"a": 1}, 1)


def test_files_that_the_store_did_not_write_stay(store, publish):
    old = publish(a=1)
    folder = store.snapshot().fits["a"].folder
    publish(a=2)
    theirs = dict.fromkeys(
        (
            "fits/notes.txt",
            f"{folder}/mine.parquet",
            f"{folder}/sub/table.parquet",
            f"runs/{old}/notes.json",
            "runs/mine/manifest.json",
        ),
        b"theirs",
    )
    for path in store.files.sizes(folder):
        theirs[path.replace("fits/a/", "fits/backup/")] = store.files.read(path)
    for path, content in theirs.items():
        store.files.write(path, content)
    assert prune_store(store, 1, AT_ONCE).versions == [folder]
    assert {path: store.files.read(path) for path in theirs} == theirs
    assert store.files.read(f"{folder}/table.parquet") is None


def test_a_prune_that_was_cut_short_is_finished_by_the_next(store, publish, fitted, monkeypatch):
    publish(a=1)
    folder = store.snapshot().fits["a"].folder
    publish(a=2)
    remove = store.files.remove

    def until_a_table(path):
        if path.endswith(".parquet"):
            raise KeyboardInterrupt
        remove(path)

    with monkeypatch.context() as patch:
        patch.setattr(store.files, "remove", until_a_table)
        with pytest.raises(KeyboardInterrupt):
            prune_store(store, 1, DAY)
    assert fitted(Run(store, "plan"), "a", 1)["a"].status == "fitted"
    prune_store(store, 1, DAY)
    assert store.files.sizes(folder) == {}


def test_half_written_files_go_from_every_folder(tmp_path, fitted):
    store = Store(str(tmp_path))
    run = Run(store, "plan")
    folder = run.publish(fitted(run, "a", 1)).published.fits["a"].folder
    (tmp_path / f"notes.{'0' * 32}.part").touch()
    before = set(tmp_path.rglob("*"))
    unlisted = "fits/a/20200101T000000.000Z-000000-0000000000000000/contents.json"
    for path in ("latest.json", f"{folder}/section.html", f"runs/{run.id}/report.html", unlisted):
        store.files.write(f"{path}.{'0' * 32}.part", b"half")
    assert prune_store(store, 1, timedelta(hours=1)).size == 16
    assert set(tmp_path.rglob("*")) == before


def test_a_write_whose_part_is_pruned_is_made_again(tmp_path, monkeypatch):
    store = Store(str(tmp_path))
    Run(store, "plan").publish({})
    content = store.files.read("latest.json")
    prunes = [lambda: prune_store(store, 1, timedelta(hours=1))]
    monkeypatch.setattr("os.fsync", lambda _: prunes and prunes.pop()())
    store.files.write("latest.json", content + b" ")
    assert (prunes, store.files.read("latest.json")) == ([], content + b" ")
