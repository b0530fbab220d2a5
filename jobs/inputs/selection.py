"""The columns and rows of a sheet that a source asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import quoted
from electorate.jobs.inputs.cells import Cells, Mask, Positions, joined
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.convert import Conversion
from electorate.jobs.inputs.problems import at_rows
from electorate.jobs.inputs.sheet import HEADER_SEARCH_ROWS, Sheet
from electorate.jobs.inputs.source import Source
from electorate.jobs.inputs.stray_rows import LEADING_COLUMNS, begins_with_units, table_rows
from electorate.jobs.inputs.where import Compared, Condition, clauses_of

# Publishers often leave these to the name of the file.
_OFTEN_CONSTANT = ("year", "election", "office", "district")


@dataclass(frozen=True)
class Request:
    """What a caller wants of every sheet, besides its columns.

    Attributes:
        others: Whether the remaining columns follow, as kind "auto".
        filters: Conditions on some of the columns, which a row must meet as well as `where`.
        categorical: Whether text comes as Categoricals.
    """

    source: Source
    others: bool = False
    filters: Mapping[str, Condition] = field(default_factory=dict)
    categorical: bool = False


@dataclass
class Selection:
    """What one sheet gave.

    Attributes:
        frame: The rows that pass `where`.
        problems: Every reason why they cannot be used.
        strays: The reason for each filled row that is no part of the table, by its number.
        unmatched: Why no row was chosen, if the sheet has rows.
    """

    frame: pd.DataFrame
    problems: list[str]
    strays: dict[int, str]
    unmatched: str


def wanted_headers(source: Source, columns: Sequence[Column]) -> list[str]:
    """Every header that would be of use."""
    mapped = [part for header in source.columns.values() for part in (header, *header.split("+"))]
    filtered = [name for clause in clauses_of(source.where) for name in clause]
    return [*mapped, *filtered, *(name for column in columns for name in (column.name, *column.aliases))]


def select(sheet: Sheet, columns: Sequence[Column], request: Request) -> Selection:
    source = request.source
    sheet.confidential = source.confidential
    problems: list[str] = []
    places = {column: found for column in columns if (found := _locate(sheet, source, column, problems))}
    if request.others:
        places |= _remaining(sheet, columns, places, problems)
    named = {column.name for column in places} | source.constants.keys()
    tested = {name: sheet.find(name)[:1] for clause in clauses_of(source.where) for name in clause}
    if lost := [name for name, found in tested.items() if not found and name not in named]:
        problems += [f"{sheet.label}: `where` tests {quoted(name)}, but {sheet.lacks(name)}" for name in lost]
    if lost or not places:
        raise InputError("\n".join(problems or [f"{sheet.label}: {sheet.lacks(columns[0].name)}"]))

    labelling = _labelling(sheet, places) if source.confidential and "sums" not in source.accept else []
    positions = sorted({at for found in (*places.values(), *tested.values(), labelling) for at in found})
    cells = dict(zip(positions, sheet.read(positions), strict=True))
    rows = sheet.first_row + np.arange(len(cells[positions[0]].codes), dtype=np.int32)
    # Any answer may be text or missing, so nothing else would stop such a row from passing for a person.
    if source.confidential and sheet.first_row <= HEADER_SEARCH_ROWS and begins_with_units(cells.values()):
        problem = "this is a row of units or labels, not a person's answers. Delete it."
        raise InputError(at_rows(sheet.label, [sheet.first_row], problem))
    keep, strays = table_rows(sheet, cells, rows, labelling)
    by_name = {column.name: joined([cells[at] for at in found]) for column, found in places.items()}
    for name, value in source.constants_for(sheet.label).items():
        by_name[name] = Cells.from_objects([value]).take(np.zeros(len(rows), np.int8))
    compared = by_name | {name: cells[found[0]] for name, found in tested.items() if found}
    passing = keep & _passing(sheet, source, compared, len(rows))
    unmatched = ""
    if keep.any() > passing.any():
        contents = (_contents(sheet, name, compared[name], keep) for name in tested)
        unmatched = f"no row passes `where`. {' '.join(contents)}"
    for name in filter(by_name.__contains__, request.filters):
        before = passing
        passing = before & by_name[name].rows_with(request.filters[name](Compared(by_name[name])))
        if before.any() > passing.any():
            unmatched = f"no row has that {name}. {_contents(sheet, name, by_name[name], before)}"

    chosen = {column: by_name[column.name] for column in (*columns, *places) if column.name in by_name}
    if not passing.all():
        kept = np.flatnonzero(passing)
        chosen, rows = {column: part.take(kept) for column, part in chosen.items()}, rows[kept]
    conversion = Conversion(sheet, source, chosen, rows)
    origins = _origins(sheet.label, rows, request.categorical)
    frame = pd.DataFrame(origins | dict(conversion.columns(request.categorical)), copy=False)
    problems += conversion.problems
    if "malformed" not in source.accept:
        problems += _malformed(sheet, conversion)
    elif conversion.malformed or sheet.overlong:
        faulty = np.logical_or.reduce([np.zeros(len(rows), bool), *(bad for _, bad in conversion.malformed)])
        strays |= dict.fromkeys([*sheet.overlong, *rows[faulty].tolist()], "a malformed row")
        frame = frame[~faulty].reset_index(drop=True)
    return Selection(frame, problems, strays, unmatched)


def _malformed(sheet: Sheet, conversion: Conversion) -> list[str]:
    problems = [problem for problem, _ in conversion.malformed]
    if rows := list(sheet.overlong):
        problem = (
            f"there are {sheet.overlong[rows[0]]} fields, but the header has {len(sheet.header)}. "
            f"Put quotes around a value that contains {sheet.separator!r}."
        )
        problems.insert(0, at_rows(sheet.label, rows, problem))
    if problems:
        problems[-1] += ' To skip such rows, set accept = ["malformed"].'
    return problems


def _labelling(sheet: Sheet, places: dict[Column, list[int]]) -> list[int]:
    """Where a row among people's would say that it is a total: the id, and leading columns of no answers."""
    ids = {at for column, found in places.items() if not column.blanks for at in found}
    leading = set(range(len(sheet.header))[:LEADING_COLUMNS]).difference(*places.values())
    return sorted(ids | leading)


def _origins(label: str, rows: Positions, categorical: bool) -> dict[str, Any]:
    if categorical:
        return {FILE: pd.Categorical.from_codes(np.zeros(len(rows), np.int8), pd.Index([label])), ROW: rows}
    return {FILE: pd.array(pa.repeat(label, len(rows)), dtype="str"), ROW: rows.astype(np.int64)}


def _locate(sheet: Sheet, source: Source, column: Column, problems: list[str]) -> list[int]:
    """The position of a column, or those of the parts of an id that is mapped as "county + precinct"."""
    if (mapped := source.columns.get(column.name)) is not None:
        whole = column.kind != "text" or mapped in sheet.header
        headers = [mapped] if whole else [part.strip() for part in mapped.split("+")]
        found = [sheet.find(header) for header in headers]
        lost = [header for header, places in zip(headers, found, strict=True) if not places]
        problems += [f"{sheet.label}: {sheet.lacks(header)}" for header in lost]
    else:
        taken = {at for header in source.columns.values() for at in sheet.find(header)}
        options = [sheet.find(name) for name in (column.name, *column.aliases)]
        free = [places for places in options if places and taken.isdisjoint(places)]
        if column.name in source.constants:
            problems += [
                f"{sheet.label}: `constants` gives {column.name}, but so does the column "
                f"{sheet.shown([sheet.header[places[0]]])}. Drop the constant, or choose rows with `where`."
                for places in free[:1]
            ]
            return []
        found = free[:1] or [options[0] if column.required else []]
        if column.required and not found[0]:
            remedy = f'Name its header with columns = {{ {column.name} = "HEADER" }}.'
            if column.name in _OFTEN_CONSTANT:
                remedy += f" Or give its value with constants = {{ {column.name} = VALUE }}."
            problems.append(f"{sheet.label}: {sheet.lacks(column.name)} {remedy}")
    problems += [_twice(sheet, places) for places in found if len(places) > 1]
    return [places[0] for places in found] if all(found) else []


def _twice(sheet: Sheet, places: list[int]) -> str:
    first, second = places[:2]
    name = sheet.shown([sheet.header[first]])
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
    for clause in clauses_of(source.where):
        meets = np.ones(count, bool)
        for name, wanted in clause.items():
            column = Compared(cells[name], sheet.label, name, source.decimal, source.dates)
            meets &= cells[name].rows_with(column.meets(wanted))
        passing |= meets
    return passing


def _contents(sheet: Sheet, name: str, cells: Cells, rows: Mask) -> str:
    return f"Its {name} is {sheet.shown(cells.texts.take(pd.unique(cells.codes[rows])).to_pylist(), 20)}."
