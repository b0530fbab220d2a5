"""Print rows as an aligned table, as CSV or as JSON."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, Literal

import click
from rich.cells import cell_len

from electorate.cluster.logs import printable
from electorate.jobs.core.wording import FORMULA, NUMBER, cell_text

RowFormat = Literal["table", "csv", "json"]
Row = Sequence[Any]


def print_rows(headers: Sequence[str], rows: Iterable[Row], row_format: RowFormat = "table") -> None:
    """CSV and JSON keep every digit."""
    if row_format == "table":
        _print_table(headers, list(rows))
    elif row_format == "csv":
        writer = csv.writer(sys.stdout)
        writer.writerow(map(_spreadsheet_cell, headers))
        writer.writerows(map(_spreadsheet_cell, row) for row in rows)
    else:
        sys.stdout.write("[")
        for place, row in enumerate(rows):
            fields = dict(zip(headers, map(_json_cell, row), strict=True))
            sys.stdout.write(f"{',' if place else ''}\n{json.dumps(fields, default=str)}")
        sys.stdout.write("\n]\n")


def _plain(value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, date):
        return value.isoformat()
    return value.hex() if isinstance(value, bytes) else value


def _json_cell(value: Any) -> Any:
    return None if isinstance(value, float) and math.isinf(value) else _plain(value)


def _joined(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def _spreadsheet_cell(value: Any) -> Any:
    value = _joined(_plain(value))
    if not isinstance(value, str):
        return value
    risky = re.match(FORMULA, value) and not re.match(NUMBER, value)
    # A cell may hold line endings of either kind.
    return "\r".join(map(printable, (f"'{value}" if risky else value).split("\r")))


def _points_aligned(numbers: list[str]) -> list[str]:
    tails = [len(number) - len(number.partition(".")[0]) for number in numbers]
    longest = max(tails)
    return [number + " " * (longest - tail) for number, tail in zip(numbers, tails, strict=True)]


def _print_table(headers: Sequence[str], rows: list[Row]) -> None:
    columns = []
    for place, header in enumerate(headers):
        values = [row[place] for row in rows]
        numeric = any(type(value) in (int, float) for value in values)
        cells = [printable(" ".join(cell_text(_joined(value), digits=5).split())) for value in values]
        texts = [printable(header), *(_points_aligned(cells) if numeric else cells)]
        widths = [cell_len(text) for text in texts]
        widest = max(widths)
        gaps = (" " * (widest - width) for width in widths)
        columns.append([gap + text if numeric else text + gap for gap, text in zip(gaps, texts, strict=True)])
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    click.echo("\n".join([click.style(lines[0], bold=True), *lines[1:]]))
