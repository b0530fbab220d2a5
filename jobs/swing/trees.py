"""The learners that are made of trees: two kinds of forest, and boosting."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit, logit

from electorate.jobs.swing.encoding import Design, Predict
from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.swing_trees import (
    MOST_BINS,
    NODE,
    Binned,
    Growth,
    Nodes,
    add_leaf_values,
    boost,
    fill_bins,
    grow_forest,
)

FOREST_LEAF = 3
LEARNING_RATE, BOOSTING_ROWS, BOOSTING_COLUMNS, BOOSTING_LEAF = 0.04, 0.5, 0.3, 20
_COMMON_PER_RARE = 3
# Thinning a class below the first saves no time. The second keeps a forest small, however large the survey.
_ROWS_PER_CLASS = (500, 25_000)


@dataclass(frozen=True)
class Trees:
    nodes: Nodes
    roots: Integers

    def total(self, columns: Floats, trees: slice = slice(None), node_size: int = 1) -> Floats:
        """Each row's sum over `trees`, as if no node with fewer than `node_size` rows had been split."""
        total = np.zeros(len(columns))
        add_leaf_values(
            total, np.ascontiguousarray(columns, np.float32), self.nodes, self.roots[trees], node_size
        )
        return total


def binned(columns: Floats) -> Binned:
    values = np.ascontiguousarray(columns.T, np.float32)
    cuts, sizes = np.zeros((len(values), MOST_BINS), np.float32), np.zeros(len(values), np.int64)
    found = Binned(np.empty(values.shape, np.uint8), cuts, sizes)
    fill_bins(values, np.sort(values), found)
    return found


def _room(trees: int, rows: int, growth: Growth) -> tuple[Nodes, Integers]:
    """Nodes and roots for the largest trees that could grow. Nodes that stay unused take no memory."""
    leaves = min(rows // growth.leaf_size + 1, 2**growth.depth)
    return np.zeros(trees * 2 * leaves, NODE), np.zeros(trees + 1, np.int64)


def _kept(nodes: Nodes, roots: Integers) -> Trees:
    nodes.resize(roots[-1], refcheck=False)
    return Trees(nodes, roots[:-1])


def _tried(share: float, design: Design) -> int:
    return max(1, int(share * design.columns.shape[1]))


def forest(
    design: Design, node_sizes: Sequence[int], features: float, seed: int, *, trees: int, extra: bool
) -> Predict:
    """A random forest, or extremely randomised trees. On 0/1 outcomes, squared error splits as Gini does.

    Swing voters are few, so a tree learns little from still more steady voters, who take most of its time.
    Each tree draws its own, so the forest as a whole sees them all, and weights make up for the rest.
    """
    members = [np.flatnonzero(design.swung == outcome).astype(np.uint32) for outcome in (0, 1)]
    most = int(np.clip(_COMMON_PER_RARE * min(map(len, members)), *_ROWS_PER_CLASS))
    classes = tuple((rows, min(len(rows), most)) for rows in members)
    drawn = sum(size for _, size in classes)
    growth = Growth(_tried(features, design), drawn, min(node_sizes), FOREST_LEAF, extra)
    nodes, roots = _room(trees, drawn, growth)
    outcomes = design.weight, design.swung, np.ones(len(design.swung))
    random = np.random.default_rng(seed)
    grow_forest(nodes, roots, binned(design.columns), outcomes, classes, growth, random)
    grown = _kept(nodes, roots)
    return lambda new: [grown.total(new, node_size=size) / trees for size in node_sizes]


def boosting(design: Design, trees: Sequence[int], depth: int, seed: int) -> Predict:
    rows, start = len(design.swung), logit(design.swing_rate)
    drawn = max(1, int(BOOSTING_ROWS * rows))
    growth = Growth(_tried(BOOSTING_COLUMNS, design), depth, 2 * BOOSTING_LEAF, BOOSTING_LEAF, False)
    nodes, roots = _room(max(trees), drawn, growth)
    boost(
        nodes,
        roots,
        binned(design.columns),
        (design.columns.astype(np.float32), design.swung, design.weight),
        np.full(rows, start),
        (LEARNING_RATE, drawn),
        growth,
        np.random.default_rng(seed),
    )
    grown = _kept(nodes, roots)

    def predict(new: Floats) -> list[Floats]:
        stages = [grown.total(new, slice(*ends)) for ends in pairwise([0, *trees])]
        return list(expit(start + np.cumsum(stages, axis=0)))

    return predict
