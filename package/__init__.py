"""Measure what voters want from election data.

`fit` fits a model, `open` gives stored fits, and `prepare` reads published returns. Each loads its libraries
when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from electorate.cluster.errors import ElectorateError, InputError, UnreachableError, UsageError

# `open` is left out, so that `import *` does not hide the built-in.
__all__ = ["ElectorateError", "FitResult", "InputError", "UnreachableError", "UsageError", "fit", "prepare"]

if TYPE_CHECKING:
    from electorate.jobs.api import fit
    from electorate.jobs.api import open as open
    from electorate.jobs.inputs.prepare import prepare
    from electorate.jobs.runner.notebook import FitResult
else:
    _HOMES = {"fit": "api", "open": "api", "prepare": "inputs.prepare", "FitResult": "runner.notebook"}

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'electorate' has no attribute {name!r}")
        return getattr(import_module(f"electorate.jobs.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "open"]
