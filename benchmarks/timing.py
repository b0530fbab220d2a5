"""Timing and printing that all benchmarks share. Run one with `python -m benchmarks.NAME`."""

import os
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

DATA = Path(os.environ.get("ELECTORATE_DATA", "../shared/data"))


def cpu_seconds(function, repeats=1):
    """The least CPU time of `repeats` calls on one BLAS thread, and the last call's value."""
    best = float("inf")
    with threadpool_limits(1):
        for _ in range(repeats):
            began = time.process_time()
            value = function()
            best = min(best, time.process_time() - began)
    return best, value


def print_ratio(title, ours, peer, target=None, unit="s"):
    """One line for two costs measured in this run; `target` is the least ratio that we aim for."""
    ratio = peer / ours
    verdict = "" if target is None else f" (target {target:g}: {'met' if ratio >= target else 'MISSED'})"
    print(f"{title}: ours {ours:.4g} {unit}, peer {peer:.4g} {unit}, ratio {ratio:.3g}{verdict}", flush=True)
