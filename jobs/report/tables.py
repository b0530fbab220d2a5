"""A `Table` block as rows of HTML, and whole as a CSV file."""

import gzip
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from markupsafe import Markup, escape

from electorate.cluster.redact import redacted
from electorate.jobs.core.spreadsheet import write_csv
from electorate.jobs.core.wording import cell_text
from electorate.jobs.report.blocks import Format, Table, slug
from electorate.jobs.report.templates import data_url

# A longer table shows its first rows. The rest wait as text, which costs a browser far less than cells do.
MOST_ROWS, FIRST_ROWS = 500, 15


def table_parts(table: Table) -> dict[str, Any]:
    """What the `table` macro needs."""
    ends = {column for pair in table.intervals.values() for column in pair}
    headers = [header for header in table.rows.columns if header not in ends]
    columns = [_cells(table, header) for header in headers]
    rows = [f"<tr>{''.join(cells)}\n" for cells in zip(*columns, strict=True)]
    long = len(rows) > MOST_ROWS
    shown = FIRST_ROWS if long else len(rows)
    content = _csv(table, headers)
    return {
        "block": table,
        "headers": {header: _is_numeric(table.rows[header]) for header in headers},
        "count": len(rows),
        "rows": Markup("".join(rows[:shown])),
        "rest": Markup("".join(rows[shown:])),
        "file": f"{slug(table.title)}.csv{'.gz' * long}",
        "url": data_url("application/gzip", gzip.compress(content, 6, mtime=0))
        if long
        else data_url("text/csv", content),
    }


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _values(column: pd.Series) -> list[Any]:
    return column.astype(object).where(column.notna(), None).tolist()


def _formatted(spec: str, value: Any) -> str:
    """With no minus sign on a number that rounds to zero."""
    text = format(value, spec)
    return text if text.strip("-0.%") else text.lstrip("-")


def _texts(column: pd.Series, form: Format) -> list[str]:
    word: Callable[[Any], str] = partial(_formatted, form) if isinstance(form, str) else form
    texts = ["" if value is None else word(value) for value in _values(column)]
    harmless = _is_numeric(column) and (isinstance(form, str) or form is cell_text)
    return texts if harmless else [str(escape(redacted(text))) for text in texts]


def _cells(table: Table, header: str) -> list[str]:
    """With no end tags, and no markup in a long table's numbers: they would double a national report."""
    column, form = table.rows[header], table.formats.get(header, cell_text)
    texts = _texts(column, form)
    if header in table.intervals:
        lows, highs = (_texts(table.rows[end], form) for end in table.intervals[header])
        bracket = "({} to {})" if len(column) > MOST_ROWS else "<small>({} to {})</small>"
        texts = [
            f"{text} {bracket.format(low, high)}" if low and high else text
            for text, low, high in zip(texts, lows, highs, strict=True)
        ]
    if not _is_numeric(column):
        return [f"<td class=text>{text}" for text in texts]
    if callable(table.formats.get(header)) and len(column) <= MOST_ROWS:
        # Words such as "over 99%" do not sort as their numbers do.
        pairs = zip(column, texts, strict=True)
        return [f'<td data-order="{cell_text(value, 6)}">{text}' for value, text in pairs]
    return [f"<td>{text}" for text in texts]


def _rounded(value: Any) -> Any:
    """Digits past the seventh would double the page's size, and mean nothing."""
    return float(f"{value:.7g}") if isinstance(value, float) and not value.is_integer() else value


def _csv(table: Table, headers: list[str]) -> bytes:
    sources = {}
    for header in headers:
        sources[header] = header
        sources |= zip((f"{header}, low", f"{header}, high"), table.intervals.get(header, ()), strict=False)
    columns = [map(_rounded, _values(table.rows[source])) for source in sources.values()]
    write_csv(file := io.StringIO(), list(sources), zip(*columns, strict=True))
    # Excel needs the byte order mark to read UTF-8.
    return redacted(file.getvalue()).encode("utf-8-sig")
