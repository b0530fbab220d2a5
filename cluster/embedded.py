"""A Dask cluster inside this process: one scheduler, and one worker with a thread for each core."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Scheduler, SpecCluster, Worker
from distributed.comm import inproc
from distributed.comm.registry import backends

from electorate.cluster.sidecars import sidecars

EMBEDDED = "electorate-embedded"
_LOOPBACK = "127.0.0.1"

# Dask's housekeeping takes the GIL from the tasks, and serves nothing where there is one worker.
_QUIET = {
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.disk": False,
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.tick.interval": "1s",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.worker-saturation": float("inf"),
    "distributed.scheduler.worker-ttl": None,
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


class _LoopbackAddresses(inproc.Manager):
    """Dask's own looks up the route to a public host, just to put an IP in the addresses."""

    ip = _LOOPBACK


class _InMemory(inproc.InProcBackend):
    manager = _LoopbackAddresses()  # type: ignore[no-untyped-call]

    def get_listener(self, loc: str, handle_comm: Any, deserialize: bool, **_: Any) -> inproc.InProcListener:
        address = loc or self.manager.new_address()  # type: ignore[no-untyped-call]
        listener = inproc.InProcListener(address, handle_comm, deserialize)
        listener.manager = self.manager
        return listener


@contextmanager
def _in_memory_transport() -> Iterator[None]:
    usual, backends["inproc"] = backends["inproc"], _InMemory()
    try:
        yield
    finally:
        backends["inproc"] = usual


class _PromptWorker(Worker):
    async def close(self, *arguments: Any, **keywords: Any) -> Any:
        """Leave running tasks behind, so that Ctrl-C ends the program at once."""
        keywords["executor_wait"] = False
        # It would warn of each task that it leaves.
        logging.getLogger("distributed.worker.state_machine").setLevel(logging.ERROR)
        return await super().close(*arguments, **keywords)


@contextmanager
def embedded_cluster(threads: int | None = None) -> Iterator[SpecCluster]:
    """Its parts talk through memory: on a TCP port, any user of this machine could run code as us."""
    # Each part opens an HTTP port, asked or not. Here it has no pages.
    common = {"protocol": "inproc://", "dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    # The script shares this process, so a worker that paused at a memory limit would never resume.
    worker = {"nthreads": threads or CPU_COUNT, "memory_limit": 0}
    with (
        dask.config.set(_QUIET),
        _in_memory_transport(),
        sidecars() if worker["nthreads"] > 1 else nullcontext(),
        SpecCluster(
            scheduler={"cls": Scheduler, "options": common},
            workers={"embedded": {"cls": _PromptWorker, "options": common | worker}},
            name=EMBEDDED,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster
