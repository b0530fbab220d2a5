"""Find the cluster to run on."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from electorate.cluster.errors import UnreachableError, UsageError
from electorate.cluster.limits import embedded_threads, scheduler_timeout, worker_timeout

if TYPE_CHECKING:
    from distributed import Client

# Dask keeps each connection's last 1,000 messages, and with them the data of fits that ended long ago.
_NO_MESSAGE_LOGS = {"distributed.admin.low-level-log-length": 0}


def _check_settings(address: str) -> None:
    """Dask would report these faults obscurely, and leave its broken Client as the default."""
    from distributed import Security
    from distributed.comm.addressing import get_address_host_port, parse_address

    try:
        get_address_host_port(address)
    except ValueError as error:
        raise UsageError(f"{address} is not an address such as tcp://host:8786 ({error}).") from error
    try:
        settings = Security().get_connection_args("client")
    except OSError as error:
        raise UsageError(
            f"The files that DASK_DISTRIBUTED__COMM__TLS__* name cannot be used: {error}."
        ) from error
    scheme, _ = parse_address(address)
    if scheme == "tls" and settings["ssl_context"] is None:
        raise UsageError(
            f"{address} needs a certificate. Set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, "
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY."
        )
    if scheme == "tcp" and settings["require_encryption"]:
        raise UsageError(f"Dask's settings require encryption, so start {address} with tls://.")


def _connect(address: str) -> Client:
    from distributed import Client
    from distributed.comm.core import FatalCommClosedError

    _check_settings(address)
    try:
        return Client(address, timeout=scheduler_timeout())
    except FatalCommClosedError as error:
        raise UnreachableError(
            f"The TLS handshake with the Dask scheduler at {address} failed: {error.__cause__ or error}. "
            "Both sides need certificates from the same authority."
        ) from error
    except OSError as error:
        raise UnreachableError(
            f"No Dask scheduler answered at {address} within {scheduler_timeout()} s. "
            "Check the address and the TLS settings, or raise ELECTORATE_SCHEDULER_TIMEOUT."
        ) from error


def _await_worker(client: Client, address: str) -> None:
    """The script's own calls to Dask would wait for ever on a cluster without workers."""
    from electorate.cluster.watch import no_workers, scheduler_lost

    async def first_worker() -> None:
        demand = None
        while not await client.nthreads():
            # A cluster that scales from zero starts workers only for a task. This one never runs.
            demand = demand or client.submit(int, pure=False, workers=[client.id])
            await asyncio.sleep(0.1)

    try:
        client.sync(first_worker, callback_timeout=worker_timeout())
    except TimeoutError:
        raise no_workers(address) from None
    except OSError as error:
        raise scheduler_lost(address) from error


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    return not isinstance(record.msg, asyncio.CancelledError)


@contextmanager
def _remote_client(address: str) -> Iterator[Client]:
    from distributed.client import FutureCancelledError
    from distributed.comm.core import CommClosedError

    from electorate.cluster.watch import scheduler_lost

    # Closing a client that is trying to reconnect would log a traceback.
    logging.getLogger("distributed.client").addFilter(_is_no_cancellation)
    with _connect(address) as client:
        connection = client.scheduler_comm.comm
        _await_worker(client, address)
        try:
            yield client
        except (CommClosedError, FutureCancelledError) as error:
            if connection.closed():
                raise scheduler_lost(address) from error
            raise


@contextmanager
def connected(address: str | None = None, threads: int | None = None) -> Iterator[Client]:
    """Yield the default Client, making one for the length of the block if there is none.

    Args:
        address: The scheduler; else DASK_SCHEDULER_ADDRESS; else a cluster embedded in this process.
        threads: The embedded cluster's threads; else ELECTORATE_THREADS; else one for each usable core.

    Raises:
        UnreachableError: No scheduler answered in time, or it got no worker in time.
        UsageError: The address or a setting is malformed.
    """
    import dask
    from distributed import Client, default_client

    from electorate.cluster.embedded import embedded_cluster
    from electorate.cluster.threads import limit_process

    client = None
    with suppress(ValueError):
        client = default_client()
    with ExitStack() as stack:
        if client is None:
            limit_process()
            stack.enter_context(dask.config.set(_NO_MESSAGE_LOGS))
            if address := address or os.environ.get("DASK_SCHEDULER_ADDRESS"):
                client = stack.enter_context(_remote_client(address))
            else:
                cluster = stack.enter_context(embedded_cluster(threads or embedded_threads()))
                client = stack.enter_context(Client(cluster))
        yield client
