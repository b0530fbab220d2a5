"""A night of the installed chart, with its containers as local processes: mutual TLS, MinIO and all."""

import http.client
import json
import shutil
import socket
import ssl
from contextlib import suppress
from pathlib import Path

from electorate.kernels.compiler import cache_folder
from tests.cluster.deploy.node import Node, decoded
from tests.cluster.processes import PROGRAMS
from tests.cluster.published import assert_published, latest
from tests.conftest import ROOT
from tests.servers import ACCESS_KEY, SECRET_KEY


def http_status(process, path):
    connection = http.client.HTTPConnection("127.0.0.1", process.ports["health"], timeout=60)
    try:
        connection.request("GET", path)
        return connection.getresponse().status
    finally:
        connection.close()


def first_bytes(process, certificate=None):
    """What a Dask port says to a TLS client with this certificate and key, or with none."""
    context = ssl.create_default_context(cafile=process.folders["/etc/electorate/tls"] / "ca.crt")
    context.check_hostname = False
    if certificate:
        context.load_cert_chain(*certificate)
    with (
        suppress(ssl.SSLError, ConnectionResetError),
        socket.create_connection(("127.0.0.1", process.ports["dask"]), timeout=60) as plain,
        context.wrap_socket(plain) as connection,
    ):
        return connection.recv(8)
    return b""


def test_a_night_publishes_the_right_tables_across_an_upgrade(
    namespace, processes, minio, bucket, example_plan, undisturbed
):
    minio.filesystem().put(f"{example_plan.parent}/", f"{bucket}/inputs", recursive=True)
    keys = [
        f"--from-literal=AWS_ACCESS_KEY_ID={ACCESS_KEY}",
        f"--from-literal=AWS_SECRET_ACCESS_KEY={SECRET_KEY}",
    ]
    namespace.kubectl("create", "secret", "generic", "bucket", *keys)
    output = f"{bucket}/results"
    values = {
        "output": output,
        "data": f"{bucket}/inputs",
        "plan": {"text": example_plan.read_text()},
        "s3": {"credentialsSecret": "bucket", "endpoint": minio.endpoint, "region": "us-east-1"},
        "job": {"suspend": True, "keepRuns": 1},
        "workers": {"replicas": 1},
    }
    node = Node(namespace, processes)
    namespace.install(values)
    [scheduler_pod], [old_pod] = namespace.pods("scheduler"), namespace.pods("worker")
    scheduler = node.start(scheduler_pod, "scheduler")
    old_worker = node.start(old_pod, "worker")

    namespace.install(values | {"workers": {"replicas": 1, "threads": 2}})
    [new_pod] = [pod for pod in namespace.pods("worker", 2) if pod["spec"] != old_pod["spec"]]
    new_worker = node.start(new_pod, "worker")
    old_worker.says("Registered to")
    new_worker.says("Registered to")

    for worker in (old_worker, new_worker):
        # As after an earlier night. Compiling on both workers would take most of a minute.
        shutil.copytree(cache_folder(), worker.folders["/tmp"] / "numba" / Path(cache_folder()).name)

    job = node.start(namespace.run_job("first"), "fit")
    logs = job.expect(0)
    assert_published(output, undisturbed)
    assert latest(output)["report"]
    assert [json.loads(line) for line in logs.splitlines()][-1]["event"] == "run_finished"
    assert SECRET_KEY not in logs
    assert list(job.folders["/tmp"].glob("numba/kernels-*")), "the Numba cache is on the writable volume"
    assert "AWS_" not in json.dumps([scheduler_pod, new_pod])
    assert "envFrom" not in json.dumps([scheduler_pod, new_pod])

    first_run = latest(output)["run"]
    second = namespace.run_job("second")
    node.start(second, "fit").expect(0)
    node.start(second, "prune").expect(0)
    assert {fit["fitted_by"] for fit in latest(output)["fits"].values()} == {first_run}
    assert not minio.filesystem().exists(f"{output}/runs/{first_run}/manifest.json")
    assert_published(output, undisturbed)

    for process, pod in ((scheduler, scheduler_pod), (new_worker, new_pod)):
        [container] = pod["spec"]["containers"]
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert container[probe]["httpGet"]["port"] == "health"
            assert http_status(process, container[probe]["httpGet"]["path"]) == 200
        for page in ("/status", "/info/main/workers.html", "/json/identity.json", "/metrics"):
            assert http_status(process, page) == 404
        tls = process.folders["/etc/electorate/tls"]
        assert first_bytes(process, (tls / "tls.crt", tls / "tls.key"))
        assert not first_bytes(process)


def test_a_job_with_another_releases_keys_is_told_so(namespace, processes):
    namespace.install({"output": "s3://elections/results", "job": {"suspend": True}})
    scheduler = Node(namespace, processes).start(namespace.pods("scheduler")[0], "scheduler")
    scheduler.says("Scheduler at")
    namespace.kubectl("delete", "secret", "electorate-tls")
    namespace.install({"output": "s3://elections/results", "job": {"suspend": True}})
    renewed = processes.folder / "renewed"
    renewed.mkdir()
    for name, text in decoded(namespace.get("secret", "electorate-tls")).items():
        (renewed / name).write_text(text)

    submit = [
        PROGRAMS / "dask-submit",
        f"tls://127.0.0.1:{scheduler.ports['dask']}",
        ROOT / "jobs/fit_all.py",
    ]
    job = processes.start(
        *submit,
        DASK_DISTRIBUTED__COMM__TLS__CA_FILE=renewed / "ca.crt",
        DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT=renewed / "tls.crt",
        DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY=renewed / "tls.key",
    )
    assert "The TLS handshake with the Dask scheduler" in job.expect(3)
