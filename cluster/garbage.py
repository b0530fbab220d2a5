"""Settings of Python's garbage collector for a program of ours. A library must leave them alone."""

import atexit
import gc


def collect_less_often() -> None:
    """Sweeps over the libraries' modules, as they load and at exit, take a quarter of a small job's time."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
