"""The `constants` of an input: columns that its files lack, with one value for all the rows of a file."""

from collections.abc import Mapping
from datetime import date
from fnmatch import fnmatchcase

import numpy as np

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples
from electorate.jobs.inputs.cells import Cells

Value = str | bool | int | float | date
# A table gives each file the value of the glob that fits its name.
Constants = dict[str, Value | dict[str, Value]]


def constant_cells(constants: Constants, label: str, rows: int) -> dict[str, Cells]:
    """Each constant as a column of the file `label`."""
    cells = {}
    for name, given in constants.items():
        value = _value_for(label, name, given) if isinstance(given, Mapping) else given
        cells[name] = Cells.from_objects([value]).take(np.zeros(rows, np.int8))
    return cells


def _value_for(label: str, name: str, by_glob: Mapping[str, Value]) -> Value:
    # A glob is held against as many folders as it names, since those above may be called anything.
    steps = label.casefold().split("/")
    fitting = {
        glob: value
        for glob, value in by_glob.items()
        if fnmatchcase("/".join(steps[-1 - glob.count("/") :]), glob.casefold())
    }
    values = set(fitting.values())
    if len(values) != 1:
        fault = (
            f"several values, by {examples(fitting)}" if values else f"no value, only {examples(by_glob, 8)}"
        )
        raise InputError(f"{label}: `constants` gives its {name} {fault}. Let one glob fit the file's name.")
    return values.pop()
