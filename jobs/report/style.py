"""The look of every figure. Colours are from Okabe and Ito's colour-blind-safe set."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from electorate.kernels.arrays import Integers

LEFT, RIGHT, INK, MUTED = "#0072b2", "#c8321e", "#222222", "#8a8a8a"
# For categories with no side, so it opens without blue or red.
CATEGORIES = ("#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#222222", "#f0e442", "#0072b2", "#d55e00")
LEFT_TO_RIGHT = LinearSegmentedColormap.from_list("left_to_right", [LEFT, "#d9d4cf", RIGHT])
# For a line that marks chance, no change or an overall rate.
DASHED: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": "--"}

STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    # A dollar sign in a user's name must not start a formula.
    "text.parse_math": False,
}


def new_figure(columns: int = 1, rows: int = 1, height: float = 3.2) -> tuple[Figure, list[Axes]]:
    """A figure that stays readable on a phone, with its panels in reading order.

    Sections are built and drawn under `STYLE`.
    """
    figure = Figure(figsize=(6.4, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def percent_ticks(*axes: Axis) -> None:
    """Label fractions as percentages, each with only the decimals that it needs."""
    for axis in axes:
        axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):zg}%")


def diagonal(axes: Axes) -> None:
    """The line on which predicted shares equal the actual ones."""
    axes.axline((0.5, 0.5), slope=1, color=MUTED, linewidth=1)


def shortened(name: str) -> str:
    """A label that leaves room for the figure. Long names often differ only at their ends."""
    return name if len(name) <= 32 else f"{name[:18]}…{name[-13:]}"


def named_rows(names: Iterable[str], row_height: float = 0.22) -> tuple[Figure, Axes, Integers]:
    """A figure with the `names` down its side, the first at the top, and the place of each."""
    labels = [shortened(name) for name in names]
    figure, (axes,) = new_figure(height=1 + row_height * len(labels))
    rows = np.arange(len(labels))
    axes.set_yticks(rows, labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    return figure, axes, rows
