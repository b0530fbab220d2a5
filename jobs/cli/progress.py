"""Live bars on the terminal for the fits that are running."""

import time
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from electorate.jobs.runner.progress import Progress

_MOST_BARS = 8


class ProgressBars(Progress):
    def __enter__(self) -> Self:
        self._began = time.monotonic()
        self._live = Live(
            console=Console(stderr=True), get_renderable=self._bars, transient=True, redirect_stdout=False
        )
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def _bars(self) -> Table:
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
