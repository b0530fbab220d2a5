"""Predictions of many decision trees at once."""

import numpy as np
from numpy.typing import NDArray

from electorate.kernels.arrays import Floats
from electorate.kernels.compiler import kernel

_BLOCK = 512


@kernel
def add_leaf_values(
    total: Floats,
    rows: NDArray[np.float32],
    roots: NDArray[np.uint32],
    column: NDArray[np.uint32],
    threshold: Floats,
    children: NDArray[np.uint32],
    splits: NDArray[np.bool_],
    value: Floats,
) -> None:
    """Add to each row's total the value of the leaf that it reaches from each root.

    A block of rows goes down a tree together, one level at a time. No branch then depends on the data, and
    no row waits for another's memory, which is what makes one row at a time slow.

    Args:
        total: (rows,)
        rows: (rows, columns)
        children: (nodes, 2). The second is for values above the threshold.
        splits: (nodes,) False where descent stops.
    """
    reached = np.empty(_BLOCK, np.uint32)
    moving = np.empty(_BLOCK, np.uint32)
    for first in range(0, len(rows), _BLOCK):
        block = rows[first : first + _BLOCK]
        for root in roots:
            for row in range(len(block)):
                reached[row] = root
                moving[row] = row
            remaining = np.uint64(len(block) * splits[root])
            while remaining:
                kept = np.uint64(0)
                for at in range(remaining):
                    mover = moving[at]
                    node = reached[mover]
                    child = children[node, np.uint8(block[mover, column[node]] > threshold[node])]
                    reached[mover] = child
                    moving[kept] = mover
                    kept += np.uint64(splits[child])
                remaining = kept
            for row in range(len(block)):
                total[first + row] += value[reached[row]]
