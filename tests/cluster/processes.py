"""Dask schedulers, workers and jobs as real processes on loopback."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from distributed import Client

from tests.conftest import ROOT
from tests.servers import free_port, wait_until

PROGRAMS = Path(sys.executable).parent
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def inherited_environment():
    """Without the developer's own cluster and limits."""
    return {
        name: value for name, value in os.environ.items() if not name.startswith(("DASK_", "ELECTORATE_"))
    }


def copy_of_the_code(folder):
    """A folder for PYTHONPATH that holds the project."""
    shutil.copytree(ROOT / "package", folder / "electorate")
    for package in ("cluster", "jobs", "kernels"):
        shutil.copytree(ROOT / package, folder / "electorate" / package)
    return folder


class Process(subprocess.Popen):
    """Standard output and error go to one file."""

    def __init__(self, command, log, **options):
        self._log = log
        with log.open("w") as stream:
            super().__init__([str(word) for word in command], stdout=stream, stderr=stream, **options)

    @property
    def output(self):
        return self._log.read_text()

    def expect(self, status):
        """The output, once the process has ended with this status."""
        assert self.wait(timeout=240) == status, self.output
        return self.output

    def says(self, text):
        wait_until(lambda: self.poll() is not None or text in self.output, repr(text), seconds=300)
        assert text in self.output, self.output


class Processes(ExitStack):
    """Starts processes, and kills those that still run when its block ends."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.address = f"tcp://127.0.0.1:{free_port()}"
        self._started = 0

    def start(self, *command, environment=None, **variables):
        self._started += 1
        process = Process(
            command,
            self.folder / f"process-{self._started}.log",
            env=(environment or inherited_environment()) | {name: str(variables[name]) for name in variables},
            cwd=self.folder,
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def scheduler(self, **variables):
        port = self.address.rpartition(":")[2]
        scheduler = self.start(PROGRAMS / "dask", "scheduler", "--port", port, *LOOPBACK, **variables)
        scheduler.says("Scheduler at")
        return scheduler

    def worker(self, name, threads=1, **variables):
        """Without a nanny, which would limit its threads and restart it."""
        options = ["--name", name, "--nthreads", threads, "--no-nanny", "--local-directory", self.folder]
        worker = self.start(PROGRAMS / "dask", "worker", self.address, *options, *LOOPBACK, **variables)
        worker.says("Registered to")
        return worker

    def restarting_worker(self, name, threads):
        """Its nanny restarts it, as a kubelet would, and it ends when the nanny is killed."""
        options = ["--name", name, "--nthreads", threads, "--local-directory", self.folder]
        self.start(PROGRAMS / "dask", "worker", self.address, *options, *LOOPBACK).says("Registered to")

    def client(self):
        return self.enter_context(Client(self.address, set_as_default=False))
