"""Tasks that hold the GIL, on the embedded cluster."""

import os
import signal

import psutil
import pytest
from distributed import Client

from electorate.cluster.embedded import embedded_cluster
from electorate.cluster.errors import ElectorateError, InputError
from electorate.cluster.sidecars import holds_gil
from electorate.cluster.tasks import Tasks
from tests.cluster.processes import PROGRAMS
from tests.servers import wait_until

SCRIPT = """
import os, pathlib, signal, time
from distributed import default_client
from electorate.cluster import sidecars
from electorate.cluster.tasks import Tasks

def linger(_):
    pathlib.Path("sidecar").write_text(str(os.getpid()))
    time.sleep(200)

# A shell starts its background jobs with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
print("The script began.", flush=True)
Tasks(default_client()).map(sidecars.holds_gil(linger), [0])
"""


def test_marked_tasks_run_in_processes_that_end_with_the_cluster():
    def refuse():
        raise InputError("planted")

    with embedded_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        tasks = Tasks(client)
        assert tasks.run(os.getpid) == os.getpid()
        with pytest.raises(ElectorateError, match="A process died"):
            tasks.run(holds_gil(lambda: os.kill(os.getpid(), signal.SIGKILL)))
        with pytest.raises(InputError, match="planted"):
            tasks.run(holds_gil(refuse))
        others = tasks.map(holds_gil(lambda _: os.getpid()), [0, 0])
        assert os.getpid() not in others
    assert not any(map(psutil.pid_exists, others))
    assert holds_gil(os.getpid)() == os.getpid()


def test_ctrl_c_ends_them_at_once_and_none_runs_the_script_again(processes):
    (processes.folder / "script.py").write_text(SCRIPT)
    job = processes.start(PROGRAMS / "dask-submit", "--threads", 2, "script.py")
    mark = processes.folder / "sidecar"
    wait_until(lambda: mark.exists() and mark.read_text(), "the task to start")
    # A terminal signals them all.
    for process in (*psutil.Process(job.pid).children(), job):
        process.send_signal(signal.SIGINT)
    assert job.expect(130) == "The script began.\n"
    assert not psutil.pid_exists(int(mark.read_text()))
