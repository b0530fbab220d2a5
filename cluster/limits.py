"""The limits that an operator sets through the environment."""

import os

from electorate.cluster.errors import UsageError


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
