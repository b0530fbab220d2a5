"""The `where` of an input: clauses joined by "or", each of which maps columns to conditions."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import reduce
from operator import and_, or_
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import quoted
from electorate.jobs.inputs.cells import FALSE_TEXT, MISSING_TEXT, TRUE_TEXT, Cells, Mask, as_mask
from electorate.jobs.inputs.dates import SET_DATES, date_readings, settled_dates
from electorate.jobs.inputs.numbers import number_readings

Where = dict[str, Any] | list[dict[str, Any]]
# Which of a column's distinct texts pass.
Condition = Callable[["Compared"], Mask]


@dataclass(frozen=True)
class Compared:
    """The column `name` of the file `label`. Its methods say which of its distinct texts pass."""

    cells: Cells
    label: str = ""
    name: str = ""
    decimal: str | None = None
    order: str | None = None

    def among(self, spellings: tuple[str, ...]) -> Mask:
        return as_mask(pc.is_in(_folded(self.cells.texts), _folded(pa.array(spellings))))

    def meets(self, wanted: Any) -> Mask:
        """Raises ValueError for a condition that makes no sense."""
        if isinstance(wanted, dict) and wanted:
            return reduce(and_, (self._operation(name, value) for name, value in wanted.items()))
        if isinstance(wanted, list | tuple | range) and wanted:
            return reduce(or_, map(self.meets, wanted))
        if isinstance(wanted, bool | np.bool_):
            return self.among(TRUE_TEXT if wanted else FALSE_TEXT)
        if isinstance(wanted, str):
            spellings = (wanted, f"{wanted.strip()}.0") if wanted.strip().isdigit() else (wanted,)
            return self.among(spellings if wanted.strip() else MISSING_TEXT)
        return self._comparison(np.equal, wanted, "text, a number, a date, or a list of them")

    def _operation(self, name: str, value: Any) -> Mask:
        if name == "not":
            return ~self.meets(value)
        if name in ("min", "max"):
            compare = np.greater_equal if name == "min" else np.less_equal
            return self._comparison(compare, value, "a number or date")
        if name not in ("contains", "matches"):
            raise ValueError(
                f'there is no condition "{name}"; choose from not, min, max, contains and matches'
            )
        if isinstance(value, list | tuple) and value:
            return reduce(or_, (self._operation(name, one) for one in value))
        if not isinstance(value, str):
            raise ValueError(f"{name} needs text in quotes, not {value!r}")
        search = pc.match_substring if name == "contains" else pc.match_substring_regex
        return as_mask(search(self.cells.texts, value, ignore_case=True))

    def _comparison(self, compare: Callable[[Any, Any], Mask], value: Any, expected: str) -> Mask:
        if isinstance(value, date):
            dates, doubtful = settled_dates(date_readings(self.cells.texts, self.order))
            if doubtful.any():
                raise InputError(
                    f"{self.label}: in {quoted(self.name)} the month or the day could come first. {SET_DATES}"
                )
            return compare(dates, np.datetime64(value.isoformat()[:10]))
        if not (isinstance(value, int | float | np.number) and -1e300 < value < 1e300):
            raise ValueError(f"{value!r} cannot be compared; give {expected}")
        read = number_readings(self.cells)
        return compare(read.by_mark[self.decimal or read.evident_mark or "."], float(value))


def clauses_of(where: Where) -> list[dict[str, Any]]:
    return (where or [{}]) if isinstance(where, list) else [where]


def check_where(where: Where) -> Where:
    """Each condition is tried on an empty cell, so that a senseless one is a fault of the plan."""
    for clause in clauses_of(where):
        for wanted in clause.values():
            Compared(Cells.from_objects([""])).meets(wanted)
    return where


def _folded(texts: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKD")))
