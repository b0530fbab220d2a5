"""Wait on a cluster without hanging: Dask alone waits for ever on lost workers or a silent scheduler."""

import asyncio
import logging
import threading
import time
import uuid
from collections.abc import Awaitable, Callable
from concurrent import futures
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from distributed import Client
from distributed.protocol.pickle import dumps

from electorate.cluster.errors import UnreachableError, UsageError
from electorate.cluster.gate import Census, Gate
from electorate.cluster.limits import scheduler_timeout, worker_timeout
from electorate.cluster.logs import event
from electorate.cluster.version import code_version

Answer = TypeVar("Answer")

_CHECK_SECONDS = 1
# After this long without a check, nobody was waiting, and earlier trouble no longer counts.
_FORGET_SECONDS = 5

logger = logging.getLogger(__name__)


def scheduler_lost(address: str) -> UnreachableError:
    return UnreachableError(
        f"Lost the connection to the Dask scheduler at {address}. Run the job again once it is back."
    )


def no_workers(address: str) -> UnreachableError:
    return UnreachableError(
        f"The Dask scheduler at {address} had no running worker for {worker_timeout()} s. "
        "Start workers, or raise ELECTORATE_WORKER_TIMEOUT."
    )


def _refusal(name: str, version: str) -> str:
    return f'worker "{name}" runs project code {version}, not {code_version()}'


class Watch:
    """The health of one connection to a scheduler, shared by all the threads that wait on it.

    Task keys must start with `name`, so that the Gate knows them.
    """

    def __init__(self, client: Client) -> None:
        self.name = f"electorate-{uuid.uuid4().hex}"
        self.address = str(getattr(client.scheduler, "address", "an address that is now closed"))
        self._lock = threading.Lock()
        self._gated = self._lacks_workers = False
        self._named: set[str] = set()
        self._checked = self._last_ready = -float("inf")
        self._trouble: UnreachableError | None = None

    def wait(self, client: Client, call: Callable[[], Awaitable[Answer]]) -> Answer:
        """Await `call()` on the client's loop, for as long as the cluster is fit to answer."""
        return self._await(client, call, lambda: self.check(client))

    def check(self, client: Client) -> None:
        """Raise UnreachableError if the scheduler is gone, or no worker could help for too long."""
        self._require_connection(client)
        if self.address.startswith("inproc://"):
            return  # Its workers are threads of this very process.
        with self._lock:
            unwatched = time.monotonic() - self._checked
            if unwatched > _FORGET_SECONDS:
                self._last_ready = time.monotonic()
            # A worker may have joined a moment ago, so the lack of one is never taken from memory.
            if unwatched > _CHECK_SECONDS or self._lacks_workers:
                try:
                    self._trouble = self._judge(self._census(client))
                    self._lacks_workers = self._trouble is not None
                except UnreachableError as error:
                    self._trouble, self._lacks_workers = error, False
                self._checked = time.monotonic()
            if self._trouble:
                raise UnreachableError(*self._trouble.args)

    def _require_connection(self, client: Client) -> None:
        if client.status != "running" or _watches.get(client.scheduler_comm) is not self:
            raise scheduler_lost(self.address)

    def _await(
        self, client: Client, call: Callable[[], Awaitable[Answer]], check: Callable[[], None]
    ) -> Answer:
        async def called() -> Answer:
            return await call()

        self._require_connection(client)
        loop: Any = client.loop
        answer = asyncio.run_coroutine_threadsafe(called(), loop.asyncio_loop)
        # A call that we give up on is left to end by itself: a cancelled `gather` logs tracebacks.
        while not futures.wait([answer], _CHECK_SECONDS).done:
            check()
        return answer.result()

    def _census(self, client: Client) -> Census:
        scheduler: Any = client.scheduler
        deadline = time.monotonic() + scheduler_timeout()

        async def ask() -> Any:
            if not self._gated:
                gate = dumps(Gate(self.name, client.id, code_version()))
                await scheduler.register_scheduler_plugin(plugin=gate, name=self.name, idempotent=True)
                self._gated = True
            return await getattr(scheduler, self.name)()

        def check() -> None:
            self._require_connection(client)
            if time.monotonic() > deadline:
                raise UnreachableError(
                    f"The Dask scheduler at {self.address} did not answer for {scheduler_timeout()} s. "
                    "Restart it, or raise ELECTORATE_SCHEDULER_TIMEOUT."
                )

        try:
            census: Census = self._await(client, ask, check)
        except OSError as error:
            raise scheduler_lost(self.address) from error
        return census

    def _judge(self, census: Census) -> UnreachableError | None:
        refused = census["refused"]
        for name in sorted(refused.keys() - self._named):
            logger.warning(
                "Refused: %s. It gets none of this job's tasks.",
                _refusal(name, refused[name]),
                extra=event("worker_refused", worker=name, code=refused[name]),
            )
        self._named |= refused.keys()
        if census["ready"]:
            self._last_ready = time.monotonic()
        if time.monotonic() - self._last_ready < worker_timeout():
            return None
        if not refused:
            return no_workers(self.address)
        reasons = "; ".join(_refusal(name, version) for name, version in sorted(refused.items()))
        return UnreachableError(
            f"The Dask scheduler at {self.address} had no worker with this job's code for "
            f"{worker_timeout()} s: {reasons}. Install the same version everywhere, and restart the workers."
        )


# Kept by connection, since a client that reconnects may meet a new scheduler, which has no Gate.
_watches: WeakKeyDictionary[Any, Watch] = WeakKeyDictionary()


def watch_of(client: Client) -> Watch:
    """The Watch of the client's present connection, just checked."""
    if client.asynchronous:
        raise UsageError("Fitting blocks, so it needs a Client made without asynchronous=True.")
    watch = Watch(client)
    if (connection := client.scheduler_comm) is not None:
        watch = _watches.setdefault(connection, watch)
    watch.check(client)
    return watch
