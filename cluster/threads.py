"""One BLAS, OpenMP and Numba thread for each task.

Dask already runs a task on every core. More threads only fight for them, and change the order of sums.
"""

import os
import sys
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, cast

from threadpoolctl import ThreadpoolController

from electorate.cluster.imports import import_in_turn

_VARIABLES = ("MKL_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@lru_cache(maxsize=1)
def _loaded_pools(imported_modules: int) -> Any:
    """The search takes milliseconds, and only an import can change what it finds."""
    return ThreadpoolController()


def one_native_thread() -> AbstractContextManager[object]:
    """Limit the loaded libraries at once. Used in a `with`, it lifts the limit after the block."""
    return cast("AbstractContextManager[object]", _loaded_pools(len(sys.modules)).limit(limits=1))


def limit_process() -> None:
    """Limit the libraries for good, those that are loaded later too."""
    os.environ.update({name: "1" for name in _VARIABLES if os.environ.get(name) != "1"})
    one_native_thread()


def limit_worker_thread() -> None:
    """Call before each task: Numba and OpenMP keep their limits by thread."""
    import_in_turn("numba").set_num_threads(1)
    limit_process()
