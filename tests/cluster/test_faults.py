"""The whole job against MinIO, while its cluster fails."""

import os
import signal

import pytest
from distributed import SchedulerPlugin

from tests.cluster.processes import PROGRAMS
from tests.cluster.published import assert_published, latest
from tests.conftest import ROOT
from tests.servers import wait_until


@pytest.fixture
def submit(processes, example_plan, bucket):
    def start(*options, **variables):
        script = [ROOT / "jobs/fit_all.py", example_plan, "--output", bucket, "--no-report", *options]
        return processes.start(PROGRAMS / "dask-submit", processes.address, *script, **variables)

    return start


def kill_mid_run(client, pid):
    """SIGKILL a process as soon as three more tasks have finished."""

    class Killer(SchedulerPlugin):
        finished = 0

        def transition(self, key, start, finish, *_, **__):
            if (start, finish) == ("processing", "memory"):
                self.finished += 1
                if self.finished == 3:
                    os.kill(pid, signal.SIGKILL)

    client.register_plugin(Killer())


def test_a_killed_worker_changes_no_table(processes, submit, bucket, undisturbed):
    processes.scheduler()
    doomed = processes.worker("doomed")
    processes.worker("survivor")
    kill_mid_run(processes.client(), doomed.pid)
    submit().expect(0)
    assert doomed.poll() == -signal.SIGKILL
    assert_published(bucket, undisturbed)


def test_a_late_worker_finishes_the_run_even_when_all_data_died(processes, submit, bucket, undisturbed):
    processes.scheduler()
    doomed = processes.worker("doomed")
    kill_mid_run(processes.client(), doomed.pid)
    job = submit()
    doomed.expect(-signal.SIGKILL)
    assert job.poll() is None
    processes.worker("late")
    job.expect(0)
    assert_published(bucket, undisturbed)


def test_a_killed_scheduler_leaves_the_previous_run_whole(processes, submit, bucket, undisturbed):
    scheduler = processes.scheduler()
    processes.worker("first")
    submit().expect(0)
    before = latest(bucket)

    kill_mid_run(processes.client(), scheduler.pid)
    output = submit("--seed", 1).expect(3)
    assert f"Lost the connection to the Dask scheduler at {processes.address}" in output
    assert "Traceback" not in output
    assert latest(bucket) == before
    assert_published(bucket, undisturbed)

    processes.scheduler()
    processes.worker("second")
    submit("--seed", 1).expect(0)
    assert {fit["seed"] for fit in latest(bucket)["fits"].values()} == {1}


def test_a_job_may_start_before_its_workers(processes, tmp_path):
    (tmp_path / "script.py").write_text("print('started')")
    scheduler = processes.scheduler()
    job = processes.start(PROGRAMS / "dask-submit", processes.address, "script.py")
    scheduler.says("Receive client connection")
    client = processes.client()
    wait_until(lambda: client.sync(client.scheduler.adaptive_target) == 1, "a call for a worker")
    assert job.poll() is None
    processes.worker("late")
    assert job.expect(0) == "started\n"


def test_no_scheduler_or_no_workers_is_a_clear_error(processes, submit, minio, bucket):
    output = submit(ELECTORATE_SCHEDULER_TIMEOUT=1).expect(3)
    assert output.startswith(f"Error: No Dask scheduler answered at {processes.address} within 1 s.")
    processes.scheduler()
    output += submit(ELECTORATE_WORKER_TIMEOUT=1).expect(3)
    assert f"The Dask scheduler at {processes.address} had no running worker for 1 s." in output
    assert len(output.splitlines()) == 2
    assert minio.filesystem().find(bucket) == []


def test_a_job_with_only_foreign_workers_names_them_and_publishes_nothing(
    processes, submit, other_code, minio, bucket
):
    processes.scheduler()
    processes.worker("last-years", PYTHONPATH=other_code)
    output = submit(ELECTORATE_WORKER_TIMEOUT=3).expect(3)
    assert 'had no worker with this job\'s code for 3 s: worker "last-years" runs project code' in output
    assert "Traceback" not in output
    assert not minio.filesystem().exists(f"{bucket}/latest.json")
