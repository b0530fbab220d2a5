"""The workers' side of a batch of calls."""

import asyncio
import io
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from distributed import Worker, WorkerPlugin, get_worker
from distributed.protocol.pickle import dumps

from electorate.cluster.errors import ElectorateError
from electorate.cluster.imports import unpickle
from electorate.cluster.threads import limit_worker_thread

# One death in isolation may still be a machine's that was taken away without notice.
_DEATHS_TO_CONVICT = 2

_values: WeakKeyDictionary[io.BytesIO, Any] = WeakKeyDictionary()
_unpickling = threading.Lock()


@dataclass(frozen=True)
class Dependency:
    """Stands for the task's shared value at this index."""

    index: int


def run_batch(isolation: str | None, call: bytes | io.BytesIO, *parts: Any) -> bytes:
    """The pickled outcomes, or error of ours. `parts` are the shared values, and last the items.

    Dask would log a raised error with its traceback, and its own transport leaves arrays unaligned, which
    makes Numba compile anew.
    """
    *shared, items = parts

    def filled(value: Any) -> Any:
        return _opened(shared[value.index]) if isinstance(value, Dependency) else value

    try:
        with _turns.taken(alone=bool(isolation)), _on_trial(isolation) if isolation else nullcontext():
            function, arguments, keywords = _opened(call)
            arguments = [filled(value) for value in arguments]
            keywords = {name: filled(value) for name, value in keywords.items()}
            items = unpickle(items)
            limit_worker_thread()
            return bytes(dumps([function(item, *arguments, **keywords) for item in items]))
    except ElectorateError as error:
        return bytes(dumps(error))


def _opened(pickled: bytes | io.BytesIO) -> Any:
    """A shared value is unpickled once, and kept for as long as Dask keeps its bytes."""
    if isinstance(pickled, bytes):
        return unpickle(pickled)
    with _unpickling:
        if pickled not in _values:
            _values[pickled] = unpickle(pickled.getvalue())
        return _values[pickled]


class _Turns:
    """A process's batches run side by side, except that one in isolation runs alone."""

    def __init__(self) -> None:
        self._door = threading.Lock()
        self._left = threading.Condition()
        self._inside = 0

    @contextmanager
    def taken(self, alone: bool) -> Iterator[None]:
        with self._door if alone else nullcontext():
            with nullcontext() if alone else self._door, self._left:
                self._left.wait_for(lambda: not (alone and self._inside))
                self._inside += 1
            try:
                yield
            finally:
                with self._left:
                    self._inside -= 1
                    self._left.notify_all()


_turns = _Turns()


class _Acquittal(WorkerPlugin):
    """Takes back a death counted in advance. An evicted worker tears it down; a killed one cannot."""

    def __init__(self, key: str, deaths: list[str]) -> None:
        self._key, self._deaths = key, deaths

    async def teardown(self, worker: Worker) -> None:
        await worker.scheduler.set_metadata(keys=[self._key], value=self._deaths)


@contextmanager
def _on_trial(key: str) -> Iterator[None]:
    """Count on the scheduler the workers that die inside this block, and refuse to enter it after a few."""
    worker: Any = get_worker()

    def awaited(call: Coroutine[Any, Any, Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(call, worker.loop.asyncio_loop).result()

    deaths = list(awaited(worker.scheduler.get_metadata(keys=[key], default=[])))
    if len(deaths) >= _DEATHS_TO_CONVICT:
        raise ElectorateError(
            f'One task keeps killing workers, even when it runs alone, the last being "{deaths[-1]}". '
            "They may need more memory; see their logs."
        )
    awaited(worker.plugin_add(_Acquittal(key, deaths), name=key))
    awaited(worker.scheduler.set_metadata(keys=[key], value=[*deaths, str(worker.name)]))
    try:
        yield
    finally:
        if key in worker.plugins:
            awaited(worker.plugin_remove(key))
