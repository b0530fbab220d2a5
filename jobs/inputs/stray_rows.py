"""Rows that are no part of a table: empty ones, the header again, and a total or notes below it."""

from collections.abc import Collection

import numpy as np

from electorate.jobs.inputs.cells import MISSING_TEXT, Cells, Mask, Positions, matching
from electorate.jobs.inputs.numbers import number_readings
from electorate.jobs.inputs.sheet import Sheet

LEADING_COLUMNS = 3
TOTAL_LABEL = r"^(.* )?(sub-?)?totals?:?$|^(sub-?)?totals?[ :(]"
TOTAL_ROW = "a total row"


def table_rows(
    sheet: Sheet, cells: dict[int, Cells], rows: Positions, labelling: list[int]
) -> tuple[Mask, dict[int, str]]:
    """Which rows belong to the table, and the reason for each filled row that does not.

    A row that says "Total" in one of the `labelling` columns is one, wherever it is and whatever it holds.
    """
    keep = np.ones(len(rows), bool)
    # Files that were joined end to end repeat their header.
    if len(cells) > 1 and all(column.may_hold(sheet.header[at]) for at, column in cells.items()):
        keep = ~np.logical_and.reduce([column.equal(sheet.header[at]) for at, column in cells.items()])
    totals = np.zeros(len(rows), bool)
    for at in labelling:
        totals |= keep & cells[at].rows_with(matching(cells[at].texts, TOTAL_LABEL))
    keep &= ~totals
    labelled = dict.fromkeys(rows[totals].tolist(), TOTAL_ROW)
    if not len(rows) or not _may_have_strays(cells.values()):
        return keep, labelled

    # Only the columns that were not asked for can show that a row is really empty.
    columns = list(cells.values())
    if rest := [at for at in range(len(sheet.header)) if at not in cells]:
        columns += sheet.read(rest)
    filled = np.zeros(len(rows), np.int16)
    for column in columns:
        filled += ~column.equal("")
    keep &= filled > 0
    if sheet.continues:
        return keep, labelled
    body = np.flatnonzero(keep & (filled > 1))
    footer: dict[int, str] = {}
    if len(body) and len(sheet.header) - len(sheet.unnamed) > 2:
        notes = body[-1] + 1 + np.flatnonzero(keep[body[-1] + 1 :])
        footer = {at: "a note below the table" for at in notes.tolist() if _is_note(columns, at)}
    if len(body) > 2 and _says_total(columns, body[-1]) and _sums_up(columns, body):
        footer[int(body[-1])] = TOTAL_ROW
    keep[list(footer)] = False
    return keep, labelled | {int(rows[at]): reason for at, reason in footer.items()}


def begins_with_units(columns: Collection[Cells]) -> bool:
    """Whether the first row has only texts of its own, such as "years" or "-", above columns of numbers."""
    filled = [column for column in columns if len(column.codes) > 2 and column.text(0) not in MISSING_TEXT]
    return len(filled) > 1 and all(map(_is_unit, filled))


def _is_unit(column: Cells) -> bool:
    worded = np.isnan(np.fmax(*number_readings(column).by_mark.values()))[column.codes]
    return bool(worded[0] and worded.mean() < 1 and np.count_nonzero(column.equal(column.text(0))) == 1)


def _may_have_strays(columns: Collection[Cells]) -> bool:
    if sum(bool(column.text(-1)) for column in columns) < 2 or _says_total(columns, -1):
        return True
    if not all(column.may_hold("") for column in columns):
        return False
    return bool(np.logical_and.reduce([column.equal("") for column in columns]).any())


def _is_note(columns: Collection[Cells], row: int) -> bool:
    """A note is words or a rule. A lone number or id is a record with its other cells missing."""
    text = "".join(column.text(row) for column in columns)
    return len(text.split()) > 1 or ":" in text or not any(letter.isalnum() for letter in text)


def _says_total(columns: Collection[Cells], row: int) -> bool:
    """Whether this row alone says so, unlike one of many rows whose vote mode is TOTAL."""
    return any(
        matching(column.texts.slice(column.codes[row], 1), r"^(grand )?(totals?|sum):?$")[0]
        and np.count_nonzero(column.equal(column.text(row))) == 1
        for column in columns
    )


def _sums_up(columns: Collection[Cells], body: Positions) -> bool:
    ways = (way[column.codes[body]] for column in columns for way in number_readings(column).by_mark.values())
    with np.errstate(all="ignore"):
        return any(values[-1] > 0 and np.isclose(np.nansum(values[:-1]), values[-1]) for values in ways)
