import numpy as np
from matplotlib.text import Text

from electorate.jobs.report.marks import hover_panels, label_points, name_marks
from electorate.jobs.report.style import diagonal, new_figure


def test_labels_that_have_no_room_are_left_out(monkeypatch):
    figure, (axes,) = new_figure()
    x, y = [0.5] * 9 + [1], [0.5] * 9 + [1]
    axes.set(xlim=(0, 1), ylim=(0, 1), xticks=[], yticks=[])
    label_points(axes, x, y, [*"abcdefghi", "corner"])
    drawn = {}
    monkeypatch.setattr(
        Text, "draw", lambda text, _: drawn.update({text.get_text(): text.get_window_extent()})
    )
    figure.draw_without_rendering()
    drawn.pop("")
    assert list(drawn) == [*"abcd", "corner"]
    assert all(box.count_overlaps(list(drawn.values())) == 1 for box in drawn.values())


def test_bars_lines_and_points_are_named_where_they_are_drawn():
    figure, (axes,) = new_figure(height=2)
    figure.set_layout_engine("none")
    axes.set(position=(0, 0, 1, 1), xlim=(0, 64), ylim=(0, 20))
    name_marks(axes.bar([10, 100], 4, width=2), ["bar", "outside"])
    name_marks(axes.vlines([30], 2, 8), ["line"])
    name_marks(axes.scatter([50, np.nan, 60], [10, 10, 12]), ["point", "missing", "other"])
    figure.draw_without_rendering()
    assert [mark for panel in hover_panels(figure) for mark in panel["marks"]] == [
        (("area", "M90 200 110 200 110 160 90 160z"), "bar"),
        (("line", "M300 180 300 120"), "line"),
        (("dot", "M500 100h0"), "point"),
        (("dot", "M600 80h0"), "other"),
    ]


def test_predicted_against_actual_has_equal_axes():
    _, (axes,) = new_figure()
    axes.scatter([0.4, 0.5], [0.1, 0.9])
    diagonal(axes)
    assert axes.get_xlim() == axes.get_ylim()
    assert axes.get_xlim()[0] < 0.1 < 0.9 < axes.get_xlim()[1]
