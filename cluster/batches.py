"""Batches of calls as Dask tasks.

Everything travels as pickled bytes. The scheduler then neither imports our code nor rebuilds our data,
and Dask cannot mistake a tuple or a string for a task.
"""

from __future__ import annotations

import io
import operator
import pickle
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import dask
from dask.task_spec import DataNode, GraphNode, Task, TaskRef
from distributed import Client, Future, KilledWorker
from distributed.client import FutureCancelledError
from distributed.protocol.pickle import dumps
from distributed.scheduler import NoValidWorkerError, NoWorkerError

from electorate.cluster.errors import ElectorateError, UnreachableError
from electorate.cluster.imports import unpickle
from electorate.cluster.version import installation
from electorate.cluster.watch import CHECK_SECONDS, scheduler_lost, watch_of
from electorate.cluster.worker import Dependency

# A call up to this size goes with each batch; a larger one is worth the delay of a task of its own.
_INLINE_BYTES = 20_000
# A batch may kill its workers before it can say so, as when its data does not fit in their memory.
_MOST_ISOLATED_TRIES = 10
# Dask's configuration is global, so threads take turns at changing it.
_submitting = threading.Lock()


@cache
def _entry_point() -> bytes:
    """What a worker runs first. Being local, it is pickled by value, and needs none of our code."""
    expected = installation()

    def checked(*arguments: Any) -> Any:
        from distributed import get_worker

        try:
            from electorate.cluster.version import installation

            found = installation()
        except Exception as error:
            found = {"project code": f"none ({error})"}
        if found != expected:
            return {"address": get_worker().address, "name": str(get_worker().name), "found": found}

        from electorate.cluster.worker import run_batch

        return run_batch(*arguments)

    return bytes(dumps(checked))


class _Unhashed:
    """Bytes that travel as bytes, but are spared the hashing that Dask gives a graph to name it."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def __dask_tokenize__(self) -> int:
        return id(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (self._content,)


def _queued(key: str, pickled: bytes, function: Callable[..., Any], *arguments: object) -> GraphNode:
    """A task that Dask queues for the first free thread, as it does all that hold data of their own.

    It would pile other tasks on the worker that holds their dependencies.
    """
    return Task.fuse(DataNode("data", _Unhashed(pickled)), Task(key, function, *arguments, TaskRef("data")))


def _submit(
    client: Client, tasks: Mapping[str, GraphNode], priority: int, **options: Any
) -> list[Future[Any]]:
    # The warning is about data that is repeated in a graph, or that workers could read themselves.
    with _submitting, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        return list(
            client.get(dict(tasks), list(tasks), sync=False, priority=priority, fifo_timeout=0, **options)
        )


def _keys(count: int) -> list[str]:
    """Among equal tasks, Dask starts with the last key in the alphabet."""
    prefix = f"electorate-{uuid.uuid4().hex}"
    return [f"{prefix}-{countdown:07}" for countdown in range(count, 0, -1)]


class Shared:
    """A value as a task's result, which Dask makes again if the worker that holds it dies."""

    def __init__(self, client: Client, priority: int, pickled: bytes) -> None:
        self._client, self._priority, self._pickled = client, priority, pickled
        self._future: Future[Any] | None = None

    def reference(self) -> TaskRef:
        # Dask gives up on a task that stood beside too many deaths.
        if self._future is None or self._future.status == "error":
            [key] = _keys(1)
            [self._future] = _submit(
                self._client, {key: _queued(key, self._pickled, io.BytesIO)}, self._priority
            )
        return TaskRef(self._future.key)


def share(client: Client, priority: int, value: object) -> Shared:
    return Shared(client, priority, dumps(value))


class Batches:
    """The running tasks of one fan-out. Dropping the object cancels them.

    Dask blames a worker's death on every task that the worker held, even when it was evicted. So a batch
    that Dask gives up on is only a suspect. It is run again in isolation, while the others wait.
    """

    def __init__(
        self,
        client: Client,
        priority: int,
        function: Callable[..., Any],
        batches: Sequence[Sequence[Any]],
        arguments: Sequence[Any],
        keywords: dict[str, Any],
    ) -> None:
        self._client, self._priority, self._batches = client, priority, batches
        self._watch = watch_of(client)
        self._shared: list[Shared] = []

        def marked(value: Any) -> Any:
            if not isinstance(value, Shared):
                return value
            self._shared.append(value)
            return Dependency(len(self._shared) - 1)

        call = dumps(
            (function, [*map(marked, arguments)], {name: marked(keywords[name]) for name in keywords})
        )
        self._call = (
            Shared(client, priority, call) if len(batches) > 1 and len(call) > _INLINE_BYTES else call
        )
        self._outcomes: dict[int, list[Any]] = {}
        self._running: dict[int, Future[Any]] = {}
        self._suspect: int | None = None
        self._tries: Counter[int] = Counter()
        self._name = uuid.uuid4().hex
        self._finished = 0
        self._start_idle()

    def finished(self) -> int:
        """It never goes down, though results may be lost with a worker."""
        ended = [place for place, future in list(self._running.items()) if future.status == "finished"]
        self._finished = max(self._finished, len({*ended, *self._outcomes}))
        return self._finished

    def outcomes(self) -> list[Any]:
        """Wait for all outcomes, or raise the first error and cancel the other tasks."""
        try:
            while len(self._outcomes) < len(self._batches):
                self._watch.check(self._client)
                self._start_idle()
                self._wait_a_while()
                self._collect()
        finally:
            # A traceback would keep the futures, and with them the tasks, alive.
            self._cancel()
        return [outcome for place in range(len(self._batches)) for outcome in self._outcomes[place]]

    def _start_idle(self) -> None:
        if self._suspect in self._outcomes:
            self._suspect = None
        wanted = range(len(self._batches)) if self._suspect is None else [self._suspect]
        idle = [place for place in wanted if place not in self._outcomes and place not in self._running]
        if not idle or (workers := self._watch.preferred_workers()) == []:
            return
        call = self._call.reference() if isinstance(self._call, Shared) else _Unhashed(self._call)
        isolation = None if self._suspect is None else f"electorate-{self._name}-{self._suspect}"
        common = (
            Task(None, pickle.loads, _entry_point()),
            isolation,
            call,
            *map(Shared.reference, self._shared),
        )
        tasks = {
            key: _queued(key, dumps(self._batches[place]), operator.call, *common)
            for key, place in zip(_keys(len(idle)), idle, strict=True)
        }
        # Loosely, so that a worker which replaces one of these can take its tasks.
        placement = {"workers": workers, "allow_other_workers": True} if workers else {}
        self._running |= zip(idle, _submit(self._client, tasks, self._priority, **placement), strict=True)

    def _wait_a_while(self) -> None:
        deadline = time.monotonic() + CHECK_SECONDS
        if not self._running:
            time.sleep(CHECK_SECONDS / 10)
        # Tasks start in order, so once the last has ended there is seldom another to wait for.
        with suppress(TimeoutError, FutureCancelledError):
            for future in reversed(self._running.values()):
                if not future.done():
                    future.exception(timeout=max(deadline - time.monotonic(), 0.001))

    def _collect(self) -> None:
        finished = {place: future for place, future in self._running.items() if future.status == "finished"}
        # A result may be lost on the way, and its task's state then shows what became of it.
        with suppress(KilledWorker, FutureCancelledError):
            gather = partial(self._client.gather, finished)
            for place, answer in (self._watch.wait(self._client, gather) if finished else {}).items():
                self._accept(place, answer)
        for place, future in self._running.items():
            if future.cancelled():
                raise scheduler_lost(self._watch.address)
            if future.status == "error":
                return self._handle(place, future.exception())
        return None

    def _accept(self, place: int, answer: bytes | dict[str, Any]) -> None:
        if isinstance(answer, dict):
            self._watch.refuse(**answer)
        elif isinstance(outcomes := unpickle(answer), ElectorateError):
            raise outcomes
        else:
            self._outcomes[place] = outcomes
        self._running.pop(place).release()

    def _handle(self, place: int, error: BaseException) -> None:
        if isinstance(error, NoWorkerError | NoValidWorkerError):
            raise UnreachableError(
                f"The Dask scheduler at {self._watch.address} had no worker for this job for "
                f"{error.timeout:g} s, its no-workers-timeout. Start workers with this job's code."
            ) from error
        if not isinstance(error, KilledWorker):
            raise error.with_traceback(self._running[place].traceback())
        self._tries[place] += 1
        if self._tries[place] > _MOST_ISOLATED_TRIES:
            raise ElectorateError(
                f'Workers kept dying before one task could end, the last being "{error.last_worker.name}". '
                "They may need more memory; see their logs."
            ) from error
        self._suspect = place
        self._cancel()

    def _cancel(self) -> None:
        while self._running:
            self._running.popitem()[1].release()
