"""Maps of a `shapes` result table. They need the geo extra."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.path import Path


def outlines(geometry: pd.Series) -> list[Path]:
    """One path for each WKB shape, thinned to what a figure can show. Reuse them across maps."""
    import shapely

    shapes = shapely.from_wkb(geometry.to_numpy())
    west, south, east, north = shapely.total_bounds(shapes)
    shapes = shapely.orient_polygons(shapely.simplify(shapes, max(east - west, north - south) / 2000))
    return [
        Path.make_compound_path(
            *(
                Path(shapely.get_coordinates(ring), closed=True)
                for ring in shapely.get_rings(shapely.get_parts(shape))
            )
        )
        for shape in shapes
    ]


def draw_map(axes: Axes, paths: list[Path], **fill: Any) -> PathCollection:
    """Fill the paths by `array` with `cmap` and `norm`, or by `facecolors`."""
    areas = PathCollection(paths, **{"edgecolors": "white", "linewidths": 0.2, **fill})
    axes.add_collection(areas)
    axes.autoscale_view()
    # A degree of longitude shrinks with latitude.
    axes.set_aspect(1 / np.cos(np.radians(np.mean(axes.get_ylim()))))
    axes.set_axis_off()
    return areas
