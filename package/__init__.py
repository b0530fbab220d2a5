"""Measure what voters want from election data.

`fit` fits a model and `prepare` reads published returns. Each loads its libraries when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from electorate.cluster.errors import ElectorateError, InputError, UnreachableError, UsageError

__all__ = ["ElectorateError", "InputError", "UnreachableError", "UsageError", "fit", "prepare"]

if TYPE_CHECKING:
    from electorate.jobs.api import fit
    from electorate.jobs.inputs.prepare import prepare
else:
    _HOMES = {"fit": "electorate.jobs.api", "prepare": "electorate.jobs.inputs.prepare"}

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'electorate' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
