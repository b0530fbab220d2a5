"""Rows as CSV that is safe to open in a spreadsheet."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, TextIO

from electorate.cluster.logs import printable

# Text that looks guarded already is guarded again, so that the reader can take exactly one apostrophe off.
FORMULA = r"^'*(?:\s*[=+\-@＝＋－＠]|[\t\r])"
# A signed number begins like a formula, and is harmless.
NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"


def write_csv(file: TextIO, headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(file)
    writer.writerow(map(_cell, headers))
    writer.writerows(map(_cell, row) for row in rows)


def plain(value: Any) -> Any:
    """The value as CSV and JSON can hold it."""
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, date):
        return value.isoformat()
    return value.hex() if isinstance(value, bytes) else value


def joined(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def _cell(value: Any) -> Any:
    value = joined(plain(value))
    if not isinstance(value, str):
        return value
    risky = re.match(FORMULA, value) and not re.match(NUMBER, value)
    # A cell may hold line endings of either kind.
    return "\r".join(map(printable, (f"'{value}" if risky else value).split("\r")))
