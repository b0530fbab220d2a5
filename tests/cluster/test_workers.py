"""Fan-out on real scheduler and worker processes, with a user's own Client."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import get_worker

from electorate.cluster.errors import ElectorateError, UnreachableError
from electorate.cluster.tasks import Tasks
from electorate.cluster.version import code_version
from tests.servers import wait_until


def held_until(signal_file):
    """A task that names its worker. It is local, so that it travels by value."""

    def task(item, *_):
        (signal_file.parent / f"started-on-{get_worker().name}").touch()
        while not signal_file.exists():
            time.sleep(0.02)
        return get_worker().name

    return task


def test_workers_with_other_code_are_refused_by_name_early_or_late(
    processes, other_code, tmp_path, caplog, monkeypatch
):
    processes.scheduler(PYTHONPATH=other_code)
    good = processes.worker("good")
    client = processes.client()
    tasks = Tasks(client)
    wait = tasks.start(held_until(tmp_path / "go"), range(30), 1, tasks.share("value"))
    wait_until((tmp_path / "started-on-good").exists, "the first task")

    processes.worker("stale", PYTHONPATH=other_code)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(wait)
        try:
            wait_until(lambda: 'worker "stale" runs project code' in caplog.text, "the refusal")
            second = processes.worker("second")
            wait_until((tmp_path / "started-on-second").exists, "a late worker with our code to help")
        finally:
            (tmp_path / "go").touch()
        assert set(waiting.result()) == {"good", "second"}
    assert caplog.text.count("Refused") == 1

    # For this client the stale worker was there first.
    later = Tasks(processes.client())
    assert set(later.map(held_until(tmp_path / "go"), range(30), 1, later.share("value"))) <= {
        "good",
        "second",
    }
    assert not (tmp_path / "started-on-stale").exists()

    good.kill()
    second.kill()
    monkeypatch.setenv("ELECTORATE_WORKER_TIMEOUT", "1")
    with pytest.raises(UnreachableError, match=rf'"stale" runs project code \w{{16}}, not {code_version()}'):
        later.run(int)
    assert client.submit(abs, -1).result() == 1, "the worker still serves other work"


def test_a_worker_without_the_project_is_refused(processes, tmp_path, monkeypatch):
    (tmp_path / "bare").mkdir()
    (tmp_path / "bare/electorate.py").write_text("raise ImportError('No module named electorate')")
    processes.scheduler(PYTHONPATH=tmp_path / "bare")
    processes.worker("bare", PYTHONPATH=tmp_path / "bare")
    monkeypatch.setenv("ELECTORATE_WORKER_TIMEOUT", "3")
    with pytest.raises(UnreachableError, match=r'"bare" runs project code none \(No module named'):
        Tasks(processes.client()).run(int)


def test_each_task_has_one_thread_however_the_worker_was_started(processes):
    def threads(_):
        import numba
        import sklearn.ensemble  # noqa: F401  (loads OpenMP and a second BLAS while the task runs)
        from threadpoolctl import threadpool_info

        time.sleep(0.02)
        pools = {(pool["user_api"], pool["num_threads"]) for pool in threadpool_info()}
        return pools | {("numba", numba.get_num_threads())}

    processes.scheduler()
    processes.worker("wide", threads=2, OMP_NUM_THREADS=4, OPENBLAS_NUM_THREADS=4, NUMBA_NUM_THREADS=4)
    found = Tasks(processes.client()).map(threads, range(6))
    assert found == [{("blas", 1), ("openmp", 1), ("numba", 1)}] * 6


def test_losing_every_worker_is_an_error_and_new_workers_mend_it(processes, tmp_path, monkeypatch):
    processes.scheduler()
    worker = processes.worker("first")
    tasks = Tasks(processes.client())
    value = tasks.share([1, 2, 3])
    wait = tasks.start(held_until(tmp_path / "never"), range(5), 1, value)
    wait_until((tmp_path / "started-on-first").exists, "the first task")
    worker.kill()
    with monkeypatch.context() as patch:
        patch.setenv("ELECTORATE_WORKER_TIMEOUT", "1")
        with pytest.raises(UnreachableError, match="no running worker for 1 s"):
            wait()

    processes.worker("second")
    assert tasks.run(sum, value) == 6


def test_a_worker_with_another_numerical_library_is_refused(processes, tmp_path, monkeypatch):
    (record := tmp_path / "other/scipy-0.1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: scipy\nVersion: 0.1\n")
    processes.scheduler()
    processes.worker("old", PYTHONPATH=os.pathsep.join([str(record.parent), *sys.path]))
    monkeypatch.setenv("ELECTORATE_WORKER_TIMEOUT", "2")
    with pytest.raises(UnreachableError, match=r'"old" runs scipy 0\.1, not 1\.'):
        Tasks(processes.client()).run(int)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_task_that_kills_its_workers_fails_only_its_own_fit(processes, threads):
    def deadly(*_):
        time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGKILL)

    def healthy(item, base):
        time.sleep(0.3)
        return base + item

    def fit(place, task):
        tasks = Tasks(client, priority=-place)
        return tasks.map(task, range(4), 1, tasks.share(10 * place))

    processes.scheduler(DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES=1)
    for name in ("first", "second")[: 3 - threads]:
        processes.restarting_worker(name, threads)
    client = processes.client()
    with ThreadPoolExecutor(4) as pool:
        fits = [pool.submit(fit, *pair) for pair in enumerate([healthy, deadly, healthy, healthy])]
    with pytest.raises(
        ElectorateError, match=r'keeps killing workers.*"(first|second)".*more memory'
    ) as raised:
        fits.pop(1).result()
    assert raised.value.exit_status == 1
    assert [fit.result() for fit in fits] == [list(range(base, base + 4)) for base in (0, 20, 30)]


def test_evictions_fail_nothing_however_often_they_meet_one_task(processes, tmp_path):
    processes.scheduler(DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES=0)
    client = processes.client()
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(Tasks(client).run, held_until(tmp_path / "go"), 0)
        try:
            for name in "abcd":
                worker = processes.worker(name)
                wait_until(
                    lambda name=name: (tmp_path / f"started-on-{name}").exists() or answer.done(), "it"
                )
                worker.terminate()
                wait_until(lambda: not client.nthreads(), "the worker to leave")
        finally:
            processes.worker("last")
            (tmp_path / "go").touch()
        assert answer.result() == "last"


def test_a_worker_that_is_paused_for_memory_is_named_as_such(processes, monkeypatch):
    processes.scheduler()
    processes.worker("full", DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE=1e-6)
    client = processes.client()
    wait_until(lambda: "'paused'" in str(client.scheduler_info(n_workers=-1)["workers"]), "the pause")
    monkeypatch.setenv("ELECTORATE_WORKER_TIMEOUT", "1")
    with pytest.raises(UnreachableError, match='paused "full" for lack of memory'):
        Tasks(client).run(int)


def test_the_schedulers_own_limit_on_waiting_for_workers_is_a_clear_error(processes):
    processes.scheduler(DASK_DISTRIBUTED__SCHEDULER__NO_WORKERS_TIMEOUT="200ms")
    with pytest.raises(UnreachableError, match=r"no worker for this job for 0\.2 s"):
        Tasks(processes.client()).run(int)


def test_a_silent_scheduler_is_an_error(processes, monkeypatch):
    scheduler = processes.scheduler()
    wait = Tasks(processes.client()).start(abs, [1])
    monkeypatch.setenv("ELECTORATE_SCHEDULER_TIMEOUT", "1")
    scheduler.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(UnreachableError, match="did not answer for 1 s"):
            wait()
    finally:
        scheduler.send_signal(signal.SIGCONT)


def test_a_client_that_outlives_its_scheduler_guards_the_next_one_too(processes, other_code, monkeypatch):
    scheduler = processes.scheduler()
    client = processes.client()
    wait = Tasks(client).start(abs, [1])
    scheduler.kill()
    with pytest.raises(UnreachableError, match="Lost the connection"):
        wait()

    processes.scheduler()
    processes.worker("stale", PYTHONPATH=other_code)
    wait_until(lambda: client.status == "running", "the client to reconnect")
    monkeypatch.setenv("ELECTORATE_WORKER_TIMEOUT", "2")
    with pytest.raises(UnreachableError, match='"stale"'):
        Tasks(client).run(int)
