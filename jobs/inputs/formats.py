"""Each kind of file, and a DataFrame, as a Sheet. The content decides the kind, never the name."""

import codecs
import io
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, count, pairwise
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import quoted
from electorate.jobs.inputs import packing
from electorate.jobs.inputs.cells import Cells, spelling
from electorate.jobs.inputs.delimited import delimited_batches, delimited_sheet
from electorate.jobs.inputs.limits import MAX_WORKBOOK_CELLS, check_expansion, check_shape
from electorate.jobs.inputs.problems import damage_reported
from electorate.jobs.inputs.sheet import HEADER_SEARCH_ROWS, Sheet, find_header, header_key
from electorate.jobs.inputs.source import Source
from electorate.jobs.inputs.stray_rows import LEADING_COLUMNS

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_STATA = re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01")
_SPSS = re.compile(rb"\$FL[23]")
_NOT_A_TABLE = re.compile(rb"\s*(<!doctype|<html|<\?xml|%PDF|version https://git-lfs|\{\s*\"|\[\s*\{)", re.I)
BATCH_CELLS = 2_000_000


def file_sheets(
    label: str, file: IO[bytes], source: Source, names: Collection[str], batched: bool = False
) -> Iterator[Sheet]:
    """The table in a file, as one sheet.

    Args:
        names: The headers that the caller can use, which help to find the table.
        batched: Give a sheet for every so many rows. Only a workbook is then held whole, and it has few.
    """
    with ExitStack() as temporary:

        def scratch() -> IO[bytes]:
            return temporary.enter_context(TemporaryFile()) if batched else io.BytesIO()

        file, title = packing.decompressed(label, file, scratch), source.sheet
        if member := packing.extracted(label, file, title, scratch):
            file, title = member, None
        start = packing.start_of(file)
        if start.startswith((packing.ZIP, _OLD_EXCEL)):
            yield _workbook_sheet(label, packing.content_of(file), title, names)
        elif start.startswith(b"PAR1"):
            yield from _parquet_sheets(label, file, names, batched)
        elif _STATA.match(start) or _SPSS.match(start):
            yield from _in_sequence(label, _survey_frames(label, file, source, names, batched))
        elif found := _NOT_A_TABLE.match(start):
            raise InputError(
                f"{label}: this is not a table; it begins {quoted(found[1].decode())}. "
                "Download the raw file, or save it as CSV."
            )
        elif batched:
            yield from delimited_batches(label, file, source, names)
        else:
            yield delimited_sheet(label, packing.content_of(file), source, names)


def frame_sheet(label: str, frame: pd.DataFrame, first_row: int = 2) -> Sheet:
    """A DataFrame's columns, and the named levels of its index."""
    levels = [at for at, name in enumerate(frame.index.names) if name is not None and name not in frame]
    columns = [column for _, column in frame.items()]
    columns += [frame.index.get_level_values(at).to_series() for at in levels]
    names = [column.name if isinstance(column.name, tuple) else (column.name,) for column in columns]
    header = [" ".join(map(spelling, parts)) for parts in names]
    return Sheet(label, header, lambda positions: [_series_cells(columns[at]) for at in positions], first_row)


def _in_sequence(label: str, frames: Iterable[pd.DataFrame]) -> Iterator[Sheet]:
    first_row = 2
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        yield replace(frame_sheet(label, frame, first_row), continues=following is not None)
        first_row += len(frame)


def _useful_columns(header: list[str], names: Collection[str]) -> list[str]:
    """Batches leave out a wide file's other columns."""
    keys = set(map(header_key, names))
    return [name for at, name in enumerate(header) if at < LEADING_COLUMNS or header_key(name) in keys]


def _series_cells(column: pd.Series) -> Cells:
    plain = isinstance(column.dtype, np.dtype) and column.dtype.char in "?bBhHiIlLqQfd"
    if plain or isinstance(column.dtype, pd.StringDtype | pd.ArrowDtype):
        return _arrow_cells(pa.array(column))
    return Cells.from_objects(column)


def _arrow_cells(column: pa.ChunkedArray) -> Cells:
    try:
        return Cells.from_arrow(column)
    except pa.ArrowException:  # Lists, structs and raw bytes have no cast to text.
        return Cells.from_objects(column.to_pylist())


def _parquet_sheets(label: str, file: IO[bytes], names: Collection[str], batched: bool) -> Iterator[Sheet]:
    from pyarrow import parquet

    def read(positions: list[int]) -> list[Cells]:
        with damage_reported(label, "Parquet file"):
            texts = [column.path for column in opened.schema if column.physical_type == "BYTE_ARRAY"]
            whole = parquet.ParquetFile(pa.BufferReader(packing.content_of(file)), read_dictionary=texts)
            table = whole.read([header[at] for at in positions])
            return [_arrow_cells(table[header[at]]) for at in positions]

    def frames() -> Iterator[pd.DataFrame]:
        with damage_reported(label, "Parquet file"):
            columns = _useful_columns(header, names)
            batches = opened.iter_batches(BATCH_CELLS // len(columns), columns=columns, use_threads=False)
            for batch in batches if facts.num_rows else [opened.read(columns)]:
                yield batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)

    with damage_reported(label, "Parquet file"):
        opened = parquet.ParquetFile(file, pre_buffer=False, buffer_size=2**16)
        facts, header = opened.metadata, opened.schema_arrow.names
        check_shape(label, facts.num_rows, facts.num_columns)
        size = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
        check_expansion(label, packing.size_of(file), size)
    yield from _in_sequence(label, frames()) if batched else [Sheet(label, header, read, first_row=2)]


def _survey_frames(
    label: str, file: IO[bytes], source: Source, names: Collection[str], batched: bool
) -> Iterator[pd.DataFrame]:
    """The rows of a Stata or SPSS file."""
    import pyreadstat

    spss = _SPSS.match(packing.start_of(file))
    kind, parse = ("SPSS", pyreadstat.read_sav) if spss else ("Stata", pyreadstat.read_dta)
    # iconv knows few of Python's aliases.
    encoding = source.encoding and codecs.lookup(source.encoding).name

    def parsed(**options: Any) -> Any:
        file.seek(0)
        with damage_reported(label, f"{kind} file", "read, or needs `encoding`"):
            return parse(file, encoding=encoding, formats_as_category=False, **options)

    facts = parsed(metadataonly=True)[1]
    check_shape(label, facts.number_rows or 0, facts.number_columns)
    # The reader sets memory aside for the stated number of cells, and a cell takes a byte or more.
    check_expansion(label, packing.size_of(file), (facts.number_rows or 0) * facts.number_columns)
    if not batched:
        yield parsed(apply_value_formats=source.labels)[0]
        return
    columns = _useful_columns(facts.column_names, names)
    rows = BATCH_CELLS // len(columns)
    for above in count(0, rows):
        frame, _ = parsed(
            apply_value_formats=source.labels, usecols=columns, row_offset=above, row_limit=rows
        )
        if len(frame) or not above:
            yield frame
        if len(frame) < rows:
            return


def _workbook_sheet(label: str, content: bytes, wanted: str | None, names: Collection[str]) -> Sheet:
    from python_calamine import CalamineWorkbook

    if content.startswith(packing.ZIP):
        with packing.opened_zip(label, io.BytesIO(content)) as archive:
            _check_extent(label, archive)
    with damage_reported(label, "workbook"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        titles = [packing.chosen_part(label, book.sheet_names, wanted)] if wanted else book.sheet_names
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        grids = {title: sheet.to_python(skip_empty_area=False) for title, sheet in sheets.items()}
    found = {
        title: find_header([list(map(spelling, row)) for row in grid[:HEADER_SEARCH_ROWS]], names)
        for title, grid in grids.items()
        if grid
    }
    if not found:
        raise InputError(f"{label}: the workbook is empty. Export it again.")
    most = max(hits for _, hits in found.values())
    title = packing.chosen_part(label, [title for title, (_, hits) in found.items() if hits == most], None)
    above = found[title][0]
    header, *body = grids[title][above:]

    def read(positions: list[int]) -> list[Cells]:
        return [Cells.from_objects(row[at] for row in body) for at in positions]

    return Sheet(label, list(map(spelling, header)), read, first_row=above + 2)


def _check_extent(label: str, archive: zipfile.ZipFile) -> None:
    """One stray cell in a sheet's far corner would make the parser allocate the whole rectangle."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            rows, letters = 0, b""
            for cell in re.finditer(
                rb'c [^<>]*?\br="([A-Z]{1,4})(\d{1,10})"[^<>]*(?<!/)>', archive.read(name)
            ):
                rows = max(rows, int(cell[2]))
                letters = max(letters, cell[1].rjust(4))
            columns = sum((code - ord("@")) * 26**place for place, code in enumerate(letters.strip()[::-1]))
            check_shape(label, rows, columns, MAX_WORKBOOK_CELLS)
