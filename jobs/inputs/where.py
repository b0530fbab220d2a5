"""The `where` of an input: clauses joined by "or", each of which maps columns to conditions."""

from collections.abc import Callable
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from electorate.jobs.inputs.cells import FALSE_TEXT, MISSING_TEXT, TRUE_TEXT, Cells, Mask, as_mask, matching
from electorate.jobs.inputs.dates import evident_order, read_dates
from electorate.jobs.inputs.numbers import readings

Where = dict[str, Any] | list[dict[str, Any]]
# Which of a column's distinct texts pass.
Condition = Callable[["Compared"], Mask]


class AmbiguousDatesError(Exception):
    """A condition on dates, in a column that reads both month first and day first."""


class Compared:
    """A column's distinct texts, in the form that a condition's value calls for."""

    def __init__(self, cells: Cells, decimal: str | None, order: str | None) -> None:
        self.cells, self._decimal, self._order = cells, decimal, order

    def among(self, spellings: tuple[str, ...]) -> Mask:
        return as_mask(pc.is_in(_folded(self.cells.texts), _folded(pa.array(spellings))))

    def like(self, value: float | date) -> tuple[Any, Any]:
        """The column and `value`, both as numbers or both as dates."""
        if not isinstance(value, date):
            read = readings(self.cells)
            return read.by_mark[self._decimal or read.evident_mark or "."], float(value)
        by_order = {order: read_dates(self.cells.texts, order) for order in ("month-first", "day-first")}
        order = self._order or evident_order([by_order])
        if order is None and by_order["month-first"].tolist() != by_order["day-first"].tolist():
            raise AmbiguousDatesError
        return read_dates(self.cells.texts, order or "month-first"), np.datetime64(value.isoformat()[:10])


def conditions_of(where: Where) -> list[dict[str, Condition]]:
    """Each clause's conditions by column. Raises ValueError for one that makes no sense."""
    clauses = where if isinstance(where, list) else [where]
    return [{name: _condition(wanted) for name, wanted in clause.items()} for clause in clauses or [{}]]


def _folded(texts: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKD")))


def _condition(wanted: Any) -> Condition:
    if isinstance(wanted, dict) and wanted:
        parts = [_operation(name, value) for name, value in wanted.items()]
        return lambda column: np.logical_and.reduce([part(column) for part in parts])
    if isinstance(wanted, list | tuple | range) and wanted:
        return _any_of([_condition(value) for value in wanted])
    if isinstance(wanted, bool | np.bool_):
        return lambda column: column.among(TRUE_TEXT if wanted else FALSE_TEXT)
    if isinstance(wanted, str):
        spellings = (wanted, f"{wanted.strip()}.0") if wanted.strip().isdigit() else (wanted,)
        return lambda column: column.among(spellings if wanted.strip() else MISSING_TEXT)
    return _comparison(np.equal, wanted)


def _any_of(parts: list[Condition]) -> Condition:
    return lambda column: np.logical_or.reduce([part(column) for part in parts])


def _comparison(compare: np.ufunc, value: Any) -> Condition:
    if not (
        isinstance(value, date) or (isinstance(value, int | float | np.number) and -1e300 < value < 1e300)
    ):
        expected = (
            "text, a number, a date" + ", or a list of them" if compare is np.equal else "a number or date"
        )
        raise ValueError(f"{value!r} cannot be compared; give {expected}")
    bound: Any = value
    return lambda column: compare(*column.like(bound))


def _operation(name: str, value: Any) -> Condition:
    if name == "not":
        inner = _condition(value)
        return lambda column: ~inner(column)
    if name in ("min", "max"):
        return _comparison(np.greater_equal if name == "min" else np.less_equal, value)
    if name not in ("contains", "matches"):
        raise ValueError(f'there is no condition "{name}"; choose from not, min, max, contains and matches')
    if isinstance(value, list | tuple) and value:
        return _any_of([_operation(name, one) for one in value])
    if not isinstance(value, str):
        raise ValueError(f"{name} needs text in quotes, not {value!r}")
    if name == "contains":
        return lambda column: as_mask(pc.match_substring(column.cells.texts, value, ignore_case=True))
    try:
        matching(pa.array([""]), value)
    except pa.ArrowInvalid as error:
        raise ValueError(str(error)) from None
    return lambda column: matching(column.cells.texts, value)
