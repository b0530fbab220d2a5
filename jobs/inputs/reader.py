"""One fit's access to its input files."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from electorate.jobs.inputs.across import Election
from electorate.jobs.inputs.cells import Mask
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.files import Files
from electorate.jobs.inputs.formats import file_batches, file_sheet, frame_sheet
from electorate.jobs.inputs.frames import stacked, with_plain_text, without_objects
from electorate.jobs.inputs.problems import (
    about,
    at_row,
    examples,
    gathered,
    library_texts_withheld,
    nearest,
    quoted,
    reject,
    reject_all,
    require_unique,
)
from electorate.jobs.inputs.selection import Request, Selection, hoped_for, select
from electorate.jobs.inputs.shapes import any_areas, as_wkb, read_shapes
from electorate.jobs.inputs.sheet import Sheet
from electorate.jobs.inputs.source import Source
from electorate.jobs.inputs.where import Condition

__all__ = ["Inputs", "reject", "require_unique", "stacked"]

Check = Callable[[pd.DataFrame], Iterable[str]]
SheetColumns = Iterable[tuple[Sheet, Sequence[Column]]]

FRAME_LABEL = "DataFrame"
_NO_ROWS = pd.DataFrame(
    {FILE: pd.Series(dtype=str), ROW: pd.Series(dtype=int), "reason": pd.Series(dtype=str)}
)


class Inputs:
    """Reads sources, and keeps what the fit must report: hashes, unused rows and warnings.

    Attributes:
        notes: Facts that need no attention, such as the account of prepared votes.
        elections: A sample of each precincts table, for `compare_elections`.
    """

    def __init__(self, base: str = "") -> None:
        self._files = Files(base)
        self._excluded: list[pd.DataFrame] = []
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self.elections: list[Election] = []

    def hashes(self, sources: Sequence[Source]) -> dict[str, str]:
        """SHA-256 by file, of the very bytes that later reads will parse. Nothing is parsed here."""
        paths = [source.path for source in sources if not isinstance(source.path, pd.DataFrame)]
        labels = [label for path in paths for label in self._files.expand(path)]
        return {part: self._files.sha256(part) for label in labels for part in self._files.parts(label)}

    @property
    def fetched_bytes(self) -> int:
        return self._files.fetched_bytes

    @property
    def urls(self) -> list[str]:
        """Where every file that was read lies."""
        return self._files.urls

    def table(
        self, source: Source, columns: Sequence[Column], *, others: bool = False, check: Check | None = None
    ) -> pd.DataFrame:
        """The rows that pass `where`, with the checked `columns`, `source_file` and `source_row`.

        With `others`, the file's remaining columns follow under their own headers, as kind "auto". `check`
        gives further problems of the table. It runs even if some cells are bad, and those are then missing.

        Raises:
            InputError: With a line for each problem of the table.
            UnreachableError: The files' store stayed out of reach.
        """
        sheets = ((sheet, columns) for sheet in self.sheets(source, hoped_for(source, columns)))
        return stacked(self._select(sheets, Request(source, others), check))

    def batches(self, source: Source, columns: Sequence[Column]) -> Iterator[pd.DataFrame]:
        """Like `table`, some rows at a time, for files too long to hold. The first faulty batch raises."""
        expected, names = {column.name: column for column in columns}, hoped_for(source, columns)
        reject_all([*_reversed_mappings(source, expected)] or _unknown_columns(source, expected))
        if isinstance(source.path, pd.DataFrame):
            yield self.table(source, columns)
            return
        firsts: dict[str, Selection] = {}
        with library_texts_withheld(source.confidential):
            for label in self._files.expand(source.path):
                request, margins = Request(source), dict[int, str]()
                for sheet in file_batches(label, self._files.opened(label), source, names):
                    selection = select(sheet, columns, request)
                    reject_all(selection.problems)
                    request, margins = replace(request, marks=selection.marks), margins | selection.margins
                    if label not in firsts or firsts[label].frame.empty:
                        firsts[label] = replace(
                            selection, frame=selection.frame.take([0][: len(selection.frame)])
                        )
                    if len(selection.frame):
                        reject_all(_disagreements(firsts, columns))
                        yield selection.frame
                self._set_aside(label, margins)
        reject_all(_disagreements(firsts, columns))

    def sheets(self, source: Source, names: Collection[str]) -> Iterator[Sheet]:
        """Each file's table, for a caller whose columns depend on the header. `names` help to find it."""
        if isinstance(source.path, pd.DataFrame):
            yield frame_sheet(FRAME_LABEL, source.path)
        else:
            for label in self._files.expand(source.path):
                yield file_sheet(label, self._files.content(label), source, names)

    def gather(
        self, source: Source, sheets: SheetColumns, filters: Mapping[str, Condition] | None = None
    ) -> list[pd.DataFrame]:
        """The checked columns of each sheet, with text as Categoricals. Rows must meet `filters` too."""
        return self._select(sheets, Request(source, filters=filters or {}, categorical=True))

    def _select(
        self, sheets: SheetColumns, request: Request, check: Check | None = None
    ) -> list[pd.DataFrame]:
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
                    self._set_aside(sheet.label, selection.margins)
        frames = [selection.frame for selection in selections.values()]
        required = {name for name, column in expected.items() if column.required}
        if check and frames and all(required <= set(frame.columns) for frame in frames):
            problems += check(stacked(frames))
        reject_all(_reversed_mappings(request.source, expected))
        reject_all([*_unknown_columns(request.source, expected), *problems])
        reject_all(_disagreements(selections, expected.values()))
        return frames

    def shapes(self, source: Source, key: str) -> pd.DataFrame:
        """Boundaries as `key` (text) and `geometry` (WKB, in longitude and latitude). Needs the geo extra."""
        found = self.features(source, [Column(key)])
        if not any_areas(found["geometry"]):
            reject(found, "the shapes are points or lines, which a map cannot fill. Give polygons.")
        return found[[key, "geometry"]]

    def features(self, source: Source, columns: Sequence[Column]) -> pd.DataFrame:
        """Like `table` for a file of shapes, with `geometry` added. Features are numbered from 1."""
        if isinstance(source.path, pd.DataFrame):
            layers = {FRAME_LABEL: source.path}
        else:
            layers = {
                label: read_shapes(
                    label,
                    {part: self._files.content(part) for part in self._files.parts(label)},
                    source.sheet,
                )
                for label in self._files.expand(source.path)
            }
        geometries = [as_wkb(label, layer) for label, layer in layers.items()]
        sheets = [
            (frame_sheet(label, layer.drop(columns=geometry.name)), columns)
            for (label, layer), geometry in zip(layers.items(), geometries, strict=True)
        ]
        frames = [
            frame.assign(geometry=geometry.to_numpy()[frame[ROW] - 2], **{ROW: frame[ROW] - 1})
            for frame, geometry in zip(self._select(sheets, Request(source)), geometries, strict=True)
        ]
        found = stacked(frames)
        shapeless = found["geometry"].isna()
        if shapeless.all():
            reject(found, "there is no readable shape. Export the file again.")
        if shapeless.any():
            self.warn(about(found[shapeless], "there is no readable shape, so it was left out."))
        return self.exclude(found, shapeless, "no shape").reset_index(drop=True)

    def exclude(self, frame: pd.DataFrame, unusable: "pd.Series[bool] | Mask", reason: str) -> pd.DataFrame:
        """Record the `unusable` rows of a table for `excluded`, and return the others."""
        if not unusable.any():
            return frame.copy(deep=False)
        self.record(frame[unusable].rename(columns={"reason": "input_reason"}).assign(reason=reason))
        return frame[~unusable]

    def record(self, rows: pd.DataFrame) -> None:
        """Add rows that already have their `reason` to `excluded`."""
        self._excluded.append(rows)

    def warn(self, sentence: str) -> None:
        """Note something that is legal but probably wrong."""
        if sentence not in self.warnings:
            self.warnings.append(sentence)

    def excluded(self) -> pd.DataFrame:
        """Every row that was set aside, with its reason, by file and row and in types that Parquet holds."""
        if not self._excluded:
            return _NO_ROWS.copy()
        # Every result table gets a column "fit".
        parts = [rows.rename(columns=str).rename(columns={"fit": "input_fit"}) for rows in self._excluded]
        rows = pd.concat([_NO_ROWS, *map(with_plain_text, parts)], ignore_index=True)
        rows = without_objects(rows.drop(columns="geometry", errors="ignore"))
        rows[ROW] = rows[ROW].astype("Int64" if rows[ROW].hasnans else "int64")
        return rows.sort_values([FILE, ROW, "reason"], kind="stable", ignore_index=True)

    def _set_aside(self, label: str, margins: dict[int, str]) -> None:
        if margins:
            self.record(pd.DataFrame({FILE: label, ROW: list(margins), "reason": list(margins.values())}))
        for row, reason in sorted(margins.items())[:1]:
            self.warn(at_row(label, row, f"this is {reason}, and was left out.", len(margins)))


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
        if first.unmatched:
            yield f"{label}: {first.unmatched}"
        else:
            yield f"{label}: there are no rows below the header. Export the file again."
    for column in columns:
        lacking = [label for label, frame in filled.items() if column.name not in frame]
        if not column.blanks and 0 < len(lacking) < len(filled):
            yield f"{lacking[0]}: there is no column {quoted(column.name)}, as in the other files. Add it."
