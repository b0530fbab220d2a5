"""A log line for each fit that ends and, on a terminal, live bars for those that are running."""

from __future__ import annotations

import logging
import sys
import time
from typing import TYPE_CHECKING, Self

from electorate.cluster.logs import event

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

    from electorate.cluster.store.records import Outcome
    from electorate.cluster.tasks import Tasks

log = logging.getLogger(__name__)

_MOST_BARS = 8


class Progress:
    def __init__(self, total: int, live: bool = False) -> None:
        self._total = total
        self._ended = 0
        self._began = time.monotonic()
        self._running: dict[str, Tasks] = {}
        self._live: Live | None = None
        if live and sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live

            self._live = Live(
                console=Console(stderr=True), get_renderable=self._bars, transient=True, redirect_stdout=False
            )

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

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

    def _bars(self) -> RenderableType:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        bars = Table.grid(padding=(0, 2))
        seconds = time.monotonic() - self._began
        bars.add_row(
            "All fits",
            ProgressBar(self._total, self._ended, width=30),
            f"{self._ended} of {self._total}, {seconds:.0f} s",
        )
        for name, tasks in list(self._running.items())[:_MOST_BARS]:
            bar = ProgressBar(tasks.submitted or None, tasks.finished, width=30)
            bars.add_row(f"  {name}", bar, f"{tasks.finished} of {tasks.submitted} tasks so far")
        return bars
