"""The columns and rows of a sheet that a source asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.cells import Cells, Mask, joined
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.convert import Conversion
from electorate.jobs.inputs.margins import table_rows
from electorate.jobs.inputs.problems import examples, nearest, quoted
from electorate.jobs.inputs.sheet import Sheet
from electorate.jobs.inputs.source import Source
from electorate.jobs.inputs.where import AmbiguousDatesError, Compared, Condition, conditions_of


@dataclass
class Selection:
    """What one sheet gave.

    Attributes:
        frame: The rows that pass `where`, with text as Categoricals.
        problems: Every reason why they cannot be used.
        footer: The reason for each row below the table, by its number.
        unmatched: Why no row was chosen, if the sheet has rows.
    """

    frame: pd.DataFrame
    problems: list[str]
    footer: dict[int, str]
    unmatched: str = ""


def hoped_for(source: Source, columns: Sequence[Column]) -> list[str]:
    """Every header that would be of use."""
    mapped = [part for header in source.columns.values() for part in (header, *header.split("+"))]
    filtered = [name for clause in conditions_of(source.where) for name in clause]
    return [*mapped, *filtered, *(name for column in columns for name in (column.name, *column.aliases))]


def select(
    sheet: Sheet, source: Source, columns: Sequence[Column], others: bool, filters: Mapping[str, Condition]
) -> Selection:
    """`filters` are conditions on some of `columns`, which a row must meet as well as `where`."""
    problems: list[str] = []
    places = {column: found for column in columns if (found := _locate(sheet, source, column, problems))}
    if others:
        places |= _remaining(sheet, columns, places, problems)
    named = {column.name: found[:1] for column, found in places.items()}
    tested = {
        name: sheet.find(name) or named.get(name) for one in conditions_of(source.where) for name in one
    }
    for name in (name for name, found in tested.items() if not found):
        problems.append(f"{sheet.label}: `where` tests {quoted(name)}, but {_no_column(sheet, name)}")
    if not all(tested.values()) or not places:
        raise InputError("\n".join(problems or [f"{sheet.label}: {_no_column(sheet, columns[0].name)}"]))

    positions = sorted({at for found in (*places.values(), *tested.values()) for at in found or ()})
    read, rows = sheet.read(positions)
    cells = dict(zip(positions, read, strict=True))
    keep, footer = table_rows(sheet, cells, rows)
    compared = {name: cells[found[0]] for name, found in tested.items() if found}
    passing = keep & _passing(sheet, source, compared, len(rows))
    unmatched = f"no row passes `where`. {_contents(compared, keep)}" if keep.any() > passing.any() else ""
    for name in filter(named.__contains__, filters):
        column, before = cells[named[name][0]], passing
        passing = before & column.rows_with(filters[name](Compared(column, source.decimal, source.dates)))
        if before.any() > passing.any():
            unmatched = f"no row has that {name}. {_contents({name: column}, before)}"
    if not passing.all():
        kept = np.flatnonzero(passing)
        cells, rows = {at: column.take(kept) for at, column in cells.items()}, rows[kept]
    chosen = {
        column: cells[found[0]] if len(found) == 1 else joined([cells[at] for at in found])
        for column, found in places.items()
    }
    conversion = Conversion(sheet, source, chosen, rows)
    label = pd.Categorical.from_codes(np.zeros(len(rows), np.int8), pd.Index([sheet.label]))
    frame = pd.DataFrame({FILE: label, ROW: rows, **dict(conversion.columns())}, copy=False)
    return Selection(frame, problems + conversion.problems, footer, unmatched)


def _no_column(sheet: Sheet, name: str) -> str:
    hint = nearest(name, sheet.header) or f" The file has {examples(sheet.header, 12) or 'none'}."
    return f"there is no column {quoted(name)}.{hint}"


def _locate(sheet: Sheet, source: Source, column: Column, problems: list[str]) -> list[int]:
    """The position of a column, or those of the parts of an id that is mapped as "county + precinct"."""
    if (mapped := source.columns.get(column.name)) is not None:
        whole = column.kind != "text" or mapped in sheet.header
        headers = [mapped] if whole else [part.strip() for part in mapped.split("+")]
        found = [sheet.find(header) for header in headers]
        lost = [header for header, places in zip(headers, found, strict=True) if not places]
        problems += [f"{sheet.label}: {_no_column(sheet, header)}" for header in lost]
    else:
        taken = {at for header in source.columns.values() for at in sheet.find(header)}
        options = [sheet.find(name) for name in (column.name, *column.aliases)]
        free = [places for places in options if places and taken.isdisjoint(places)]
        found = free[:1] or [options[0] if column.required else []]
        if column.required and not found[0]:
            remedy = f'Name its header with columns = {{ {column.name} = "HEADER" }}.'
            problems.append(f"{sheet.label}: {_no_column(sheet, column.name)} {remedy}")
    problems += [_twice(sheet, places) for places in found if len(places) > 1]
    return [places[0] for places in found] if all(found) else []


def _twice(sheet: Sheet, places: list[int]) -> str:
    first, second = places[:2]
    name = quoted(sheet.header[first])
    return f"{sheet.label}: columns {first + 1} and {second + 1} are both {name}. Rename one."


def _remaining(
    sheet: Sheet, columns: Sequence[Column], places: dict[Column, list[int]], problems: list[str]
) -> dict[Column, list[int]]:
    used = {at for found in places.values() for at in found} | sheet.unnamed
    reserved = {FILE, ROW, *(name for column in columns for name in (column.name, *column.aliases))}
    free = {name: sheet.find(name) for at, name in enumerate(sheet.header) if at not in used}
    problems += [_twice(sheet, found) for found in free.values() if len(found) > 1]
    return {
        Column(name, "auto", blanks=True): found[:1] for name, found in free.items() if name not in reserved
    }


def _passing(sheet: Sheet, source: Source, cells: dict[str, Cells], count: int) -> Mask:
    passing = np.zeros(count, bool)
    for clause in conditions_of(source.where):
        meets = np.ones(count, bool)
        for name, condition in clause.items():
            try:
                meets &= cells[name].rows_with(condition(Compared(cells[name], source.decimal, source.dates)))
            except AmbiguousDatesError:
                raise InputError(
                    f"{sheet.label}: in {quoted(name)} the month or the day could come first. "
                    'Set dates = "month-first" or dates = "day-first".'
                ) from None
        passing |= meets
    return passing


def _contents(cells: dict[str, Cells], keep: Mask) -> str:
    return " ".join(
        f"Its {name} is {examples(column.texts.take(pd.unique(column.codes[keep])).to_pylist(), 20)}."
        for name, column in cells.items()
    )
