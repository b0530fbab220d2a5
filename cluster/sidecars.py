"""Processes beside the embedded cluster's threads, for tasks that would otherwise queue for the GIL."""

from __future__ import annotations

import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar, cast

from electorate.cluster.errors import ElectorateError
from electorate.cluster.threads import limit_worker_thread

Function = TypeVar("Function", bound=Callable[..., Any])

# This also ends the processes of a job that was killed.
_IDLE_SECONDS = 60
_FEEDER_SECONDS = 0.5


def _settle_in() -> None:
    """The job decides when to stop, and its standard error may have to be JSON."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    limit_worker_thread()


class _Sidecars:
    """One process for each thread, so that one which is killed fails only its own task."""

    def __init__(self) -> None:
        self._closed = False
        self._by_thread: dict[int, Any] = {}

    def call(self, function: Callable[[], Any]) -> Any:
        # Unlike multiprocessing, loky does not run the user's script again in each process.
        from loky import ProcessPoolExecutor

        if self._closed:
            raise ElectorateError("The cluster has stopped.")
        thread = threading.get_ident()
        if thread not in self._by_thread:
            self._by_thread[thread] = ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, initializer=_settle_in)
        try:
            return self._by_thread[thread].submit(function).result()
        except BrokenExecutor as error:
            del self._by_thread[thread]
            raise ElectorateError(
                "A process died while running one task. If memory is short, set ELECTORATE_THREADS lower."
            ) from error

    def close(self) -> None:
        self._closed = True
        for executor in list(self._by_thread.values()):
            executor.shutdown(kill_workers=True)
        # loky does not wait for these. If Python exits while one frees its locks, a leak is reported.
        for thread in threading.enumerate():
            if self._by_thread and thread.name == "QueueFeederThread":
                thread.join(_FEEDER_SECONDS)


_open: list[_Sidecars] = []


@contextmanager
def sidecars() -> Iterator[None]:
    """Within the block, functions marked by `holds_gil` move to other processes."""
    _open.append(own := _Sidecars())
    try:
        yield
    finally:
        _open.remove(own)
        own.close()


def _call(function: Callable[..., Any], /, *arguments: Any) -> Any:
    return _open[-1].call(partial(function, *arguments)) if _open else function(*arguments)


def holds_gil(function: Function) -> Function:
    """The function as a task that spends much of its time in Python. On other clusters, nothing changes."""
    return cast(Function, partial(_call, function))
