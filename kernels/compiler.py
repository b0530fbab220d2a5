"""The one place that sets Numba's options."""

import hashlib
import os
import pickletools
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would assume away the infinities that log densities return.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_REORDERED: dict[str, Any] = {"fastmath": {"contract", "reassoc", "nsz"}}


def _is_damaged(path: Path) -> bool:
    """A power cut can truncate a file, on which Numba then fails for ever. An index holds two pickles."""
    try:
        with path.open("rb") as file:
            for _ in range(2 if path.suffix == ".nbi" else 1):
                list(pickletools.genops(file))
    except (ValueError, FileNotFoundError):
        return True
    return False


@cache
def cache_folder() -> str | None:
    """A writable folder named after all kernel sources and the CPU, or None where there is none.

    Numba's own check misses an edit to a callee in another file, and then returns stale code. And two kinds
    of CPU that fill one folder at once can each end up with the other's code.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("electorate")
    target = (numba.config.CPU_NAME, numba.config.CPU_FEATURES, numba.__version__)
    machine = (llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), *target)
    folder = Path(root, f"kernels-{hashlib.sha256(sources + repr(machine).encode()).hexdigest()[:16]}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        for path in filter(_is_damaged, folder.rglob("*.nb[ic]")):
            path.unlink(missing_ok=True)
    except OSError:
        return None
    return str(folder)


def _compile_cached(function: Function, options: dict[str, Any]) -> Function:
    folder = cache_folder()
    # Numba reads this setting while it decorates; other libraries' kernels keep their own folder.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder or ""
    try:
        return cast(Function, numba.njit(function, nogil=True, cache=folder is not None, **options))
    finally:
        numba.config.CACHE_DIR = previous


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and keep the machine code on disk."""
    return _compile_cached(function, OPTIONS)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which LLVM needs in order to vectorise them."""
    return _compile_cached(function, OPTIONS | _REORDERED)


def helper(function: Function) -> Function:
    """A function that is compiled into the kernels that call it. From Python, it runs uncompiled."""
    return cast(Function, numba.extending.register_jitable(forceinline=True, **OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A helper that is pasted into its caller before compiling, for a link in a long chain of calls.

    Numba optimises all that a function calls once more for each link, which takes up to a second each time.
    """
    return cast(Function, numba.njit(function, inline="always", **OPTIONS))
