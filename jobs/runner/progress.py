"""Which fits are running, and a log line for each that ends."""

import logging
from typing import Self

from electorate.cluster.logs import event
from electorate.cluster.store.records import Outcome
from electorate.cluster.tasks import Tasks

log = logging.getLogger(__name__)


class Progress:
    """A subclass that shows more starts and stops its display as a context manager."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._ended = 0
        self._running: dict[str, Tasks] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None

    def started(self, name: str, tasks: Tasks) -> None:
        self._running[name] = tasks

    def ended(self, name: str, outcome: Outcome) -> None:
        del self._running[name]
        self._ended += 1
        result = outcome.result
        fields = event(
            "fit_finished",
            fit=name,
            **outcome.model_dump(include={"model", "status", "seconds", "error"}),
            **(result.model_dump(include={"converged", "diagnostics", "simulated"}) if result else {}),
        )
        if outcome.error is None:
            line = f"[{self._ended}/{self._total}] {name}: {outcome.status} in {outcome.seconds:.1f} s"
            log.info("%s", line, extra=fields)
        else:
            log.error("%s failed: %s", name, outcome.error, extra=fields)
