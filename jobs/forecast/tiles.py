"""Every seat of a forecast as a named tile of equal size."""

import math

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure

from electorate.jobs.forecast.candidates import seat_keys, state_in
from electorate.jobs.inputs.ids import padded
from electorate.jobs.report.marks import name_marks
from electorate.jobs.report.style import INK, LEFT_TO_RIGHT, new_figure, percent_ticks, shortened

# A state's seats form a block. It starts at the height of its line here, or below the block above it.
_NATION = """
    WA ID MT ND MN WI MI .. NY VT ME
    OR .. WY SD .. IL .. OH .. MA NH
    CA NV .. NE IA .. IN .. PA CT RI
    .. UT CO KS MO .. KY WV .. NJ ..
    .. AZ NM OK AR .. TN .. VA MD DE
    .. .. .. TX .. .. .. .. NC DC ..
    AK .. .. .. LA MS AL GA SC .. ..
    HI .. .. .. .. .. .. FL .. .. PR
"""
_COLUMNS = list(zip(*map(str.split, _NATION.strip().splitlines()), strict=True))
# In tiles: the height of one of those lines, the room for a state's name, and that between columns.
_LINE, _NAME, _GAP = 3.3, 1.3, 0.5
_INCHES, _LETTER_WIDTH = 6.3, 0.68
_RATINGS = (0, 0.05, 0.25, 0.4, 0.6, 0.75, 0.95, 1)
_SHADES = LEFT_TO_RIGHT([1.0, 0.76, 0.62, 0.5, 0.38, 0.24, 0.0])
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def _filled(seats: pd.DataFrame, width: int, left: float, top: float) -> pd.DataFrame:
    row, column = np.divmod(np.arange(len(seats)), width)
    return seats.assign(x=left + column, y=top + row)


def _by_state(seats: pd.DataFrame) -> pd.DataFrame:
    states = dict(list(seats.sort_values("label", key=padded).groupby("state")))
    blocks, left = [], 0.0
    for column in _COLUMNS:
        if not (present := {line: states[code] for line, code in enumerate(column) if code in states}):
            continue
        width, bottom = max(math.ceil(0.65 * max(map(len, present.values())) ** 0.5), 2), 0.0
        for line, own in present.items():
            blocks.append(_filled(own, width, left, max(_LINE * line, bottom) + _NAME))
            bottom = blocks[-1]["y"].max() + 1
        left += width + _GAP
    return pd.concat(blocks)


def seat_tiles(districts: pd.DataFrame, names: list[str], scale: str) -> tuple[Figure, bool]:
    """The figure, and whether it groups the seats by state. If not, they are in order of the left's chance.

    Args:
        names: What a reader sees on pointing at each district.
        scale: The label of the colour scale.
    """
    keys = seat_keys(districts["district"])
    seats = districts.assign(name=names, state=state_in(keys), label=keys.str.partition("-")[2])
    national = seats["state"].nunique() > 1 and bool(seats["state"].ne("").all())
    if national:
        seats, shape = _by_state(seats), 1.0
    else:
        seats = seats.assign(label=seats["district"].map(shortened))
        across = int(80 // max(seats["label"].str.len().max() + 1, 4))
        seats = _filled(seats.sort_values(["left_wins", "left_share"], ascending=False), across, 0, 0)
        shape = across / 24
    top = seats["y"].min() - _NAME * national
    width, height = seats["x"].max() + 1, seats["y"].max() + 1 - top
    inches = min(_INCHES / width, 0.3) if national else _INCHES / across
    figure, (axes,) = new_figure(height=0.85 + height * inches * shape)
    tiles = PolyCollection(
        list(seats[["x", "y"]].to_numpy()[:, None] + _SQUARE),
        array=seats["left_wins"].to_numpy(),
        cmap=ListedColormap(_SHADES),
        norm=BoundaryNorm(_RATINGS, len(_SHADES)),
        edgecolors="white",
        linewidths=0.6,
    )
    axes.add_collection(tiles)
    name_marks(tiles, seats["name"])
    size = min(0.75 * 72 * inches / _LETTER_WIDTH / seats["label"].str.len().max(), 8)
    for x, y, label, wins in zip(seats["x"], seats["y"], seats["label"], seats["left_wins"], strict=True):
        colour = INK if _RATINGS[1] <= wins < _RATINGS[-2] else "white"
        axes.text(
            x + 0.5, y + 0.55, label, color=colour, size=size, ha="center", va="center", in_layout=False
        )
    if national:
        for state, x, y in seats.groupby("state")[["x", "y"]].min().itertuples():
            axes.text(x, y - 0.15, state, color=INK, size=7.5, weight="bold", in_layout=False)
    axes.set(xlim=(0, width), ylim=(top + height, top), aspect=shape)
    axes.set_axis_off()
    bar = figure.colorbar(tiles, location="bottom", aspect=40, shrink=0.7, pad=0.04, label=scale)
    percent_ticks(bar.ax.xaxis)
    bar.ax.invert_xaxis()
    return figure, national
