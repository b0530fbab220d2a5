"""The look of every figure. Colours are from Okabe and Ito's colour-blind-safe set."""

import io
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import Collection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from electorate.jobs.core.wording import percent
from electorate.kernels.arrays import Integers

LEFT, RIGHT, INK, MUTED = "#0072b2", "#c8321e", "#222222", "#8a8a8a"
# For categories with no side, so it opens without blue or red.
CATEGORIES = ("#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#222222", "#f0e442", "#0072b2", "#d55e00")
LEFT_TO_RIGHT = LinearSegmentedColormap.from_list("left_to_right", [LEFT, "#d9d4cf", RIGHT])
# For a line that marks chance, no change or an overall rate.
DASHED: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": "--"}
# Of every figure, in inches.
WIDTH = 6.4

STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    # A dollar sign in a user's name must not start a formula.
    "text.parse_math": False,
    # Text stays text, and the same figure gives the same file.
    "svg.fonttype": "none",
    "svg.hashsalt": "electorate",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
}

# Matplotlib's settings and fonts belong to the whole process, and are not thread-safe.
_DRAWING = threading.RLock()


@contextmanager
def report_style() -> Iterator[None]:
    # "default" keeps a user's matplotlibrc out of the report.
    with _DRAWING, matplotlib.style.context(["default", STYLE]):
        yield


class ReportFigure(Figure):
    """`named` holds the marks that `marks.name_marks` has named."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.named: list[tuple[Collection | BarContainer, list[str]]] = []

    def _repr_png_(self) -> bytes:
        """A notebook shows other figures only once pyplot is in use."""
        self.savefig(file := io.BytesIO(), format="png", dpi=110)
        return file.getvalue()


def new_figure(columns: int = 1, rows: int = 1, height: float = 3.2) -> tuple[ReportFigure, list[Axes]]:
    """A figure that stays readable on a phone, with its panels in reading order.

    Sections are built and drawn under `STYLE`.
    """
    figure = ReportFigure(figsize=(WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def percent_ticks(*axes: Axis) -> None:
    """Label fractions as percentages, each with only the decimals that it needs."""
    for axis in axes:
        axis.set_major_formatter(lambda share, _: percent(share))


def diagonal(axes: Axes) -> None:
    """Call it after plotting predicted against actual. It gives both axes one range, and draws y = x."""
    ends = (*axes.get_xlim(), *axes.get_ylim())
    limits = min(ends), max(ends)
    axes.plot(limits, limits, color=MUTED, linewidth=1, zorder=0.5)
    axes.set(xlim=limits, ylim=limits, aspect="equal")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def shortened(name: str) -> str:
    """A label that leaves room for the figure. Long names often differ only at their ends."""
    return name if len(name) <= 32 else f"{name[:18]}…{name[-13:]}"


def named_rows(names: Iterable[str], row_height: float = 0.22) -> tuple[ReportFigure, Axes, Integers]:
    """A figure with the `names` down its side, the first at the top, and the place of each."""
    labels = [shortened(name) for name in names]
    figure, (axes,) = new_figure(height=1 + row_height * len(labels))
    rows = np.arange(len(labels))
    axes.set_yticks(rows, labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    return figure, axes, rows
