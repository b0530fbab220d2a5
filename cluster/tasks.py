"""Fan work out to a Dask cluster, or run it in place when there is none."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, cast

from threadpoolctl import threadpool_limits

if TYPE_CHECKING:
    from distributed import Client

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class _Sealed(Generic[Item]):
    """Hides a value from Dask, which would search lists and tuples for tasks and rebuild them."""

    value: Item


def _unseal(sealed: _Sealed[Item]) -> Item:
    return sealed.value


def _run_batch(work: _Sealed[tuple[partial[Outcome], list[Item]]], *arguments: Any) -> list[Outcome]:
    function, items = work.value
    values = [argument.value if isinstance(argument, _Sealed) else argument for argument in arguments]
    return [function(item, *values) for item in items]


def _call(function: Callable[..., Outcome], *arguments: Any) -> Outcome:
    return function(*arguments)


class Tasks:
    """One fit's access to the cluster. Results do not depend on whether there is one.

    `submitted` and `finished` count tasks, for a progress display. `priority` orders this fit's tasks
    against those of the other fits.
    """

    def __init__(self, client: Client | None = None, priority: int = 0) -> None:
        self._client = client
        self._priority = priority
        self.submitted = 0
        self.finished = 0

    def share(self, value: Item) -> Item:
        """Send a large value once. The handle is only good as an argument of `map`, `start` and `run`.

        It travels as a task's result, since scattered data would die with the worker that holds it.
        """
        if self._client is None:
            return value
        return cast(Item, self._client.submit(_unseal, _Sealed(value), pure=False, priority=self._priority))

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
        bound = partial[Outcome](cast("Callable[..., Outcome]", function), **keywords)
        batches = [_Sealed((bound, pending[at : at + batch])) for at in range(0, len(pending), batch)]
        self.submitted += len(batches)
        if self._client is None:
            with threadpool_limits(1):
                outcomes = [outcome for work in batches for outcome in _run_batch(work, *arguments)]
            self.finished += len(batches)
            return lambda: outcomes

        from distributed import Future

        client = self._client
        passed = [value if isinstance(value, Future) else _Sealed(value) for value in arguments]
        futures = client.map(
            _run_batch,
            batches,
            *([value] * len(batches) for value in passed),
            key=[f"batch-{uuid.uuid4().hex}" for _ in batches],
            priority=self._priority,
        )

        def wait() -> list[Outcome]:
            gathered = client.gather(futures)
            self.finished += len(futures)
            return [outcome for outcomes in gathered for outcome in outcomes]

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
        return self.map(
            _call, [partial(cast("Callable[..., Outcome]", function), **keywords)], 1, *arguments
        )[0]
