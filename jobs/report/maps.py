"""Maps of a `shapes` result table, with close-ups of its cities. They need the geo extra."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.path import Path
from matplotlib.transforms import Bbox
from scipy.spatial import KDTree

from electorate.jobs.report.marks import label_points, name_marks
from electorate.jobs.report.style import INK, MUTED, WIDTH, ReportFigure
from electorate.kernels.arrays import Floats, Integers

# A shape is small if its width is under both these shares: of the mean shape's, and of the map's.
_SMALL_BESIDE_OTHERS, _SMALL_ON_THE_MAP = 0.3, 0.04
# A close-up gathers the small shapes within this share of the map's width, if they are this share of all.
_CLOSE_UP_REACH, _FEWEST_IN_CLOSE_UP = 0.05, 0.02
_MOST_CLOSE_UPS = 4
# With more shapes, ids and borders would hide the colours.
_MOST_LABELLED, _MOST_OUTLINED = 200, 500
# An id needs a circle inside its shape, with a radius of this share of the panel.
_ROOM_FOR_A_LABEL = 0.012
# In inches.
_TALLEST_MAP, _TALLEST_CLOSE_UP, _TITLE, _KEY = 3.8, 3.4, 0.25, 0.7


class Fill(NamedTuple):
    """For each shape: its colour, and the text that a reader sees on pointing at it."""

    colours: Sequence[Any] | Floats
    names: Sequence[str]


@dataclass(frozen=True)
class _View:
    """The shapes in a frame, which are `shown`, and the `spots` for the ids of those that are `labelled`."""

    frame: Bbox
    shown: Integers
    paths: list[Path]
    labelled: Integers
    spots: Floats


class Basemap:
    """Shapes made ready to draw, once for all the maps that fill them.

    Args:
        geometry: WKB, in longitude and latitude.
        ids: Printed on the shapes, if they are few.
    """

    def __init__(self, geometry: pd.Series, ids: pd.Series) -> None:
        import shapely

        shapes = shapely.transform(shapely.from_wkb(geometry.to_numpy()), _projected)
        whole = Bbox.from_extents(*shapely.total_bounds(shapes))
        self._ids = ids.to_numpy()
        self._whole = _view(shapes, whole.padded(max(whole.size) / 50))
        self._close_ups = {
            letter: _view(shapes, frame)
            for letter, frame in zip(ascii_uppercase, _crowded_frames(shapes, max(whole.size)), strict=False)
        }

    @property
    def note(self) -> str:
        """The end of a caption."""
        return " Lettered boxes are enlarged below." if self._close_ups else ""

    def draw(self, fills: Mapping[str, Fill]) -> ReportFigure:
        """A map for each title, side by side and above its close-ups, with room for a key at the foot."""
        width, frame = WIDTH / len(fills), self._whole.frame
        across = max(min(len(self._close_ups), _MOST_CLOSE_UPS // len(fills)), 1)
        rows = -(-len(self._close_ups) // across)
        heights = [min(width * frame.height / frame.width, _TALLEST_MAP)]
        heights += [min(width / across, _TALLEST_CLOSE_UP)] * rows
        figure = ReportFigure(
            figsize=(WIDTH, sum(heights) + _TITLE * len(heights) + _KEY), layout="constrained"
        )
        grid = figure.add_gridspec(len(heights), across * len(fills), height_ratios=heights)
        for place, (title, fill) in enumerate(fills.items()):
            first = place * across
            main = figure.add_subplot(grid[0, first : first + across], title=title)
            main.set_axis_off()
            self._fill(main, self._whole, fill)
            for number, (letter, view) in enumerate(self._close_ups.items()):
                close = figure.add_subplot(grid[1 + number // across, first + number % across], title=letter)
                close.set(xticks=[], yticks=[])
                close.spines[:].set_visible(True)
                self._fill(close, view, fill)
                _mark_frame(main, view.frame, letter)
        return figure

    def _fill(self, axes: Axes, view: _View, fill: Fill) -> None:
        areas = PathCollection(
            view.paths,
            facecolors=[fill.colours[shape] for shape in view.shown],
            edgecolors=MUTED if len(view.paths) <= _MOST_OUTLINED else "face",
            linewidths=0.3 if len(view.paths) <= _MOST_OUTLINED else 0.1,
        )
        areas.set_in_layout(False)
        axes.add_collection(areas, autolim=False)
        axes.set(xlim=view.frame.intervalx, ylim=view.frame.intervaly, aspect="equal")
        name_marks(areas, [fill.names[shape] for shape in view.shown])
        label_points(axes, view.spots[:, 0], view.spots[:, 1], self._ids[view.labelled], centred=True)


def colour_bar(figure: Figure, scale: ScalarMappable, label: str) -> Colorbar:
    """One key for all of a figure's maps."""
    return figure.colorbar(
        scale, ax=figure.axes, location="bottom", label=label, extend="both", shrink=0.7, aspect=30, pad=0.02
    )


def _projected(points: Floats) -> Floats:
    """A degree of longitude shrinks with latitude. Alaska's last islands lie across the date line."""
    longitude, latitude = points.T
    if np.ptp(longitude) > 180:
        longitude = longitude % 360
    return np.column_stack([longitude * np.cos(np.radians((latitude.min() + latitude.max()) / 2)), latitude])


def _crowded_frames(shapes: Any, extent: float) -> list[Bbox]:
    """Squares around the largest crowds of small shapes, the largest first."""
    import shapely

    areas = shapely.area(shapes)
    limit = min(_SMALL_BESIDE_OTHERS * np.sqrt(areas.mean()), _SMALL_ON_THE_MAP * extent)
    small = (areas > 0) & (areas < limit**2)
    centres, widths = shapely.get_coordinates(shapely.centroid(shapes[small])), np.sqrt(areas[small])
    reach, frames = _CLOSE_UP_REACH * extent, list[Bbox]()
    fewest = max(2, _FEWEST_IN_CLOSE_UP * len(shapes))
    while len(frames) < _MOST_CLOSE_UPS and len(centres) >= fewest:
        tree = KDTree(centres)
        # A few hundred trial centres find the crowds of any number of shapes.
        trials = centres[:: max(len(centres) // 300, 1)]
        members = max(tree.query_ball_point(trials, reach, p=np.inf), key=len)
        crowd = centres[members]
        if len(crowd) < fewest:
            break
        middle, half = (crowd.min(axis=0) + crowd.max(axis=0)) / 2, np.ptp(crowd, axis=0).max() / 2
        half += float(np.median(widths[members]))
        frames.append(Bbox([middle - half, middle + half]))
        outside = np.abs(centres - middle).max(axis=1) > half
        centres, widths = centres[outside], widths[outside]
    return frames


def _view(shapes: Any, frame: Bbox) -> _View:
    """Cut to the frame, and thinned to what a figure can show."""
    import shapely

    extent, box = max(frame.size), shapely.box(*frame.extents)
    near = np.flatnonzero(shapely.intersects(shapely.envelope(shapes), box))
    thinned = shapely.make_valid(
        shapely.simplify(shapes[near], extent / 1500), method="structure", keep_collapsed=False
    )
    cut = shapely.clip_by_rect(thinned, *frame.extents)
    seen = shapely.area(cut) > 0
    shown, cut = near[seen], shapely.orient_polygons(cut[seen])
    # Each is a radius, from the centre of the largest circle in a shape.
    radii = shapely.maximum_inscribed_circle(cut if len(shapes) <= _MOST_LABELLED else cut[:0], extent / 200)
    room = shapely.length(radii)
    roomy = np.argsort(-room, kind="stable")[: (room > _ROOM_FOR_A_LABEL * extent).sum()]
    return _View(frame, shown, _paths(cut), shown[roomy], shapely.get_coordinates(radii[roomy])[::2])


def _paths(shapes: Any) -> list[Path]:
    import shapely

    parts, shape_of = shapely.get_parts(shapes, return_index=True)
    rings, part_of = shapely.get_rings(parts, return_index=True)
    points, ring_of = shapely.get_coordinates(rings, return_index=True)
    codes = np.full(len(points), Path.LINETO)
    codes[np.diff(ring_of, prepend=-1) > 0] = Path.MOVETO
    codes[np.diff(ring_of, append=len(rings)) > 0] = Path.CLOSEPOLY
    starts = np.searchsorted(shape_of[part_of[ring_of]], np.arange(len(shapes) + 1))
    return [Path(points[start:end], codes[start:end]) for start, end in pairwise(starts)]


def _mark_frame(axes: Axes, frame: Bbox, letter: str) -> None:
    axes.add_artist(Rectangle((frame.x0, frame.y0), *frame.size, fill=False, color=INK, linewidth=0.8))
    axes.annotate(
        letter,
        (frame.x0, frame.y1),
        ha="right",
        va="bottom",
        color="white",
        fontsize=7,
        fontweight="bold",
        bbox={"facecolor": INK, "linewidth": 0, "pad": 1},
    )
