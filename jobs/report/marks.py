"""Name the precincts, districts or pollsters that a figure draws: all on hovering, and a few in print."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import Collection, LineCollection
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Annotation
from matplotlib.transforms import Affine2D, Bbox, Transform
from numpy.typing import ArrayLike

from electorate.jobs.report.style import INK, ReportFigure, shortened
from electorate.kernels.arrays import Floats

UNITS_PER_INCH = 100
# More would be too close to point at, and the section's table finds them all.
MOST_NAMED = 10_000
_SMALLEST_OUTLINE = 6
# Where a label may go: its offset in points, and its alignment.
_Place = tuple[tuple[int, int], str, str]
_BESIDE: list[_Place] = [
    ((right, up), "left" if right > 0 else "right", "bottom" if up > 0 else "top")
    for right in (4, -4)
    for up in (3, -3)
]
_UPON: list[_Place] = [((0, 0), "center", "center")]
_UP_LEFT, _DOWN_RIGHT = ((-3, 2), "right", "bottom"), ((3, -2), "left", "top")
_BACKING = {"boxstyle": "round,pad=0.12", "facecolor": "white", "alpha": 0.7, "linewidth": 0}


def name_marks(marks: Collection | BarContainer, names: Iterable[str]) -> None:
    """Give each point, shape, line or bar the text that a reader sees on pointing at it."""
    first = marks.patches[0] if isinstance(marks, BarContainer) else marks
    cast(ReportFigure, first.get_figure(root=True)).named.append((marks, list(names)))


class _Labels(Artist):
    """Places are known only once the figure is laid out, so overlaps are settled while drawing."""

    def __init__(self, labels: list[tuple[Annotation, list[_Place]]], frame: Axes) -> None:
        super().__init__()
        self._labels, self._frame = labels, frame
        self.set(zorder=5, in_layout=False)

    def draw(self, renderer: RendererBase) -> None:
        frame, taken = self._frame.bbox, [text.get_window_extent(renderer) for text in self._frame.texts]
        if legend := self._frame.get_legend():
            taken.append(legend.get_window_extent(renderer))
        for label, places in self._labels:
            for offset, horizontal, vertical in places:
                label.set(position=offset, ha=horizontal, va=vertical)
                box = label.get_window_extent(renderer).padded(1)
                if frame.contains(*box.min) and frame.contains(*box.max) and not box.count_overlaps(taken):
                    taken.append(box)
                    label.draw(renderer)
                    break


def label_points(
    axes: Axes,
    x: ArrayLike,
    y: ArrayLike,
    names: Iterable[str],
    centred: bool = False,
    above: ArrayLike | None = None,
) -> None:
    """Print names beside points, or `centred` on them, the most important first, as far as they fit.

    Where the other points lie along a rising line, say which of these are `above` it, to keep names off it.
    """
    labels = []
    for across, up, name in zip(np.asarray(x), np.asarray(y), names, strict=True):
        label = axes.annotate(
            shortened(name), (across, up), (0, 0), textcoords="offset points", fontsize=8, color=INK
        )
        label.set_bbox(_BACKING if centred else None)
        figure = label.get_figure()
        label.remove()
        label.set_figure(cast(ReportFigure, figure))
        label.axes = axes
        labels.append(label)
    places = [_UPON if centred else _BESIDE] * len(labels)
    if above is not None:
        places = [[_UP_LEFT if side else _DOWN_RIGHT] for side in np.asarray(above)]
    axes.add_artist(_Labels(list(zip(labels, places, strict=True)), axes))


def hover_panels(figure: Figure) -> list[dict[str, Any]]:
    """For a figure that has been drawn: each panel's box and its named marks, in SVG's coordinates."""
    width, height = figure.get_size_inches() * UNITS_PER_INCH
    to_page = figure.transFigure.inverted() + Affine2D().scale(width, -height).translate(0, height)
    panels = []
    for marks, names in cast(ReportFigure, figure).named:
        axes = cast(Axes, (marks.patches[0] if isinstance(marks, BarContainer) else marks).axes)
        corners = to_page.transform(axes.bbox.get_points())
        box = Bbox([corners.min(axis=0), corners.max(axis=0)]).padded(3)
        shapes = zip(_shapes(marks, to_page, box), names, strict=True)
        panels.append(
            {
                "box": [round(value) for value in box.bounds],
                "marks": [(shape, name) for shape, name in shapes if shape],
            }
        )
    return panels if sum(len(panel["marks"]) for panel in panels) <= MOST_NAMED else []


def _shapes(
    marks: Collection | BarContainer, to_page: Transform, box: Bbox
) -> Iterator[tuple[str, str] | None]:
    """Each mark's class and SVG path, or None if it lies outside the panel."""
    if isinstance(marks, BarContainer):
        for bar in marks.patches:
            yield _outline(bar.get_path(), bar.get_transform() + to_page, box, "area")
    elif marks.get_offset_transform().contains_branch(cast(Axes, marks.axes).transData):
        places: Floats = np.ma.filled(np.ma.asarray(marks.get_offsets(), dtype=float), np.nan)
        for x, y in (marks.get_offset_transform() + to_page).transform(places):
            yield _dot(x, y) if box.contains(x, y) else None
    else:
        kind, transform = (
            "line" if isinstance(marks, LineCollection) else "area",
            marks.get_transform() + to_page,
        )
        for path in marks.get_paths():
            yield _outline(path, transform, box, kind)


def _dot(x: float, y: float) -> tuple[str, str]:
    """A line of no length, which its round cap makes a disc."""
    return "dot", f"M{x:.0f} {y:.0f}h0"


def _outline(path: Path, transform: Transform, box: Bbox, kind: str) -> tuple[str, str] | None:
    points = transform.transform(path.vertices)
    if not len(points) or not np.isfinite(points).all():
        return None
    low, high = points.min(axis=0), points.max(axis=0)
    if (high < box.min).any() or (low > box.max).any():
        return None
    if (high - low).max() < _SMALLEST_OUTLINE:
        return "speck", _dot(*(low + high) / 2)[1]
    codes = np.full(len(points), Path.LINETO) if path.codes is None else np.asarray(path.codes)
    # Every other unit is close enough for a pointer.
    corners = (2 * np.round(points / 2)).astype(int)
    starts = np.r_[True, codes[1:] == Path.MOVETO]
    kept = (starts | np.r_[True, (corners[1:] != corners[:-1]).any(axis=1)]) & (codes != Path.CLOSEPOLY)
    steps = zip(starts[kept].tolist(), corners[kept].tolist(), strict=True)
    return kind, "".join(f"{'M' if start else ' '}{x} {y}" for start, (x, y) in steps) + "z" * (
        kind == "area"
    )
