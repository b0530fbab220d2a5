"""One file's cells to text, numbers and dates. Each column helps to settle how the others are written."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from electorate.jobs.inputs.cells import Cells, Mask, Positions, lacks_value, matching
from electorate.jobs.inputs.columns import Column
from electorate.jobs.inputs.dates import SET_DATES, date_readings, settled_dates
from electorate.jobs.inputs.numbers import number_readings
from electorate.jobs.inputs.problems import at_rows
from electorate.jobs.inputs.sheet import Sheet
from electorate.jobs.inputs.source import Source

# What officials print in place of a count that is too small to publish.
_SUPPRESSED = r"^(\*+|x+|-1|<\s*\d+|suppressed|redacted|masked|protected)$"
_SET_DECIMAL = 'It could have a decimal mark or a thousands separator. Set decimal = "." or decimal = ",".'


class Conversion:
    """Converts the chosen rows of a sheet, and gathers the `problems` of columns and the `malformed` rows."""

    def __init__(self, sheet: Sheet, source: Source, cells: Mapping[Column, Cells], rows: Positions) -> None:
        self._sheet, self._source, self._cells, self._rows = sheet, source, cells, rows
        self.problems: list[str] = []
        self.malformed: list[tuple[str, Mask]] = []
        self._numbers = {one: number_readings(cells[one]) for one in cells if one.kind in ("number", "auto")}
        self._dates = {
            one: date_readings(cells[one].texts, source.dates) for one in cells if one.kind == "date"
        }
        evident = {column: mark for column, read in self._numbers.items() if (mark := read.evident_mark)}
        sheet.decimal_marks |= {column.name: mark for column, mark in evident.items()}
        marks = {mark for column, mark in evident.items() if self._is_numeric(column)}
        self._common_mark = marks.pop() if len(marks) == 1 else None

    def columns(self, categorical: bool) -> Iterator[tuple[str, Any]]:
        """Each column's name and values. `categorical` is for those of text."""
        for column, cells in self._cells.items():
            if column.kind == "date":
                yield column.name, self._as_dates(column)[cells.codes]
            elif self._is_numeric(column):
                yield column.name, self._as_numbers(column).take(cells.codes)
            else:
                texts = cells.categories() if categorical else cells.strings()
                if not column.blanks:
                    self._note_rows(column, np.asarray(texts.isna()), "Fill it in.")
                yield column.name, texts

    def _is_numeric(self, column: Column) -> bool:
        if column.kind != "auto":
            return column.kind == "number"
        read, cells = self._numbers[column], self._cells[column]
        return any(not cells.rows_with(np.isnan(way) & ~read.missing).any() for way in read.by_mark.values())

    def _as_numbers(self, column: Column) -> NDArray[np.float64]:
        read = self._numbers[column]
        mark = self._source.decimal or self._sheet.decimal_marks.get(column.name) or self._common_mark
        mark = mark or read.likely_mark(self._sheet.separator, counts=column.minimum is not None)
        if mark is None:
            self._note(column, read.doubtful, _SET_DECIMAL)
        values = read.by_mark[mark or "."]
        missing = read.missing
        if column.withheld is not None:
            withheld = matching(self._cells[column].texts, _SUPPRESSED)
            values, missing = np.where(withheld, np.nan, values), missing | withheld
        unreadable = np.isnan(values) & ~missing
        other_way = unreadable & ~np.isnan(np.fmax(read.by_mark["."], read.by_mark[","]))
        self._note(column, other_way, f'The decimal mark here is "{mark}". Write every number that way.')
        advice = "Give a number, or leave the cell empty." if column.blanks else "Give a number."
        self._note(column, unreadable & ~other_way, advice)
        self._note(column, np.isinf(values), "Give a finite number.")
        if not column.blanks:
            self._note(column, missing, "Fill it in.")
        if column.share:
            values = np.where(read.percent, values / 100, values)
        if column.largest is not None:
            excessive = np.isfinite(values) & (np.abs(values) > column.largest)
            self._note(column, excessive, "That is too large. Correct it.")
        if column.minimum is not None:
            self._note(column, values < column.minimum, f"That is below {column.minimum:g}. Correct it.")
        return values if column.withheld is None else np.where(withheld, column.withheld, values)

    def _as_dates(self, column: Column) -> NDArray[np.datetime64]:
        values, doubtful = settled_dates(self._dates[column], self._dates.values())
        self._note(column, doubtful, f"The month or the day could come first. {SET_DATES}")
        missing = lacks_value(self._cells[column].texts)
        self._note(column, np.isnat(values) & ~missing, "Give a date, such as 2010-11-02.")
        if not column.blanks:
            self._note(column, missing, "Fill it in.")
        return values

    def _note(self, column: Column, faulty_texts: Mask, remedy: str) -> None:
        self._note_rows(column, self._cells[column].rows_with(faulty_texts), remedy)

    def _note_rows(self, column: Column, faulty: Mask, remedy: str) -> None:
        if faulty.any():
            text = self._cells[column].text(int(faulty.argmax()))
            shown = self._sheet.shown([text]) if text else "empty"
            problem = at_rows(
                self._sheet.label, self._rows[faulty].tolist(), f"{column.name} is {shown}. {remedy}"
            )
            # A doubt about how the whole column is written is not the fault of some rows.
            if remedy == _SET_DECIMAL or remedy.endswith(SET_DATES):
                self.problems.append(problem)
            else:
                self.malformed.append((problem, faulty))
