"""Run a plan's fits side by side, a bounded number at a time."""

from __future__ import annotations

import heapq
import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from graphlib import TopologicalSorter
from queue import SimpleQueue
from typing import TYPE_CHECKING

from electorate.cluster.errors import ElectorateError, UnreachableError
from electorate.cluster.store.records import Outcome
from electorate.cluster.tasks import Tasks
from electorate.jobs.core.wording import error_text
from electorate.jobs.runner.plan import Plan, PlannedFit
from electorate.jobs.runner.progress import Progress

if TYPE_CHECKING:
    from distributed import Client

Work = Callable[[PlannedFit, Tasks, Mapping[str, Outcome]], Outcome]

log = logging.getLogger(__name__)

NARROWEST, WIDEST = 4, 64
_ASK_EVERY_SECONDS = 5


class _Window:
    """Enough fits to keep every worker thread busy while some fits read, gather or write."""

    def __init__(self, client: Client | None) -> None:
        self._client = client
        self.threads = 0
        self._asked = -math.inf

    def width(self) -> int:
        """Follows a cluster that grows. A scheduler that is silent is for the fits to find."""
        if self._client and time.monotonic() - self._asked > _ASK_EVERY_SECONDS:
            with suppress(OSError):
                threads = self._client.sync(self._client.nthreads, callback_timeout=_ASK_EVERY_SECONDS)
                self.threads = sum(threads.values())
            self._asked = time.monotonic()
        return min(max(NARROWEST, self.threads + 2), WIDEST)


def run_fits(plan: Plan, work: Work, client: Client | None, progress: Progress) -> dict[str, Outcome]:
    """Each fit's outcome, in the plan's order. A fit starts once its upstream fits end and a place is free.

    Only the fits in the window hold data, so memory does not grow with the plan. Earlier fits get the
    workers first, so a killed run leaves whole fits behind and few halves.

    Raises:
        UnreachableError: The cluster or the store was lost. Other errors fail only their own fit.
    """
    needs = plan.needs()
    places = {name: place for place, name in enumerate(plan.fits)}
    order = TopologicalSorter(needs)
    order.prepare()
    ended: SimpleQueue[tuple[str, Outcome | BaseException]] = SimpleQueue()
    ready: list[tuple[int, str]] = []
    began: dict[str, float] = {}
    outcomes: dict[str, Outcome] = {}

    def attempt(name: str, tasks: Tasks) -> None:
        try:
            ended.put((name, work(plan.fits[name], tasks, {other: outcomes[other] for other in needs[name]})))
        except BaseException as error:
            ended.put((name, error))

    window = _Window(client)
    while order.is_active():
        for name in order.get_ready():
            heapq.heappush(ready, (places[name], name))
        while ready and len(began) < window.width():
            place, name = heapq.heappop(ready)
            tasks = Tasks(client, priority=-place, threads=window.threads)
            began[name] = time.perf_counter()
            progress.started(name, tasks)
            # Unlike an executor's threads, a daemon does not hold up a job that has been told to stop.
            threading.Thread(target=attempt, args=(name, tasks), name=f"fit-{name}", daemon=True).start()
        name, outcome = ended.get()
        seconds = time.perf_counter() - began.pop(name)
        outcomes[name] = (
            outcome if isinstance(outcome, Outcome) else _failed(plan.fits[name], outcome, seconds)
        )
        progress.ended(name, outcomes[name])
        order.done(name)
    return {name: outcomes[name] for name in plan.fits}


def _failed(fit: PlannedFit, error: BaseException, seconds: float) -> Outcome:
    if isinstance(error, UnreachableError) or not isinstance(error, Exception):
        raise error
    if not isinstance(error, ElectorateError):
        log.error("%s hit a fault in the program.", fit.name, exc_info=error)
    return Outcome(model=fit.model.name, status="failed", seconds=round(seconds, 3), error=error_text(error))
