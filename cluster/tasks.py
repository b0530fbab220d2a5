"""Fan work out to a Dask cluster, or run it in place when there is none."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast
from weakref import WeakSet

from electorate.cluster.threads import one_native_thread

if TYPE_CHECKING:
    from distributed import Client

    from electorate.cluster.batches import Batches

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def _call(function: Callable[..., Outcome], /, *arguments: Any, **keywords: Any) -> Outcome:
    return function(*arguments, **keywords)


class Tasks:
    """One fit's access to the cluster. Results do not depend on whether there is one.

    `submitted` and `finished` count tasks, for a progress display. `priority` orders this fit's tasks
    against those of the other fits. Waiting raises a task's own error, or UnreachableError when the
    scheduler or all workers are lost. `threads` is the cluster's size, if it is known.
    """

    def __init__(self, client: Client | None = None, priority: int = 0, threads: int | None = None) -> None:
        self._client = client
        self._priority = priority
        self.threads = threads
        self.submitted = 0
        self._collected = 0
        self._running: WeakSet[Batches] = WeakSet()
        # A progress display counts from another thread.
        self._counting = threading.Lock()

    @property
    def finished(self) -> int:
        with self._counting:
            return self._collected + sum(batches.finished() for batches in self._running)

    def share(self, value: Item) -> Item:
        """Send a large value once. The handle is only good as an argument of `map`, `start` and `run`.

        It travels as a task's result, since scattered data would die with the worker that holds it.
        """
        if self._client is None:
            return value

        from electorate.cluster.batches import share

        return cast(Item, share(self._client, self._priority, value))

    def start(
        self,
        function: Callable[Concatenate[Item, Arguments], Outcome],
        items: Iterable[Item],
        batch: int = 1,
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Callable[[], list[Outcome]]:
        """Begin `function(item, *arguments)` for each item, and return a call that waits for the outcomes.

        A task costs about 2 ms, so give it `batch` items that take 50 ms or more together.
        """
        pending = list(items)
        batches = [pending[at : at + batch] for at in range(0, len(pending), batch)]
        self.submitted += len(batches)
        if self._client is None or not batches:
            outcomes: list[Outcome] = []
            with one_native_thread():
                for some in batches:
                    outcomes += [function(item, *arguments, **keywords) for item in some]
                    self._collected += 1
            return lambda: outcomes

        from electorate.cluster.batches import Batches

        running = Batches(self._client, self._priority, function, batches, arguments, keywords)
        with self._counting:
            self._running.add(running)

        @cache
        def wait() -> list[Outcome]:
            outcomes = running.outcomes()
            with self._counting:
                self._running.discard(running)
                self._collected += len(batches)
            return outcomes

        return wait

    def map(
        self,
        function: Callable[Concatenate[Item, Arguments], Outcome],
        items: Iterable[Item],
        batch: int = 1,
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> list[Outcome]:
        """`function(item, *arguments)` for each item, in the items' order."""
        return self.start(function, items, batch, *arguments, **keywords)()

    def run(
        self,
        function: Callable[Arguments, Outcome],
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Outcome:
        """One call on a worker, which keeps heavy work off the submitter."""
        return self.map(_call, [function], 1, *arguments, **keywords)[0]
