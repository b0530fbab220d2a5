"""The rows that a forest's trees are grown on, and scikit-learn's trees packed for prediction."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from electorate.kernels.arrays import Floats, Integers
from electorate.kernels.swing_trees import add_leaf_values

_COMMON_PER_RARE = 3
# Thinning a class below the first saves no time. The second keeps a forest small, however large the survey.
_ROWS_PER_CLASS = (500, 25_000)


def tree_samples(swung: Floats, seed: int, replace: bool) -> Iterator[tuple[Integers, Floats]]:
    """For one tree after another: its rows, and how many respondents each of them stands for.

    Swing voters are few, so a tree learns little from still more steady voters, who take most of its time.
    Each tree draws its own, so the forest as a whole sees them all.
    """
    random = np.random.default_rng(seed)
    classes = [np.flatnonzero(swung == outcome) for outcome in (0, 1)]
    most = np.clip(_COMMON_PER_RARE * min(map(len, classes)), *_ROWS_PER_CLASS)
    sizes = [min(len(members), most) for members in classes]
    thinning = np.array([len(members) for members in classes]) / sizes
    while True:
        drawn = [random.choice(members, size, replace) for members, size in zip(classes, sizes, strict=True)]
        rows, copies = np.unique(np.concatenate(drawn), return_counts=True)
        yield rows, copies * thinning[swung[rows].astype(int)]


class PackedTrees:
    """Trees as flat arrays, which are quick to send and to predict from."""

    def __init__(self, estimators: Sequence[Any]) -> None:
        trees = [estimator.tree_ for estimator in estimators]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        self._roots = roots.astype(np.uint32)
        self._column = np.concatenate([tree.feature for tree in trees]).astype(np.uint32)
        self._threshold = np.concatenate([tree.threshold for tree in trees])
        self._value = np.concatenate([tree.value[:, 0, 0] for tree in trees])
        self._children = np.concatenate(
            [
                root + np.column_stack([tree.children_left, tree.children_right])
                for root, tree in zip(roots, trees, strict=True)
            ]
        ).astype(np.uint32)
        self._split_size = np.concatenate(
            [np.where(tree.children_left < 0, 0, tree.n_node_samples) for tree in trees]
        ).astype(np.int32)

    def total(self, columns: Floats, trees: slice = slice(None), node_size: int = 2) -> Floats:
        """Each row's sum over `trees`, as if no node with fewer than `node_size` rows had been split."""
        total = np.zeros(len(columns))
        add_leaf_values(
            total,
            np.ascontiguousarray(columns, dtype=np.float32),
            self._roots[trees],
            self._column,
            self._threshold,
            self._children,
            self._split_size >= node_size,
            self._value,
        )
        return total
