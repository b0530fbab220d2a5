"""Batches of calls as Dask tasks.

Everything travels as pickled bytes. The scheduler then neither imports our code nor rebuilds our data,
and Dask cannot mistake a tuple or a string for a task.
"""

import operator
import pickle
import threading
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
from dask._expr import LLGExpr
from dask.sizeof import sizeof
from dask.task_spec import Task, TaskRef
from distributed import Client, Future, KilledWorker
from distributed.client import FutureCancelledError
from distributed.protocol.pickle import dumps
from distributed.scheduler import NoValidWorkerError, NoWorkerError

from electorate.cluster.errors import ElectorateError, UnreachableError
from electorate.cluster.imports import unpickle
from electorate.cluster.threads import limit_worker_thread
from electorate.cluster.watch import scheduler_lost, watch_of

# A call up to this size goes with each batch; a larger one is worth the delay of a task of its own.
_INLINE_BYTES = 20_000
# Dask's configuration is global, so threads take turns at changing it.
_submitting = threading.Lock()


@dataclass(frozen=True)
class _Shared:
    """Stands for the task's dependency at this index."""

    index: int


@dataclass(frozen=True)
class _Parcel:
    """A task's result. Dask's own transport leaves arrays unaligned, which makes Numba compile anew."""

    value: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (dumps(self.value),)

    def __sizeof__(self) -> int:
        return int(sizeof(self.value))


def _opened(pickled: bytes) -> _Parcel:
    return _Parcel(unpickle(pickled))


def _run_batch(call: _Parcel, pickled_items: bytes, *shared: _Parcel) -> _Parcel:
    def filled(value: Any) -> Any:
        return shared[value.index].value if isinstance(value, _Shared) else value

    function, arguments, keywords = call.value
    arguments = [filled(value) for value in arguments]
    keywords = {name: filled(value) for name, value in keywords.items()}
    items = unpickle(pickled_items)
    limit_worker_thread()
    return _Parcel([function(item, *arguments, **keywords) for item in items])


def _on_worker(function: Callable[..., _Parcel], *arguments: object) -> tuple[Any, ...]:
    """This call, in terms that name none of our code to the scheduler."""
    return operator.call, Task(None, pickle.loads, dumps(function)), *arguments


def _submit(client: Client, priority: int, calls: Sequence[tuple[Any, ...]]) -> list[Future[Any]]:
    prefix = f"{watch_of(client).name}-{uuid.uuid4().hex}"
    # Among equal tasks, Dask starts with the last key in the alphabet.
    keys = [f"{prefix}-{countdown:07}" for countdown in range(len(calls), 0, -1)]
    # Dask queues a "data producer" for the first free thread. It would pile other tasks on the worker
    # that holds their shared values.
    tasks = {key: Task(key, *call, _data_producer=True) for key, call in zip(keys, calls, strict=True)}
    # Without a token Dask hashes the graph, which takes seconds when it holds a large value.
    graph = LLGExpr(tasks, _determ_token=prefix)
    # The warning is about data that is repeated in a graph, or that workers could read themselves.
    with _submitting, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        return list(client.get(graph, keys, sync=False, priority=priority, fifo_timeout=0))


def share(client: Client, priority: int, value: object) -> Future[Any]:
    """The value as a task's result, which Dask makes again if the worker that holds it dies."""
    return _submit(client, priority, [_on_worker(_opened, dumps(value))])[0]


class Batches:
    """The running tasks of one fan-out. Dropping the object cancels them."""

    def __init__(
        self,
        client: Client,
        priority: int,
        function: Callable[..., Any],
        batches: Sequence[Sequence[Any]],
        arguments: Sequence[Any],
        keywords: dict[str, Any],
    ) -> None:
        shared: list[Future[Any]] = []

        def marked(value: Any) -> Any:
            if not isinstance(value, Future):
                return value
            shared.append(value)
            return _Shared(len(shared) - 1)

        pickled = dumps(
            (
                function,
                [marked(value) for value in arguments],
                {name: marked(value) for name, value in keywords.items()},
            )
        )
        call: Task | TaskRef = Task(None, *_on_worker(_opened, pickled))
        if len(batches) > 1 and len(pickled) > _INLINE_BYTES:
            [holder] = _submit(client, priority, [_on_worker(_opened, pickled)])
            call = TaskRef(holder.key)
        inputs = [TaskRef(future.key) for future in shared]
        self._client = client
        self._finished = 0
        self._watch = watch_of(client)
        self._futures = _submit(
            client, priority, [_on_worker(_run_batch, call, dumps(batch), *inputs) for batch in batches]
        )

    def finished(self) -> int:
        """It never goes down, though results may be lost with a worker and are released at the end."""
        self._finished = max(self._finished, sum(future.status == "finished" for future in self._futures))
        return self._finished

    def outcomes(self) -> list[Any]:
        """Wait for all outcomes, or raise the first error and cancel the other tasks."""
        gather = partial(self._client.gather, self._futures, asynchronous=True)
        try:
            return [outcome for parcel in self._watch.wait(self._client, gather) for outcome in parcel.value]
        except KilledWorker as error:
            raise ElectorateError(
                f"{error.allowed_failures + 1} workers died while running one task, the last being "
                f'"{error.last_worker.name}". They may need more memory; see their logs.'
            ) from error
        except (NoWorkerError, NoValidWorkerError) as error:
            raise UnreachableError(
                f"The Dask scheduler at {self._watch.address} had no worker for this job for "
                f"{error.timeout:g} s, its no-workers-timeout. Start workers with this job's code."
            ) from error
        except (FutureCancelledError, OSError) as error:
            if any(future.status == "error" for future in self._futures):
                raise
            raise scheduler_lost(self._watch.address) from error
        finally:
            # A traceback would keep the futures, and with them the tasks, alive.
            for future in self._futures:
                future.release()
