"""Real servers on loopback. A test module imports the fixtures that it uses."""

import os
import shutil
import socket
import subprocess
import threading
import time
import urllib.request
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.conftest import ROOT, unavailable

ACCESS_KEY, SECRET_KEY = "test-access-key", "test-secret-key-123"


def program(name):
    """The path of a server program. Without it the test skips or, in CI, fails."""
    found = shutil.which(name, path=f"{ROOT / '.tools' / 'bin'}{os.pathsep}{os.environ['PATH']}")
    if found is None:
        unavailable(f"{name} is not installed; `make tools` installs it with micromamba")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=120):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


class Minio:
    """An S3 server that can be killed and started again with its data intact."""

    def __init__(self, folder):
        self._program = program("minio")
        self._folder = folder
        self._address = f"127.0.0.1:{free_port()}"
        self.endpoint = f"http://{self._address}"
        self.environment = {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": self.endpoint,
            # This one would outrank the last, if the developer's shell had set it.
            "AWS_ENDPOINT_URL_S3": self.endpoint,
        }

    def start(self):
        options = ["--address", self._address, "--certs-dir", self._folder / "certs", "--quiet"]
        self._process = subprocess.Popen(
            [self._program, "server", self._folder / "data", *options],
            env={
                "HOME": str(self._folder),
                "MINIO_UPDATE": "off",
                "MINIO_BROWSER": "off",
                "MINIO_CALLHOME_ENABLE": "off",
                "MINIO_ROOT_USER": ACCESS_KEY,
                "MINIO_ROOT_PASSWORD": SECRET_KEY,
            },
            stdout=subprocess.DEVNULL,
        )
        wait_until(self._ready, "MinIO")

    def _ready(self):
        assert self._process.poll() is None, "MinIO exited"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"{self.endpoint}/minio/health/cluster", timeout=5):
                return True
        except OSError:
            return False

    def stop(self):
        self._process.kill()
        self._process.wait()

    def filesystem(self):
        import s3fs

        return s3fs.S3FileSystem(
            key=ACCESS_KEY,
            secret=SECRET_KEY,
            endpoint_url=self.endpoint,
            use_listings_cache=False,
            skip_instance_cache=True,
        )

    def new_bucket(self):
        """The URL of an empty bucket."""
        name = f"test-{uuid.uuid4().hex[:12]}"
        self.filesystem().mkdir(name)
        return f"s3://{name}"


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    server = Minio(tmp_path_factory.mktemp("minio"))
    server.start()
    yield server
    server.stop()


@pytest.fixture
def bucket(minio, monkeypatch):
    """The URL of an empty bucket, with the AWS variables set for this process and its children."""
    import s3fs

    monkeypatch.delenv("AWS_SESSION_TOKEN", raising=False)
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    for variable, value in minio.environment.items():
        monkeypatch.setenv(variable, value)
    s3fs.S3FileSystem.clear_instance_cache()
    return minio.new_bucket()


@contextmanager
def web_server(answer):
    """The address of an HTTP server. `answer(request)` gives each reply's status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def reply(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self)
            self.send_response_only(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = reply  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
