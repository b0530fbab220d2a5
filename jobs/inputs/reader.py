"""From a fit's input files to checked tables."""

import io
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import pandas as pd

from electorate.jobs.core.wording import examples, nearest, quoted
from electorate.jobs.inputs.audit import Audit
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.files import Files
from electorate.jobs.inputs.formats import file_sheets, frame_sheet
from electorate.jobs.inputs.frames import stacked
from electorate.jobs.inputs.problems import at_row, gathered, library_texts_withheld, reject_all
from electorate.jobs.inputs.selection import Request, Selection, select, wanted_headers
from electorate.jobs.inputs.sheet import Sheet
from electorate.jobs.inputs.source import Source

Check = Callable[[pd.DataFrame], Iterable[str]]
SheetColumns = Iterable[tuple[Sheet, Sequence[Column]]]

FRAME_LABEL = "DataFrame"


class Inputs:
    """Parses one fit's sources. `files` fetches them, and `audit` keeps what the fit must report."""

    def __init__(self, base: str = "") -> None:
        self.files = Files(base)
        self.audit = Audit()

    def table(
        self,
        source: Source,
        columns: Sequence[Column],
        *,
        others: bool = False,
        categorical: bool = False,
        check: Check | None = None,
    ) -> pd.DataFrame:
        """The rows that pass `where`, with the checked `columns`, `source_file` and `source_row`.

        Args:
            others: Whether the file's remaining columns follow under their own headers, as kind "auto".
            categorical: Whether text comes as Categoricals, which matters over millions of rows.
            check: Gives further problems of the table. It runs even if cells are bad, which are then missing.

        Raises:
            InputError: With a line for each problem of the table.
            UnreachableError: The files' store stayed out of reach.
        """
        sheets = ((sheet, columns) for sheet in self.sheets(source, wanted_headers(source, columns)))
        return stacked(self.gather(sheets, Request(source, others, categorical=categorical), check))

    def batches(self, source: Source, columns: Sequence[Column]) -> Iterator[pd.DataFrame]:
        """Like `table`, some rows at a time, for files too long to hold. The first faulty batch raises."""
        expected, names = {column.name: column for column in columns}, wanted_headers(source, columns)
        reject_all([*_reversed_mappings(source, expected)] or _unknown_columns(source, expected))
        if isinstance(source.path, pd.DataFrame):
            yield self.table(source, columns)
            return
        firsts: dict[str, Selection] = {}
        with library_texts_withheld(source.confidential):
            for label in self.files.expand(source.path):
                marks, strays = dict[str, str](), dict[int, str]()
                for sheet in file_sheets(label, self.files.opened(label), source, names, batched=True):
                    sheet.decimal_marks = marks
                    selection = select(sheet, columns, Request(source))
                    reject_all(selection.problems)
                    strays |= selection.strays
                    if label not in firsts or firsts[label].frame.empty:
                        first_row = selection.frame.take([0][: len(selection.frame)])
                        firsts[label] = replace(selection, frame=first_row)
                    if len(selection.frame):
                        reject_all(_disagreements(firsts, columns))
                        yield selection.frame
                self._set_aside(label, strays)
        reject_all(_disagreements(firsts, columns))

    def sheets(self, source: Source, names: Collection[str]) -> Iterator[Sheet]:
        """Each file's table, for a caller whose columns depend on the header. `names` help to find it."""
        if isinstance(source.path, pd.DataFrame):
            yield frame_sheet(FRAME_LABEL, source.path)
        else:
            for label in self.files.expand(source.path):
                yield from file_sheets(label, io.BytesIO(self.files.content(label)), source, names)

    def gather(
        self, sheets: SheetColumns, request: Request, check: Check | None = None
    ) -> list[pd.DataFrame]:
        """The checked columns of each sheet."""
        selections: dict[str, Selection] = {}
        problems: list[str] = []
        expected: dict[str, Column] = {}
        with library_texts_withheld(request.source.confidential):
            for sheet, columns in sheets:
                expected |= {column.name: column for column in columns}
                # Withheld here too, since a gathered error is only its text.
                with gathered(problems), library_texts_withheld(request.source.confidential):
                    selections[sheet.label] = selection = select(sheet, columns, request)
                    problems += selection.problems
                    self._set_aside(sheet.label, selection.strays)
        frames = [selection.frame for selection in selections.values()]
        required = {name for name, column in expected.items() if column.required}
        if check and frames and all(required <= set(frame.columns) for frame in frames):
            problems += check(stacked(frames))
        reject_all(_reversed_mappings(request.source, expected))
        reject_all([*_unknown_columns(request.source, expected), *problems])
        reject_all(_disagreements(selections, expected.values()))
        return frames

    def _set_aside(self, label: str, strays: dict[int, str]) -> None:
        if strays:
            self.audit.record(pd.DataFrame({FILE: label, ROW: list(strays), "reason": list(strays.values())}))
            row, reason = min(strays.items())
            self.audit.warn(at_row(label, row, f"this is {reason}, and was left out.", len(strays)))


def _reversed_mappings(source: Source, expected: Collection[str]) -> Iterator[str]:
    """These cause most other problems of the table, which can wait."""
    swapped = {
        ours: theirs for theirs, ours in source.columns.items() if theirs not in expected and ours in expected
    }
    if swapped:
        pairs = ", ".join(f"{ours} = {quoted(theirs)}" for ours, theirs in swapped.items())
        yield f"`columns` has its sides swapped. The file's header goes on the right: {{ {pairs} }}."


def _unknown_columns(source: Source, expected: Collection[str]) -> Iterator[str]:
    for verb, names in (("`columns` maps", source.columns), ("`constants` gives", source.constants)):
        for name in names:
            if name not in expected:
                hint = nearest(name, expected) or f" Its columns are {examples(expected, 20)}."
                yield f"{verb} {quoted(name)}, which this input does not have.{hint}"


def _disagreements(selections: dict[str, Selection], columns: Iterable[Column]) -> Iterator[str]:
    """What is wrong with the files of one source, taken together."""
    filled = {label: one.frame for label, one in selections.items() if len(one.frame)}
    if not filled:
        label, first = max(selections.items(), key=lambda pair: bool(pair[1].unmatched))
        yield f"{label}: {first.unmatched or 'there are no rows below the header. Export the file again.'}"
    for column in columns:
        lacking = [label for label, frame in filled.items() if column.name not in frame]
        if not column.blanks and 0 < len(lacking) < len(filled):
            yield f"{lacking[0]}: there is no column {quoted(column.name)}, as in the other files. Add it."
