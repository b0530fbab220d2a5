"""Precinct votes, laid out so that each SIMD lane faces one midpoint.

The precincts of a race are cut into columns. Sixteen columns side by side make a panel, which needs log Φ
once for all of its rows. Empty cells hold no votes, and so add log Σθ = 0 to the log-likelihood.
"""

from typing import NamedTuple

import numpy as np

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.compiler import kernel
from electorate.kernels.lanes import WIDTH

# A column's likelihood ratios are multiplied together. Each is at most K, so the depth limits K to 40.
_DEPTHS = np.arange(48, 193, 4)
_ROWS_COSTING_AS_MUCH_AS_A_PANEL = 16


class Votes(NamedTuple):
    """`left` and `right` are (rows, WIDTH), and panel p has the rows from `starts[p]` to `starts[p + 1]`.

    The others are (panels, WIDTH): each column's midpoint, how often it counts, and its number of precincts.
    """

    left: Floats
    right: Floats
    starts: Integers
    midpoint: Floats
    copies: Floats
    precincts: Floats


def _columns(sizes: Integers, depth: int) -> tuple[Integers, Integers]:
    """The race and length of each column, when races are cut evenly into columns of at most `depth`."""
    counts = -(-sizes // depth)
    race = np.repeat(np.arange(len(sizes)), counts)
    place = np.arange(len(race)) - (np.cumsum(counts) - counts)[race]
    return race, (sizes[race] + place) // counts[race]


def _best_depth(sizes: Integers) -> int:
    """The depth with the fewest rows and panels. A panel is as high as its first, and longest, column."""
    if sizes.max() <= _DEPTHS[0]:
        return int(_DEPTHS[0])
    counts = -(-sizes // _DEPTHS[:, None])
    longest_first = np.argsort(-sizes / counts, axis=1, kind="stable")
    counts = np.take_along_axis(counts, longest_first, axis=1)
    heights = -(-sizes[longest_first] // counts)
    panels_begun = np.diff(-(-np.cumsum(counts, axis=1) // WIDTH), axis=1, prepend=0)
    return int(_DEPTHS[(panels_begun * (heights + _ROWS_COSTING_AS_MUCH_AS_A_PANEL)).sum(axis=1).argmin()])


def spread(values: Floats | Integers, places: Integers, rows: int) -> Floats:
    """A (rows, WIDTH) array with the values at those flat indices, and 0 elsewhere."""
    grid = np.zeros((rows, WIDTH))
    grid.reshape(-1)[places] = values
    return grid


def pack(
    left_votes: Floats, right_votes: Floats, sizes: Integers, midpoints: Floats
) -> tuple[Votes, Integers, Integers]:
    """Lay out precincts that are sorted by race. `sizes` and `midpoints` are by race.

    Also gives each precinct's flat index into `left`, and the race of each column that is in use.
    """
    race, lengths = _columns(sizes, _best_depth(sizes))
    longest_first = np.argsort(-lengths, kind="stable")
    slot = np.argsort(longest_first)
    heights = lengths[longest_first][::WIDTH]
    starts = np.concatenate([[0], np.cumsum(heights)])
    top_cell = starts[slot // WIDTH] * WIDTH + slot % WIDTH
    first_precinct = np.cumsum(lengths) - lengths
    cells = np.repeat(top_cell - first_precinct * WIDTH, lengths) + np.arange(len(left_votes)) * WIDTH
    panels = len(starts) - 1
    votes = Votes(
        spread(left_votes, cells, starts[-1]),
        spread(right_votes, cells, starts[-1]),
        starts,
        spread(midpoints[race], slot, panels),
        spread(np.ones(len(race)), slot, panels),
        spread(lengths, slot, panels),
    )
    return votes, cells, race[longest_first]


@kernel
def reweighted(votes: Votes, copies: Floats) -> Votes:
    """With each column counted so many times. Those that count for nothing make way for the next."""
    kept, columns = np.empty(len(copies), np.int64), 0
    for column in range(len(copies)):
        kept[columns] = column
        columns += copies[column] > 0
    panels = -(-columns // WIDTH)
    starts = np.zeros(panels + 1, np.int64)
    for panel in range(panels):
        starts[panel + 1] = starts[panel] + int(votes.precincts[divmod(kept[panel * WIDTH], WIDTH)])
    by_row, by_panel = np.zeros((2, starts[panels], WIDTH)), np.zeros((3, panels, WIDTH))
    new = Votes(by_row[0], by_row[1], starts, by_panel[0], by_panel[1], by_panel[2])
    for slot in range(columns):
        panel, lane = divmod(slot, WIDTH)
        old_panel, old_lane = divmod(kept[slot], WIDTH)
        new.midpoint[panel, lane] = votes.midpoint[old_panel, old_lane]
        new.copies[panel, lane] = copies[kept[slot]]
        new.precincts[panel, lane] = votes.precincts[old_panel, old_lane]
        for row in range(int(new.precincts[panel, lane])):
            new.left[starts[panel] + row, lane] = votes.left[votes.starts[old_panel] + row, old_lane]
            new.right[starts[panel] + row, lane] = votes.right[votes.starts[old_panel] + row, old_lane]
    return new
