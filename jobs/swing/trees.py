"""Trees grown by scikit-learn, packed into flat arrays that are quick to send and to predict from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from electorate.kernels.arrays import Floats
from electorate.kernels.swing_trees import add_leaf_values


class PackedTrees:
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
