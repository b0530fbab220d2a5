"""Find the cluster to run on."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from electorate.cluster.errors import UnreachableError, UsageError

if TYPE_CHECKING:
    from distributed import Client


def _threads_from_environment() -> int | None:
    text = os.environ.get("ELECTORATE_THREADS", "").strip()
    if text and not (text.isdecimal() and int(text) > 0):
        raise UsageError(f'ELECTORATE_THREADS is "{text}". Give a whole number above 0, or unset it.')
    return int(text) if text else None


def _remote_client(address: str) -> Client:
    from distributed import Client

    try:
        return Client(address)
    except OSError as error:
        raise UnreachableError(f"No Dask scheduler answered at {address}: {error}") from error


@contextmanager
def connected(address: str | None = None, threads: int | None = None) -> Iterator[Client]:
    """Yield the default Client, making one for the length of the block if there is none.

    Args:
        address: The scheduler; else DASK_SCHEDULER_ADDRESS; else a cluster embedded in this process.
        threads: The embedded cluster's threads; else ELECTORATE_THREADS; else one for each usable core.

    Raises:
        UnreachableError: No scheduler answered in time.
        UsageError: The address or a setting is malformed.
    """
    from distributed import Client, default_client
    from threadpoolctl import threadpool_limits

    from electorate.cluster.embedded import embedded_cluster

    client = None
    with suppress(ValueError):
        client = default_client()
    with ExitStack() as stack:
        if client is None:
            if address := address or os.environ.get("DASK_SCHEDULER_ADDRESS"):
                client = stack.enter_context(_remote_client(address))
            else:
                stack.enter_context(threadpool_limits(1))
                cluster = stack.enter_context(embedded_cluster(threads or _threads_from_environment()))
                client = stack.enter_context(Client(cluster))
        yield client
