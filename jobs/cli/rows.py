"""Print rows as an aligned table, as CSV or as JSON."""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import click
from rich.cells import cell_len

from electorate.cluster.logs import printable
from electorate.jobs.core.spreadsheet import joined, plain, write_csv
from electorate.jobs.core.wording import cell_text

RowFormat = Literal["table", "csv", "json"]
Row = Sequence[Any]


def print_rows(headers: Sequence[str], rows: Iterable[Row], row_format: RowFormat = "table") -> None:
    """CSV and JSON keep every digit."""
    if row_format == "table":
        _print_table(headers, list(rows))
    elif row_format == "csv":
        write_csv(sys.stdout, headers, rows)
    else:
        sys.stdout.write("[")
        for place, row in enumerate(rows):
            fields = dict(zip(headers, map(_json_cell, row), strict=True))
            sys.stdout.write(f"{',' if place else ''}\n{json.dumps(fields, default=str)}")
        sys.stdout.write("\n]\n")


def _json_cell(value: Any) -> Any:
    return None if isinstance(value, float) and math.isinf(value) else plain(value)


def _points_aligned(numbers: list[str]) -> list[str]:
    tails = [len(number) - len(number.partition(".")[0]) for number in numbers]
    longest = max(tails)
    return [number + " " * (longest - tail) for number, tail in zip(numbers, tails, strict=True)]


def _print_table(headers: Sequence[str], rows: list[Row]) -> None:
    columns = []
    for place, header in enumerate(headers):
        values = [row[place] for row in rows]
        numeric = any(type(value) in (int, float) for value in values)
        cells = [printable(" ".join(cell_text(joined(value), digits=5).split())) for value in values]
        texts = [printable(header), *(_points_aligned(cells) if numeric else cells)]
        widths = [cell_len(text) for text in texts]
        widest = max(widths)
        gaps = (" " * (widest - width) for width in widths)
        columns.append([gap + text if numeric else text + gap for gap, text in zip(gaps, texts, strict=True)])
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    click.echo("\n".join([click.style(lines[0], bold=True), *lines[1:]]))
