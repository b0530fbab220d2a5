"""Precinct votes, laid out so that each SIMD lane faces one midpoint.

The precincts of a race are cut into columns. Sixteen columns side by side make a panel, which needs log Φ
once for all of its rows. Empty cells hold no votes, and so add log Σθ = 0 to the log-likelihood.
"""

from typing import NamedTuple

import numpy as np

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.lanes import WIDTH

# A column's likelihood ratios are multiplied together. Each is at most K, so the depth limits K to 40.
_DEPTHS = np.arange(48, 193, 4)
_ROWS_COSTING_AS_MUCH_AS_A_PANEL = 8


class Votes(NamedTuple):
    """`left` and `right` are (rows, WIDTH), and panel p has the rows from `starts[p]` to `starts[p + 1]`.

    A panel has an even number of rows. The others are (panels, WIDTH): each column's midpoint, how often it
    counts, and its number of precincts.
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


def pack(
    left_votes: Floats, right_votes: Floats, sizes: Integers, midpoints: Floats, copies: Floats
) -> tuple[Votes, Integers]:
    """Lay out precincts that are sorted by race. Also gives each precinct's flat index into `left`.

    `sizes`, `midpoints` and `copies` have one entry for each race.
    """
    race, lengths = _columns(sizes, _best_depth(sizes))
    longest_first = np.argsort(-lengths, kind="stable")
    slot = np.argsort(longest_first)
    heights = lengths[longest_first][::WIDTH]
    starts = np.concatenate([[0], np.cumsum(heights + heights % 2)])
    top_cell = starts[slot // WIDTH] * WIDTH + slot % WIDTH
    first_precinct = np.cumsum(lengths) - lengths
    cells = np.repeat(top_cell - first_precinct * WIDTH, lengths) + np.arange(len(left_votes)) * WIDTH

    def spread(values: Floats | Integers, places: Integers, rows: int) -> Floats:
        grid = np.zeros((rows, WIDTH))
        grid.reshape(-1)[places] = values
        return grid

    panels = len(starts) - 1
    votes = Votes(
        spread(left_votes, cells, starts[-1]),
        spread(right_votes, cells, starts[-1]),
        starts,
        spread(midpoints[race], slot, panels),
        spread(copies[race], slot, panels),
        spread(lengths, slot, panels),
    )
    return votes, cells
