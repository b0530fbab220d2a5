"""The figure that has a named row for each estimate."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from electorate.jobs.report.style import new_figure, shortened
from electorate.kernels.arrays import Integers


def named_rows(names: Iterable[str], row_height: float = 0.22) -> tuple[Figure, Axes, Integers]:
    """A figure with the `names` down its side, the first at the top, and the place of each."""
    labels = [shortened(name) for name in names]
    figure, (axes,) = new_figure(height=1 + row_height * len(labels))
    rows = np.arange(len(labels))
    axes.set_yticks(rows, labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    return figure, axes, rows
