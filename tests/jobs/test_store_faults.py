"""The job as a real process, on a real disk and a real MinIO, while things go wrong."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
import urllib.request

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from electorate.cluster.store.files import LocalFiles
from electorate.jobs.runner.large_inputs import LARGE_BYTES
from tests.commands import latest, statuses, totals
from tests.servers import ACCESS_KEY, SECRET_KEY, wait_until
from tests.toy import start, write_numbers, write_plan

pytestmark = pytest.mark.usefixtures("toy")


@pytest.fixture(params=["disk", "s3"])
def output(request, tmp_path):
    return str(tmp_path / "out") if request.param == "disk" else f"{request.getfixturevalue('bucket')}/out"


@pytest.fixture
def launch():
    """Start `electorate fit`, and see that it does not outlive the test."""
    jobs = []

    def job(plan, output, *options, **process_options):
        jobs.append(start("fit", plan, "--output", output, "--no-report", *options, **process_options))
        return jobs[-1]

    yield job
    for process in jobs:
        process.kill()
        process.wait()
        process.stdout.close()


def finish(process, status=0):
    printed, _ = process.communicate(timeout=180)
    assert process.returncode == status, printed
    assert "Traceback" not in printed
    return printed


def reached(gate, process):
    wait_until(
        lambda: gate.with_suffix(".reached").exists() or process.poll() is not None, "the fit to begin"
    )
    assert process.poll() is None, process.stdout.read()


@pytest.mark.parametrize(
    ("output", "stop", "status", "state"),
    [
        ("disk", signal.SIGKILL, -9, "unfinished"),
        ("s3", signal.SIGKILL, -9, "unfinished"),
        ("s3", signal.SIGTERM, 143, "stopped"),
    ],
    indirect=["output"],
)
def test_a_killed_run_leaves_the_last_whole_and_a_rerun_does_the_rest(
    output, stop, status, state, launch, electorate, tmp_path
):
    electorate("fit", write_plan(tmp_path, a={}, b={}), "--output", output, "--no-report")
    before, gate = latest(output), tmp_path / "gate"
    write_numbers(tmp_path, "a", 10)
    plan = write_plan(tmp_path, a={}, b={"on": "a", "gate": str(gate)})
    job = launch(plan, output)
    reached(gate, job)
    job.send_signal(stop)
    assert ("nothing was published" in finish(job, status)) == (state == "stopped")
    assert (latest(output), totals(output)) == (before, {"a": 3, "b": 3})
    runs = json.loads(electorate("runs", output, "--format", "json").stdout)
    assert [run["status"] for run in runs] == ["ok", state]

    gate.touch()
    electorate("prune", output, "--keep", 1)
    electorate("fit", plan, "--output", output, "--no-report")
    assert (statuses(output), totals(output)) == ({"a": "reused", "b": "fitted"}, {"a": 10, "b": 13})


def test_a_run_that_dies_at_any_write_is_all_or_nothing(electorate, tmp_path, monkeypatch):
    put = LocalFiles._put
    for allowed in range(100):
        output, writes = tmp_path / f"out-{allowed}", iter(range(allowed))
        arguments = ("fit", tmp_path / "plan.toml", "--output", output, "--no-report")
        write_plan(tmp_path, a={}, b={"on": "a"})
        electorate(*arguments)

        def dying(*parts, writes=writes):
            if next(writes, None) is None:
                sys.exit(137)
            put(*parts)

        write_plan(tmp_path, a={"scale": 2}, b={"on": "a"})
        with monkeypatch.context() as patch:
            patch.setattr(LocalFiles, "_put", dying)
            if electorate(*arguments, status=None).exit_code == 0:
                break
        assert totals(output) == {"a": 3, "b": 6}
        electorate(*arguments)
        assert totals(output) == {"a": 6, "b": 9}
    assert 10 < allowed < 99


def test_a_run_outlasts_ten_seconds_without_its_store(bucket, minio, launch, tmp_path):
    gate = tmp_path / "gate"
    fits = {f"fit-{number}": {"gate": str(gate)} for number in range(6)}
    write_plan(tmp_path, **fits)
    minio.filesystem().put(f"{tmp_path}/*.*", f"{bucket}/in/")
    job = launch(f"{bucket}/in/plan.toml", f"{bucket}/out")
    reached(gate, job)
    minio.stop()
    try:
        gate.touch()
        time.sleep(10)
    finally:
        minio.start()
    assert "is not answering" in finish(job)
    assert totals(f"{bucket}/out") == dict.fromkeys(fits, 3)


PUBLISHER = """
import sys
from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import Outcome
from electorate.cluster.store.run import Run

store = Store(sys.argv[1])
runs = [Run(store, "plan") for _ in range(8)]
print(flush=True)
input()
for run in runs:
    run.publish({run.id: Outcome(model="any", status="failed", seconds=0, error="planted")})
"""


def test_processes_that_publish_at_once_lose_no_update(output):
    command = [sys.executable, "-c", PUBLISHER, output]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    publishers = [subprocess.Popen(command, **pipes) for _ in range(3)]
    for publisher in publishers:
        publisher.stdout.readline()
    for publisher in publishers:
        print(file=publisher.stdin, flush=True)
    for publisher in publishers:
        finish(publisher)
    assert len(latest(output)["failures"]) == 24


@pytest.mark.parametrize(
    ("suffix", "variables", "message"),
    [
        ("-absent", {}, "the bucket does not exist"),
        ("", {"AWS_SECRET_ACCESS_KEY": "the-wrong-secret"}, "the credentials were refused"),
        ("", {"AWS_ACCESS_KEY_ID": "the-wrong-key"}, "the credentials were refused"),
    ],
)
def test_a_store_that_refuses_is_found_before_fitting(
    bucket, minio, electorate, tmp_path, monkeypatch, suffix, variables, message
):
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    plan = write_plan(tmp_path, a={"gate": str(tmp_path / "gate")})
    for command in (("fit", plan, "--output"), ("show",), ("runs",)):
        printed = electorate(*command, f"{bucket}{suffix}/out", status=3).output
        assert message in printed
        assert "the-wrong" not in printed
        assert "not answering" not in printed
    assert not (tmp_path / "gate.reached").exists()
    assert not minio.filesystem().exists(f"{bucket}-absent")


def test_an_input_that_is_refused_fails_only_its_own_fit(bucket, minio, electorate, tmp_path):
    unsigned = f"{minio.endpoint}/{bucket.removeprefix('s3://')}/private.csv"
    plan = write_plan(tmp_path, a={}, private={"numbers": unsigned})
    electorate("fit", plan, "--output", bucket, "--no-report", status=1)
    assert statuses(bucket) == {"a": "fitted", "private": "failed"}
    assert "403" in electorate("check", plan, status=1).stdout


def test_a_silent_store_is_given_up_on(bucket, minio, electorate, tmp_path, monkeypatch):
    monkeypatch.setenv("ELECTORATE_STORE_TIMEOUT", "1")
    minio.stop()
    try:
        printed = electorate("fit", write_plan(tmp_path, a={}), "--output", bucket, status=3).output
    finally:
        minio.start()
    assert "no answer for 1 s" in printed


def test_a_full_bucket_is_found_before_fitting(bucket, minio, electorate, tmp_path):
    url = f"{minio.endpoint}/minio/admin/v3/set-bucket-quota?bucket={bucket.removeprefix('s3://')}"
    request = AWSRequest("PUT", url, data=json.dumps({"quota": 1, "size": 1, "quotatype": "hard"}).encode())
    S3SigV4Auth(Credentials(ACCESS_KEY, SECRET_KEY), "s3", "us-east-1").add_auth(request)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    direct.open(urllib.request.Request(url, request.data, dict(request.headers), method="PUT")).close()
    plan = write_plan(tmp_path, a={"gate": str(tmp_path / "gate")})
    assert "no space left" in electorate("fit", plan, "--output", bucket, status=3).output
    assert not (tmp_path / "gate.reached").exists()


def test_a_disk_that_fills_mid_write_leaves_the_last_run_whole(launch, electorate, tmp_path):
    output = tmp_path / "out"
    electorate("fit", write_plan(tmp_path, a={}), "--output", output, "--no-report")
    write_numbers(tmp_path, "a", *(number**0.5 for number in range(20_000)))

    def limit_file_size():
        # The kernel then cuts a write short, as on a full disk, and needs no privilege to do it.
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert "no space left" in finish(launch(tmp_path / "plan.toml", output, preexec_fn=limit_file_size), 3)
    assert totals(output) == {"a": 3}
    assert list(output.rglob("*.part")) == []


def test_credentials_reach_no_manifest_log_or_report(bucket, minio, electorate, tmp_path):
    system = minio.filesystem()
    write_plan(tmp_path, a={})
    system.put_file(tmp_path / "a.csv", f"{bucket}/in/a.csv")
    system.pipe_file(f"{bucket}/in/bad.csv", b"label,value\nfirst,-1\n")
    signed = {name: system.sign(f"{bucket}/in/{name}.csv") for name in ("a", "bad", "absent")}
    plan = write_plan(tmp_path, **{name: {"numbers": url} for name, url in signed.items()})
    system.put_file(plan, f"{bucket}/in/plan.toml")

    printed = ""
    for log_format in ("text", "json"):
        arguments = (
            system.sign(f"{bucket}/in/plan.toml"),
            "--output",
            f"{bucket}/out",
            "--log-format",
            log_format,
        )
        printed += electorate("fit", *arguments, status=1).output
    assert statuses(f"{bucket}/out") == {"a": "reused", "bad": "failed", "absent": "failed"}
    written = printed.encode() + b"".join(system.cat(system.find(f"{bucket}/out")).values())
    assert b"<img" in written
    for secret in (ACCESS_KEY, SECRET_KEY, "Signature="):
        assert secret.encode() not in written


def test_an_input_that_keeps_killing_the_job_costs_only_its_own_fit(tmp_path):
    write_numbers(tmp_path, "huge", 1, label="x" * LARGE_BYTES)
    plan = write_plan(tmp_path, huge={"fault": "memory"}, small={})
    ends = []
    for _ in range(3):
        job = start("fit", plan, "--output", tmp_path / "out", "--no-report")
        ends.append((job.communicate()[0], job.returncode))
    assert [status for _, status in ends] == [-signal.SIGKILL, -signal.SIGKILL, 1]
    assert "2 runs were killed while reading" in ends[2][0]
    assert totals(tmp_path / "out") == {"small": 3}


def test_an_input_that_cannot_fit_in_memory_is_refused_unread(toy, electorate, tmp_path, monkeypatch):
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", 2**29)
    plan = write_plan(tmp_path, huge={}, small={})
    os.truncate(tmp_path / "huge.csv", 300 * 2**20)
    said = electorate("fit", plan, "--output", tmp_path / "out", "--no-report", status=1).output
    assert "huge.csv: reading it takes over 0.6 GiB" in said
    assert totals(tmp_path / "out") == {"small": 3}
