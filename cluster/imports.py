"""Import one module at a time.

Threads that import different parts of SciPy or scikit-learn at once can meet half-imported modules. On a
fresh worker, unpickling the first tasks is what imports them.
"""

import io
import pickle
import sys
import threading
from contextlib import nullcontext
from importlib import import_module
from types import ModuleType
from typing import Any

_importing = threading.RLock()


def import_in_turn(module: str) -> ModuleType:
    with nullcontext() if module in sys.modules else _importing:
        return import_module(module)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        import_in_turn(module)
        return super().find_class(module, name)


def unpickle(pickled: bytes) -> Any:
    return _Unpickler(io.BytesIO(pickled)).load()
