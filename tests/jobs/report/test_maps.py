import numpy as np
import pandas as pd
import pytest

from electorate.jobs.report.maps import Basemap, Fill
from electorate.jobs.report.marks import hover_panels

shapely = pytest.importorskip("shapely")


def grid(west, south, side, count):
    return [
        shapely.box(west + side * x, south + side * y, west + side * (x + 1), south + side * (y + 1))
        for x in range(count)
        for y in range(count)
    ]


def drawn(shapes, titles=("",)):
    """The figure, and the names that each panel shows on hovering."""
    ids = pd.Series(map(str, range(len(shapes))))
    fill = Fill(["red"] * len(shapes), list(ids))
    figure = Basemap(pd.Series(shapely.to_wkb(shapes)), ids).draw(dict.fromkeys(titles, fill))
    figure.draw_without_rendering()
    return figure, [{int(name) for _, name in panel["marks"]} for panel in hover_panels(figure)]


def test_each_city_is_enlarged_under_each_map_the_largest_first():
    country, town, city = grid(-100, 30, 2, 4), grid(-99, 31, 0.05, 2), grid(-95, 35, 0.05, 3)
    figure, named = drawn([*country, *town, *city], ["Before", "After"])
    assert [axes.get_title() for axes in figure.axes] == ["Before", "A", "B", "After", "A", "B"]
    assert named == 2 * [set(range(29)), {10, *range(20, 29)}, {0, *range(16, 20)}]
    for axes in figure.axes[1:3]:
        assert 0.05 / np.ptp(axes.get_ylim()) > 0.15


@pytest.mark.parametrize("count", [1, 40])
def test_shapes_of_one_size_need_no_close_up(count):
    _, named = drawn(grid(-100, 30, 0.1, count))
    assert named == [set(range(count**2))]


def test_a_map_is_true_to_shape_and_whole_across_the_date_line():
    [axes] = drawn([shapely.box(178, 59.5, 179, 60.5), shapely.box(-179, 59.5, -178, 60.5)])[0].axes
    boxes = [path.get_extents() for path in axes.collections[0].get_paths()]
    assert [box.width / box.height for box in boxes] == pytest.approx([0.5, 0.5])
    assert boxes[1].x0 - boxes[0].x1 == pytest.approx(1)


def test_odd_shapes_keep_their_names():
    bow_tie = shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)])
    ring = shapely.box(2, 0, 5, 3).difference(shapely.box(3, 1, 4, 2))
    islands = shapely.MultiPolygon(grid(6, 0, 1, 1) + grid(8, 0, 1, 1))
    figure, named = drawn([shapely.Point(1, 2), bow_tie, shapely.Polygon(), ring, islands])
    assert named == [{1, 3, 4}]
    assert [len(path.to_polygons()) for path in figure.axes[0].collections[0].get_paths()] == [2, 2, 2]
