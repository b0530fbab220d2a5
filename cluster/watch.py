"""Wait on a cluster without hanging: Dask alone waits for ever on lost workers or a silent scheduler."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent import futures
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from distributed import Client

from electorate.cluster.embedded import EMBEDDED
from electorate.cluster.errors import UnreachableError, UsageError
from electorate.cluster.limits import scheduler_timeout, worker_timeout
from electorate.cluster.logs import event
from electorate.cluster.version import CODE, installation

Answer = TypeVar("Answer")

CHECK_SECONDS = 1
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


def _awaited(call: Callable[[], Answer], check: Callable[[], None]) -> Answer:
    """Make a blocking call in a thread that is left behind if `check` raises."""
    answer: futures.Future[Answer] = futures.Future()

    def calling() -> None:
        try:
            answer.set_result(call())
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=calling, daemon=True).start()
    while not futures.wait([answer], CHECK_SECONDS).done:
        check()
    return answer.result()


class Watch:
    """The health of one client's cluster, shared by all the threads that wait on it."""

    def __init__(self, client: Client) -> None:
        self.address = str(getattr(client.scheduler, "address", "an address that is now closed"))
        self._lock = threading.Lock()
        self._workers: dict[str, dict[str, Any]] = {}
        self._refused: dict[str, str] = {}
        self._warned: set[str] = set()
        self._checked = self._last_ready = -float("inf")
        self._trouble: UnreachableError | None = None
        self._lacks_workers = False

    def wait(self, client: Client, call: Callable[[], Answer]) -> Answer:
        """Make a call to the cluster, for as long as it is fit to answer."""
        try:
            return _awaited(call, partial(self.check, client))
        except OSError as error:
            raise scheduler_lost(self.address) from error

    def refuse(self, address: str, name: str, found: dict[str, str]) -> None:
        """Note a worker that turned a task down, since its code or libraries would give other answers."""
        part, ours = next((part, ours) for part, ours in installation().items() if found.get(part) != ours)
        reason = f'worker "{name}" runs {part} {found.get(part)}, not {ours}'
        with self._lock:
            self._refused[address] = reason
            if reason not in self._warned:
                self._warned.add(reason)
                fields = event("worker_refused", worker=name, code=found[CODE])
                logger.warning("Refused: %s. It runs none of this job's tasks.", reason, extra=fields)

    def preferred_workers(self) -> list[str] | None:
        """Where to send tasks while some worker is refused. None means anywhere."""
        with self._lock:
            return self._ready() if self._refused else None

    def _ready(self) -> list[str]:
        running = [address for address, facts in self._workers.items() if facts["status"] == "running"]
        return [address for address in running if address not in self._refused]

    def check(self, client: Client) -> None:
        """Raise UnreachableError if the scheduler is gone, or no worker could help for too long."""
        self._require_connection(client)
        if getattr(client.cluster, "name", None) == EMBEDDED:
            return  # Its workers are threads of this very process.
        with self._lock:
            unwatched = time.monotonic() - self._checked
            if unwatched > _FORGET_SECONDS:
                self._last_ready, self._refused = time.monotonic(), {}
            # A worker may have joined a moment ago, so the lack of one is never taken from memory.
            if unwatched > CHECK_SECONDS or self._lacks_workers:
                try:
                    self._count_workers(client)
                    self._trouble = self._shortage()
                    self._lacks_workers = self._trouble is not None
                except UnreachableError as error:
                    self._trouble, self._lacks_workers = error, False
                self._checked = time.monotonic()
            if self._trouble:
                raise UnreachableError(*self._trouble.args)

    def _require_connection(self, client: Client) -> None:
        if client.status != "running":
            raise scheduler_lost(self.address)

    def _count_workers(self, client: Client) -> None:
        deadline = time.monotonic() + scheduler_timeout()

        def check() -> None:
            self._require_connection(client)
            if time.monotonic() > deadline:
                raise UnreachableError(
                    f"The Dask scheduler at {self.address} did not answer for {scheduler_timeout()} s. "
                    "Restart it, or raise ELECTORATE_SCHEDULER_TIMEOUT."
                )

        self._workers = _awaited(partial(client.scheduler_info, n_workers=-1), check).get("workers", {})
        self._refused = {address: why for address, why in self._refused.items() if address in self._workers}

    def _shortage(self) -> UnreachableError | None:
        if self._ready():
            self._last_ready = time.monotonic()
        if time.monotonic() - self._last_ready < worker_timeout():
            return None
        start, period = f"The Dask scheduler at {self.address} had no", f"for {worker_timeout()} s"
        if paused := [f'"{one["name"]}"' for one in self._workers.values() if one["status"] == "paused"]:
            return UnreachableError(
                f"{start} running worker {period}: Dask has paused {', '.join(paused)} for lack of memory. "
                "Restart the workers with a higher --memory-limit."
            )
        if self._refused:
            return UnreachableError(
                f"{start} worker with this job's code {period}: {'; '.join(sorted(self._refused.values()))}. "
                "Install the same versions everywhere, and restart the workers."
            )
        return no_workers(self.address)


_watches: WeakKeyDictionary[Client, Watch] = WeakKeyDictionary()


def watch_of(client: Client) -> Watch:
    """The client's Watch, just checked."""
    if client.asynchronous:
        raise UsageError("Fitting blocks, so it needs a Client made without asynchronous=True.")
    watch = _watches.setdefault(client, Watch(client))
    watch.check(client)
    return watch
