"""Text files with a separator: CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.cells import Cells, Positions
from electorate.jobs.inputs.limits import check_shape
from electorate.jobs.inputs.problems import at_row
from electorate.jobs.inputs.sheet import Sheet, find_header, usual_width
from electorate.jobs.wording import counted

_SEPARATORS = ",\t;| "
_SAMPLE_BYTES = 2**18
_SAMPLE_ROWS = 200


def delimited_sheet(label: str, content: memoryview, encoding: str | None, names: Collection[str]) -> Sheet:
    """The table in a text file, whose header is the row that has the most of `names`."""
    text = _as_utf8(label, content, encoding)
    sample = str(text[:_SAMPLE_BYTES], "utf-8-sig", "ignore")
    separator = max(_SEPARATORS, key=lambda candidate: _fitness(sample, candidate, names))
    records = _first_records(sample, separator)
    if not usual_width(records):
        raise InputError(f"{label}: the file is empty. Export it again.")
    above, _ = find_header(records, names)
    header, body = records[above], records[above + 1 :]
    # R writes row names without a header for them.
    if usual_width(body) == len(header) + 1 and _has_row_names(sample, body, separator):
        header = ["", *header]
    lines = _count(text, b"\n") or _count(text, b"\r")
    check_shape(label, lines, len(header))
    regular = separator != " " and not re.search(f'[{separator}] +"[^"{separator}\r\n]', sample)
    rows = lines + (text[-1] not in b"\r\n") - above - 1
    table = _Table(label, text, separator, above + 1, len(header), rows if regular else None, [])
    return Sheet(label, header, table.read, separator, table.warnings)


def _as_utf8(label: str, content: memoryview, encoding: str | None) -> memoryview:
    if encoding is None and 0 not in content[:4] and _is_utf8(content):
        return content
    from charset_normalizer import from_bytes

    guess = from_bytes(
        bytes(content), cp_isolation=["utf_16", "cp1252"], threshold=np.inf, preemptive_behaviour=False
    ).best()
    with suppress(UnicodeError):
        text = str(content, encoding or (guess.encoding if guess else "utf-8"))
        if "\0" not in text[:4]:
            return memoryview(text.encode())
    raise InputError(
        f"{label}: this is not a table in {encoding or 'UTF-8, UTF-16 or Windows-1252'} text. "
        'Save it as UTF-8, or name its encoding, as in encoding = "cp1250".'
    )


def _is_utf8(content: memoryview) -> bool:
    """Checks the bytes where they lie, since nearly every large file is UTF-8 already."""
    ends = pa.array([0, len(content)], pa.int64()).buffers()[1]
    try:
        pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(content)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _count(text: memoryview, byte: bytes) -> int:
    """Several times as fast as bytes.count."""
    codes = np.frombuffer(text, np.uint8)
    return sum(
        int(np.count_nonzero(codes[at : at + 2**18] == ord(byte))) for at in range(0, len(text), 2**18)
    )


def _records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.strip(" \r\n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _first_records(sample: str, separator: str) -> list[list[str]]:
    records: list[list[str]] = []
    with suppress(csv.Error):  # An unclosed quote is reported when the rows are read.
        records.extend(islice(_records(io.StringIO(sample, newline=""), separator), _SAMPLE_ROWS))
    return records


def _fitness(sample: str, separator: str, names: Collection[str]) -> tuple[int, float]:
    """How many of `names` a separator finds in the header, then how evenly it splits the rows."""
    if separator not in sample[: _SAMPLE_BYTES // 4]:
        return (0 if separator == "," else -1), 0.0
    records = _first_records(sample, separator)
    above, hits = find_header(records, names)
    widths = [len(record) for record in records[above:] if record]
    usual = usual_width(records[above:])
    if not widths or widths[0] < 2 or (separator == " " and usual - widths[0] not in (0, 1)):
        return (0 if separator == "," else -1), 0.0
    # A comma-separated header splits at its spaces too, into words that may be among the names.
    if separator == " " and re.search(r"[,;\t|]", "".join(records[above])):
        return -1, 0.0
    return hits, widths.count(usual) / len(widths)


def _has_row_names(sample: str, body: list[list[str]], separator: str) -> bool:
    """Whether the rows' one field more than the header's is their first, and not a trailing separator."""
    filled = [record for record in body if record]
    firsts = [record[0] for record in filled]
    quoted = separator in " \t" or f'"{firsts[0]}"{separator}' in sample
    return quoted and len(set(firsts)) == len(firsts) and any(record[-1].strip() for record in filled)


@dataclass
class _Table:
    """The rows below a header. `rows` is their number if each is one line of `width` fields."""

    label: str
    text: memoryview
    separator: str
    skipped: int
    width: int
    rows: int | None
    warnings: list[str]

    def read(self, positions: list[int]) -> tuple[list[Cells], Positions]:
        table = None
        if self.rows is not None:
            with suppress(pa.ArrowInvalid):
                table = self._parse(self.text, positions, self.separator, self.skipped)
        if table is None or table.num_rows != self.rows:
            table = self._parse(self._squared, positions, ",", 1, multiline=True)
        numbers = np.arange(self.skipped + 1, self.skipped + 1 + table.num_rows, dtype=np.int32)
        return [Cells.from_arrow(column) for column in table.columns], numbers

    def _parse(
        self, text: memoryview, positions: list[int], separator: str, skipped: int, multiline: bool = False
    ) -> pa.Table:
        chosen = [str(at) for at in positions]
        return arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(
                column_names=[str(at) for at in range(self.width)],
                skip_rows_after_names=skipped,
                # Small blocks stay in the cache, but no row may be longer than one.
                block_size=2**28 if multiline else 2**20,
            ),
            arrow_csv.ParseOptions(
                delimiter=separator, ignore_empty_lines=False, newlines_in_values=multiline
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                include_columns=chosen,
                column_types=dict.fromkeys(chosen, pa.dictionary(pa.int32(), pa.string())),
            ),
        )

    @cached_property
    def _squared(self) -> memoryview:
        """The rows again as plain CSV of even width, which is all that Arrow reads."""
        check_shape(self.label, _count(self.text, b"\r"), self.width)
        lines = io.TextIOWrapper(io.BytesIO(self.text), "utf-8-sig", newline="")
        squared = io.TextIOWrapper(output := io.BytesIO(), "utf-8", newline="")
        writer = csv.writer(squared)
        writer.writerow([""] * self.width)
        short, row = [], self.skipped
        unclosed = "a quote opens here and is not closed. Close it, or remove it."
        try:
            for record in islice(_records(lines, self.separator), self.skipped, None):
                row += 1
                if self._swallows_rows(record):
                    raise InputError(at_row(self.label, row, unclosed))
                if len(record) != self.width:
                    if "".join(record[self.width :]).strip():
                        raise InputError(at_row(self.label, row, self._too_long(record)))
                    if len(record) < self.width and "".join(record[1:]).strip():
                        short.append(row)
                    record = (record + [""] * self.width)[: self.width]
                writer.writerow(record)
        except csv.Error:
            raise InputError(at_row(self.label, row + 1, unclosed)) from None
        if short:
            problem = "there are fewer fields than headers, so the last columns were read as empty."
            self.warnings.append(at_row(self.label, short[0], problem, len(short)))
        squared.flush()
        return memoryview(output.getvalue())

    def _swallows_rows(self, record: list[str]) -> bool:
        whole = "".join(record)
        return ("\n" in whole or "\r" in whole) and any(
            line.count(self.separator) >= max(self.width - 1, 1) and self.separator != " "
            for cell in record
            for line in cell.splitlines()[1:]
        )

    def _too_long(self, record: list[str]) -> str:
        return (
            f"there are {counted(len(record), 'field')}, but the header has {self.width}. "
            f"Put quotes around a value that contains {self.separator!r}."
        )
