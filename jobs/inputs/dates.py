"""Dates as people write them. A time of day is dropped.

dateutil and pandas will not do: they fill in missing parts, and overrule the order that they are given.
"""

import re
from collections.abc import Iterable
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from electorate.jobs.inputs.cells import Mask

Dates = NDArray[np.datetime64]

SET_DATES = 'Set dates = "month-first" or dates = "day-first".'
_ORDERS = ("month-first", "day-first")
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_TIME = re.compile(r"[t ]?\d{1,2}:\d\d(:\d\d(\.\d+)?)? ?([ap]m)? ?(z|utc|gmt)?([+-]\d\d:?(\d\d)?)?")
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th)\b|\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\bof\b")
_SPREADSHEET_DAY_ZERO = date(1899, 12, 30)


def date_readings(texts: pa.Array, order: str | None) -> dict[str, Dates]:
    """Each text as a date or NaT, in the given order of its parts, or else in both usual ones."""
    return {
        one: np.array([_date(text, one) for text in texts.to_pylist()], dtype="datetime64[us]")
        for one in ([order] if order else _ORDERS)
    }


def settled_dates(column: dict[str, Dates], others: Iterable[dict[str, Dates]] = ()) -> tuple[Dates, Mask]:
    """The reading that gives more dates here, or else in the `others`, and the texts that stay in doubt."""
    first = next(iter(column.values()))
    for evidence in ([column], list(others)) if len(column) > 1 else ():
        month, day = (sum(np.isnat(one[order]).sum() for one in evidence) for order in _ORDERS)
        if month != day:
            return column[_ORDERS[int(day < month)]], np.zeros(len(first), bool)
    return first, ~np.isnat(first) & (first != column.get("day-first", first))


def _date(text: str, order: str) -> date | None:
    """`order` decides only what the text itself leaves open."""
    if re.fullmatch(r"[1-6][0-9]{4}(\.[0-9]+)?", text):
        return _SPREADSHEET_DAY_ZERO + timedelta(int(float(text)))
    bare = _FILLER.sub(" ", _TIME.sub(" ", text[:80].lower()))
    compact = re.fullmatch(r"([0-9]{4})([0-9]{2})([0-9]{2})", bare.strip())
    parts = list(compact.groups()) if compact else re.findall(r"[0-9]+|[^\W0-9]+", bare)
    if len(parts) != 3:
        return None
    if parts[0].isalpha():
        month, day, year = parts
    elif len(parts[0]) == 4 or order == "year-first":
        year, month, day = parts
    elif parts[1].isalpha() or order == "day-first":
        day, month, year = parts
    else:
        month, day, year = parts
    named = [number for number, name in enumerate(_MONTHS, 1) if len(month) > 2 and name.startswith(month)]
    try:
        century = 0 if len(year) != 2 else 2000 if int(year) < 50 else 1900
        found = date(century + int(year), named[0] if named else int(month), int(day))
    except (ValueError, OverflowError):
        return None
    return found if 1700 < found.year < 2200 else None
