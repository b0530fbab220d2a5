import json
import signal
import sys

import pytest
from click.testing import CliRunner

from electorate.cluster.connect import connected
from electorate.cluster.errors import UsageError
from electorate.cluster.submit import main
from tests.cluster.processes import PROGRAMS
from tests.conftest import ROOT
from tests.servers import wait_until

DESCRIBE = """
import json, sys
import psutil
from distributed import get_client
from neighbour import STATUS

def double(x):
    return 2 * x

client = get_client()
print(json.dumps({
    "arguments": sys.argv[1:],
    "answer": client.submit(double, 21).result(),
    "scheduler": client.scheduler.address,
    "threads": sum(client.nthreads().values()),
    "hosts": sorted({socket.laddr.ip for socket in psutil.Process().net_connections()}),
}))
sys.exit(STATUS)
"""

SLEEP = """
import time
from pathlib import Path
from distributed import get_client

def sleep():
    Path("sleeping").touch()
    time.sleep(600)

get_client().submit(sleep).result()
"""

# The hook runs before the call that it sees, so another address would be recorded and never reached.
WATCH_SOCKETS = """
import sys

hosts = set()

def watch(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        hosts.add(arguments[1][0])
        if hosts != {"127.0.0.1"}:
            raise PermissionError(hosts)

sys.addaudithook(watch)
from electorate.cluster.connect import connected

with connected() as client:
    print(client.submit(abs, -1).result(), hosts)
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/neighbour.py").write_text("STATUS = 7")
    (tmp_path / "scripts/describe.py").write_text(DESCRIBE)
    (tmp_path / "scripts/sleep.py").write_text(SLEEP)
    return tmp_path / "scripts/describe.py"


def test_a_script_gets_a_private_cluster_its_arguments_and_its_status(processes, script):
    command = [PROGRAMS / "dask", "submit", "--threads", 3, script, "--threads", "two words", "--help"]
    # Any word from Dask would break the JSON.
    seen = json.loads(processes.start(*command).expect(7))
    assert seen.pop("scheduler").startswith("inproc://127.0.0.1/")
    assert seen == {
        "arguments": ["--threads", "two words", "--help"],
        "answer": 42,
        "threads": 3,
        "hosts": ["127.0.0.1"],
    }


def test_the_embedded_cluster_touches_only_loopback(processes):
    assert processes.start(sys.executable, "-c", WATCH_SOCKETS).expect(0) == "1 {'127.0.0.1'}\n"


def test_the_address_outranks_the_variable(processes, script):
    processes.scheduler()
    processes.worker("only")
    submit = PROGRAMS / "dask-submit"
    bare_address = processes.address.removeprefix("tcp://")
    for job in (
        processes.start(submit, script, DASK_SCHEDULER_ADDRESS=processes.address),
        processes.start(submit, bare_address, script, DASK_SCHEDULER_ADDRESS="unused://"),
    ):
        assert json.loads(job.expect(7))["scheduler"] == processes.address


def test_any_script_exits_with_3_when_its_scheduler_dies(processes, script):
    scheduler = processes.scheduler()
    processes.worker("only")
    job = processes.start(PROGRAMS / "dask-submit", processes.address, script.with_name("sleep.py"))
    wait_until((processes.folder / "sleeping").exists, "the task")
    scheduler.kill()
    assert "Traceback" not in job.expect(3)


def test_ctrl_c_does_not_wait_for_running_tasks(processes, script):
    # A shell's background job ignores SIGINT, and its children would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    job = processes.start(PROGRAMS / "dask-submit", script.with_name("sleep.py"))
    signal.signal(signal.SIGINT, inherited)
    wait_until((processes.folder / "sleeping").exists, "the task")
    job.send_signal(signal.SIGINT)
    assert "Traceback" not in job.expect(130)


@pytest.mark.parametrize("words", [["--help"], [ROOT / "jobs/fit_all.py", "--help"]])
def test_help_loads_nothing_heavy(processes, words):
    output = processes.start(sys.executable, "-X", "importtime", PROGRAMS / "dask-submit", *words).expect(0)
    imported = {line.rpartition("|")[2].strip() for line in output.splitlines()}
    assert "Usage: dask-submit" in output
    assert "click" in imported
    assert not imported & {"dask", "distributed", "numba", "pandas"}


@pytest.mark.parametrize(
    ("words", "variables", "message"),
    [
        (["missing.py"], {}, "There is no script at missing.py"),
        (["tcp://127.0.0.1:1"], {}, "Name a script"),
        (["nonsense://127.0.0.1:1", __file__], {}, "is not an address"),
        (["tcp://127.0.0.1:port", __file__], {}, "is not an address"),
        (["tls://127.0.0.1:1", __file__], {}, "needs a certificate"),
        ([__file__], {"ELECTORATE_THREADS": "many"}, 'ELECTORATE_THREADS is "many"'),
    ],
)
def test_a_bad_call_exits_with_2(words, variables, message):
    result = CliRunner().invoke(main, words, env={"DASK_SCHEDULER_ADDRESS": None, **variables})
    assert result.exit_code == UsageError.exit_status
    assert message in result.output


def test_an_existing_default_client_is_used_and_left_open(monkeypatch):
    monkeypatch.delenv("DASK_SCHEDULER_ADDRESS", raising=False)
    with connected(threads=1) as outer:
        with connected("unused://") as inner:
            assert inner is outer
        assert outer.submit(abs, -1).result() == 1
    assert outer.status == "closed"
