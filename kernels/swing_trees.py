"""Regression trees that split on histograms, grown and evaluated a whole forest at a time.

Survey items have a handful of answers, so one pass over a node's rows prices every cut of a column.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.compiler import helper, kernel

MOST_BINS = 64
# Values above `threshold` go to the node after `left`. `rows` counts those that were split: 0 in a leaf.
NODE = np.dtype([("column", "u4"), ("threshold", "f4"), ("left", "u4"), ("rows", "u4"), ("value", "f8")])
_BLOCK = 512

Nodes = NDArray[Any]
Singles = NDArray[np.float32]
Rows = NDArray[np.uint32]


class Binned(NamedTuple):
    """Columns as bin numbers.

    Attributes:
        bins: (columns, rows) How many of the column's cuts lie below the value.
        cuts: (columns, MOST_BINS), rising. The first `sizes[column] − 1` are set.
        sizes: (columns,) The number of bins.
    """

    bins: NDArray[np.uint8]
    cuts: Singles
    sizes: Integers


class Growth(NamedTuple):
    """How a tree grows.

    Attributes:
        tried: The columns drawn at each node.
        node_size, leaf_size: The fewest rows in a node that is split, and in a leaf.
        random_cuts: Try one random cut of each column, as extremely randomised trees do.
    """

    tried: int
    depth: int
    node_size: int
    leaf_size: int
    random_cuts: bool


@kernel
def fill_bins(columns: Singles, ordered: Singles, binned: Binned) -> None:
    """Give each distinct value a bin. Where they are too many, cut at quantiles of rows and values alike.

    Quantiles of the rows alone would leave few cuts for a column that is mostly one value.

    Args:
        columns, ordered: (columns, rows), as they are and sorted.
    """
    bins, cuts, sizes = binned
    rows = columns.shape[1]
    for column in range(len(columns)):
        values, gaps, passed, made, reached = ordered[column], 0, 0, 0, 0
        for row in range(1, rows):
            gaps += values[row] > values[row - 1]
        for row in range(1, rows):
            if values[row] > values[row - 1]:
                passed += 1
                quantile = int((row / rows + passed / gaps) / 2 * MOST_BINS)
                if gaps < MOST_BINS or quantile > reached:
                    cuts[column, made] = (values[row - 1] + values[row]) / 2
                    made, reached = made + 1, quantile
        sizes[column] = made + 1
        for row in range(rows):
            below = 0
            for cut in range(made):
                below += columns[column, row] > cuts[column, cut]
            bins[column, row] = below


@helper
def draw_into(items: Rows, place: int, random: np.random.Generator) -> None:
    """One step of a Fisher-Yates shuffle: swap in a random one of the items from `place` on."""
    other = place + int(random.random() * (len(items) - place))
    items[place], items[other] = items[other], items[place]


@helper
def _best_cut(
    histogram: Floats, lowest: int, highest: int, totals: tuple[int, float, float], leaf_size: int, only: int
) -> tuple[float, int]:
    """The largest between-group sum of squares, and the last bin on its left. `only` is a cut, or −1."""
    best, best_cut, previous = 0.0, -1, lowest
    rows, weight, target = histogram[lowest, 0], histogram[lowest, 1], histogram[lowest, 2]
    for above in range(lowest + 1, highest + 1):
        if histogram[above, 0]:
            if leaf_size <= rows <= totals[0] - leaf_size and (only < 0 or previous <= only < above):
                gap = target * totals[1] - totals[2] * weight
                gain = gap * gap / (weight * (totals[1] - weight))
                if best < gain < np.inf:
                    best, best_cut = gain, (previous + above - 1) // 2 if only < 0 else only
            rows += histogram[above, 0]
            weight += histogram[above, 1]
            target += histogram[above, 2]
            previous = above
    return best, best_cut


@kernel
def grow(
    nodes: Nodes,
    root: int,
    binned: Binned,
    rows: Rows,
    outcomes: tuple[Floats, Floats, Floats],
    growth: Growth,
    random: np.random.Generator,
) -> int:
    """Grow a least-squares tree on `rows`, which it reorders, from `nodes[root]`. Returns the next free node.

    `outcomes` has every row's weight, target and curvature. A node's value is the weighted sum of targets
    over that of curvatures: a mean if they are all 1, and a Newton step in boosting.
    """
    (bins, cuts, sizes), (weight, target, curvature) = binned, outcomes
    histogram, own = np.empty((MOST_BINS, 3)), np.empty((len(rows), 2))
    columns, rights = np.empty(len(bins), np.uint32), np.empty(len(rows), np.uint32)
    for column in range(len(columns)):
        columns[column] = column
    pending, free = [(root, 0, len(rows), 0)], root + 1
    while pending:
        at, first, end, depth = pending.pop()
        members, node = rows[first:end], nodes[at]
        weights = targets = curvatures = 0.0
        mixed = False
        for place in range(len(members)):
            row = members[place]
            own[place, 0], own[place, 1] = weight[row], weight[row] * target[row]
            weights += weight[row]
            targets += weight[row] * target[row]
            curvatures += weight[row] * curvature[row]
            mixed |= target[row] != target[members[0]]
        node["value"], node["rows"] = targets / (curvatures + 1e-100), 0
        if not mixed or depth == growth.depth or len(members) < growth.node_size:
            continue

        best, best_column, best_cut, varied = 0.0, 0, -1, False
        for drawn in range(len(columns)):
            if drawn >= growth.tried and varied:
                break
            draw_into(columns, drawn, random)
            column = columns[drawn]
            for slot in range(sizes[column]):
                histogram[slot, 0] = histogram[slot, 1] = histogram[slot, 2] = 0
            for place in range(len(members)):
                slot = bins[column, members[place]]
                histogram[slot, 0] += 1
                histogram[slot, 1] += own[place, 0]
                histogram[slot, 2] += own[place, 1]
            lowest, highest = 0, sizes[column] - 1
            while not histogram[lowest, 0]:
                lowest += 1
            while not histogram[highest, 0]:
                highest -= 1
            varied |= lowest < highest
            only = lowest + int(random.random() * (highest - lowest)) if growth.random_cuts else -1
            totals = len(members), weights, targets
            gain, cut = _best_cut(histogram, lowest, highest, totals, growth.leaf_size, only)
            if gain > best:
                best, best_column, best_cut = gain, column, cut
        if best_cut < 0:
            continue

        # Each row is written to both sides and kept on one, since a branch here could not be predicted.
        left = right = 0
        for row in members:
            members[left] = rights[right] = row
            is_right = bins[best_column, row] > best_cut
            left, right = left + 1 - is_right, right + is_right
        for place in range(right):
            members[left + place] = rights[place]
        node["column"], node["threshold"] = best_column, cuts[best_column, best_cut]
        node["left"], node["rows"] = free, len(members)
        pending.append((free + 1, first + left, end, depth + 1))
        pending.append((free, first, first + left, depth + 1))
        free += 2
    return free


@kernel
def add_leaf_values(total: Floats, columns: Singles, nodes: Nodes, roots: Integers, node_size: int) -> None:
    """Add to each row's total its leaf's value in each tree, had no node under `node_size` rows been split.

    A block of rows goes down a tree together, one level at a time. No branch then depends on the data, and
    no row waits for another's memory, which is what makes one row at a time slow.

    Args:
        total: (rows,)
        columns: (rows, columns)
    """
    reached = np.empty(_BLOCK, np.uint32)
    moving = np.empty(_BLOCK, np.uint32)
    for first in range(0, len(columns), _BLOCK):
        block = columns[first : first + _BLOCK]
        for root in roots:
            for row in range(len(block)):
                reached[row] = root
                moving[row] = row
            remaining = np.uint64(len(block) * (nodes[root]["rows"] >= node_size))
            while remaining:
                kept = np.uint64(0)
                for at in range(remaining):
                    mover = moving[at]
                    node = nodes[reached[mover]]
                    child = node["left"] + np.uint32(block[mover, node["column"]] > node["threshold"])
                    reached[mover] = child
                    moving[kept] = mover
                    kept += np.uint64(nodes[child]["rows"] >= node_size)
                remaining = kept
            for row in range(len(block)):
                total[first + row] += nodes[reached[row]]["value"]


@kernel
def grow_forest(
    nodes: Nodes,
    roots: Integers,
    binned: Binned,
    outcomes: tuple[Floats, Floats, Floats],
    classes: tuple[tuple[Rows, int], ...],
    growth: Growth,
    random: np.random.Generator,
) -> None:
    """Grow tree t in `nodes[roots[t] : roots[t + 1]]`, setting all of `roots` but the first.

    For each of `classes`, a tree draws that many of those rows: with replacement, unless its cuts are random.
    """
    weight, target, curvature = outcomes
    drawn_weight, rows = np.empty(len(weight)), np.empty(len(weight), np.uint32)
    drawn = drawn_weight, target, curvature
    for tree in range(len(roots) - 1):
        for row in range(len(weight)):
            drawn_weight[row] = 0
        for members, size in classes:
            for place in range(size):
                if growth.random_cuts:
                    draw_into(members, place, random)
                row = members[place if growth.random_cuts else int(random.random() * len(members))]
                drawn_weight[row] += weight[row] * len(members) / size
        count = 0
        for row in range(len(weight)):
            rows[count] = row
            count += drawn_weight[row] > 0
        roots[tree + 1] = grow(nodes, roots[tree], binned, rows[:count], drawn, growth, random)


@kernel
def boost(
    nodes: Nodes,
    roots: Integers,
    binned: Binned,
    sample: tuple[Singles, Floats, Floats],
    log_odds: Floats,
    schedule: tuple[float, int],
    growth: Growth,
    random: np.random.Generator,
) -> None:
    """Friedman's stochastic gradient boosting, from `log_odds`. It fills nodes as `grow_forest` does.

    Args:
        sample: The (rows, columns) values, the 0/1 outcomes and the weights.
        schedule: The learning rate, and how many rows each tree draws.
    """
    (columns, swung, weight), (learning_rate, size) = sample, schedule
    residual, curvature = np.empty(len(swung)), np.empty(len(swung))
    rows, outcomes = np.empty(len(swung), np.uint32), (weight, residual, curvature)
    for row in range(len(rows)):
        rows[row] = row
    for tree in range(len(roots) - 1):
        for place in range(size):
            draw_into(rows, place, random)
            row = rows[place]
            probability = 1 / (1 + np.exp(-log_odds[row]))
            residual[row], curvature[row] = swung[row] - probability, probability * (1 - probability)
        roots[tree + 1] = grow(nodes, roots[tree], binned, rows[:size], outcomes, growth, random)
        for at in range(roots[tree], roots[tree + 1]):
            nodes[at]["value"] *= learning_rate
        add_leaf_values(log_odds, columns, nodes, roots[tree : tree + 1], growth.node_size)
