"""The process's limits: those that an operator sets through the environment, and its memory."""

import atexit
import gc
import os

from electorate.cluster.errors import UsageError


def collect_less_often() -> None:
    """Sweeps over the libraries' modules, as they load and at exit, take a quarter of a small job's time.

    This is for our own programs. A library must leave the collector alone.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _whole_number(variable: str) -> int | None:
    text = os.environ.get(variable, "").strip()
    if text and not (text.isdecimal() and int(text) > 0):
        raise UsageError(f'{variable} is "{text}". Give a whole number above 0, or unset it.')
    return int(text) if text else None


def embedded_threads() -> int | None:
    return _whole_number("ELECTORATE_THREADS")


def scheduler_timeout() -> int:
    """Seconds to wait for the scheduler to answer."""
    return _whole_number("ELECTORATE_SCHEDULER_TIMEOUT") or 30


def worker_timeout() -> int:
    """Seconds to wait while no worker can take our tasks."""
    return _whole_number("ELECTORATE_WORKER_TIMEOUT") or 60


def memory_limit() -> int:
    """The bytes of this machine's memory, or of its container's."""
    from distributed.system import MEMORY_LIMIT

    return MEMORY_LIMIT
