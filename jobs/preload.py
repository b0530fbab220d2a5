"""Import a model's code ahead of its use, one thread at a time.

Threads that import different parts of SciPy or scikit-learn at once can meet half-imported modules.
"""

import threading

from electorate.jobs.registry import Model

_IMPORTING = threading.Lock()


def preload(model: Model, *parts: str) -> None:
    with _IMPORTING:
        for part in parts:
            model._part(part, part)
