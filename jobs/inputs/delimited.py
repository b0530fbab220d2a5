"""Text files with a separator: CSV, TSV and their kin.

General sniffers know nothing of the headers that we look for, and are misled by titles and notes.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.cells import Cells
from electorate.jobs.inputs.limits import check_shape
from electorate.jobs.inputs.packing import start_of
from electorate.jobs.inputs.problems import at_row, at_rows
from electorate.jobs.inputs.sheet import Sheet, find_header
from electorate.jobs.inputs.source import Source

_SEPARATORS = ",\t;| "
_SAMPLE_BYTES = 2**18
_SAMPLE_ROWS = 200
BATCH_BYTES = 2**23


def delimited_sheet(label: str, content: bytes, source: Source, names: Collection[str]) -> Sheet:
    """The table in a text file, whose header is the row that has the most of `names`."""
    return _Table.of(label, _as_utf8(label, content, source.encoding), source, names).sheet()


def delimited_batches(label: str, file: IO[bytes], source: Source, names: Collection[str]) -> Iterator[Sheet]:
    """Like `delimited_sheet`, some rows at a time."""
    wide = start_of(file).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # This only finds the ends of lines. Latin-1 gives any bytes back as they were.
    carrier = source.encoding or ("utf-16" if wide else "latin-1")

    def as_utf8(block: list[str]) -> bytes:
        return _as_utf8(label, "".join(block).encode(carrier), source.encoding)

    with io.TextIOWrapper(file, carrier, newline="") as lines:
        try:
            first = _Table.of(label, as_utf8(lines.readlines(_SAMPLE_BYTES)), source, names)
            lines.seek(0)
            above, skipped, block = 0, first.skipped, lines.readlines(BATCH_BYTES)
            while block:
                records = _complete(block, lines, first.separator)
                table = replace(first, text=as_utf8(block), above=above, skipped=skipped)
                above, skipped, block = above + records, 0, lines.readlines(BATCH_BYTES)
                check_shape(label, above, len(first.header))
                yield replace(table.sheet(), continues=bool(block))
        except UnicodeError:
            raise _not_text(label, source.encoding) from None


def _complete(block: list[str], lines: Iterator[str], separator: str) -> int:
    """Add lines to a block that ends inside quotes, and count its records."""
    if not any('"' in line for line in block):
        return len(block)

    def continued() -> Iterator[str]:
        yield from block
        for line in lines:
            block.append(line)
            yield line

    reader, records = csv.reader(continued(), delimiter=separator, skipinitialspace=True), 0
    with suppress(csv.Error):  # An unclosed quote is reported when the rows are read.
        while reader.line_num < len(block):
            next(reader)
            records += 1
    return records


def _not_text(label: str, encoding: str | None) -> InputError:
    return InputError(
        f"{label}: this is not a table in {encoding or 'UTF-8, UTF-16 or Windows-1252'} text. "
        'Save it as UTF-8, or name its encoding, as in encoding = "cp1250".'
    )


def _as_utf8(label: str, content: bytes, encoding: str | None) -> bytes:
    if encoding is None and content.isascii() and b"\0" not in content[:4]:
        return content
    # Figures and codes do not read like prose, so the least sample is judged, and the first that fits wins.
    text = from_bytes(
        content,
        cp_isolation=[encoding] if encoding else ["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=np.inf,
        preemptive_behaviour=False,
    ).best()
    if text is None or "\0" in str(text)[:4]:
        raise _not_text(label, encoding)
    return content if text.encoding == "utf_8" else text.output()


def _records(text: bytes, separator: str) -> Iterator[list[str]]:
    # A sample may end inside a letter.
    lines: Iterable[str] = io.TextIOWrapper(io.BytesIO(text), "utf-8-sig", "ignore", newline="")
    if separator == " ":
        lines = (line.strip(" \r\n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _usual_width(records: Sequence[Sequence[str]]) -> int:
    """The commonest number of fields, counted by field so that a long title block does not decide."""
    widths = Counter(len(record) for record in records if "".join(record).strip())
    return max(widths, key=lambda width: (widths[width] * width, width), default=0)


class _Split(NamedTuple):
    """A file's first records by one separator. `above` of them precede the header, which has `hits` names."""

    separator: str
    records: list[list[str]]
    above: int
    hits: int

    @classmethod
    def of(cls, sample: bytes, separator: str, names: Collection[str]) -> "_Split":
        records: list[list[str]] = []
        with suppress(csv.Error):  # An unclosed quote is reported when the rows are read.
            records.extend(islice(_records(sample, separator), _SAMPLE_ROWS))
        return cls(separator, records, *find_header(records, names))

    def fitness(self) -> tuple[int, float]:
        """How many names the header has, then how evenly the rows are split."""
        table = self.records[self.above :]
        widths, usual = [len(record) for record in table if record], _usual_width(table)
        if not widths or widths[0] < 2:
            return (0 if self.separator == "," else -1), 0.0
        # A comma-separated header splits at its spaces too, into words that may be among the names.
        if self.separator == " " and (
            usual - widths[0] not in (0, 1) or re.search(r"[,;\t|]", "".join(table[0]))
        ):
            return -1, 0.0
        return self.hits, widths.count(usual) / len(widths)


def _has_row_names(sample: bytes, body: list[list[str]], separator: str) -> bool:
    """Whether the rows' one field more than the header's is their first, and not a trailing separator."""
    filled = [record for record in body if record]
    firsts = [record[0] for record in filled]
    quoted = separator in " \t" or f'"{firsts[0]}"{separator}'.encode() in sample
    return quoted and len(set(firsts)) == len(firsts) and any(record[-1].strip() for record in filled)


@dataclass
class _Table:
    """The rows of a text below its first `skipped` records. The file has `above` more before the text."""

    label: str
    text: bytes
    separator: str
    header: list[str]
    may_be_short: bool
    skipped: int
    above: int = 0

    @classmethod
    def of(cls, label: str, text: bytes, source: Source, names: Collection[str]) -> "_Table":
        sample = text[:_SAMPLE_BYTES]
        separators = [one for one in _SEPARATORS if one == "," or one.encode() in sample]
        split = max((_Split.of(sample, one, names) for one in separators), key=_Split.fitness)
        if not _usual_width(split.records):
            raise InputError(f"{label}: the file is empty. Export it again.")
        header, *body = split.records[split.above :]
        # R writes row names without a header for them.
        if _usual_width(body) == len(header) + 1 and _has_row_names(sample, body, split.separator):
            header = ["", *header]
        return cls(label, text, split.separator, header, "short" in source.accept, split.above + 1)

    def __post_init__(self) -> None:
        text, sample, separator = self.text, self.text[:_SAMPLE_BYTES], self.separator
        self.overlong: dict[int, int] = {}
        self.width, lines = len(self.header), text.count(b"\n") or text.count(b"\r")
        check_shape(self.label, lines, self.width)
        # Arrow would keep a quote that follows a space as part of the text.
        spaced = b' "' in sample and re.search(f'[{separator}] +"[^"{separator}\r\n]'.encode(), sample)
        # The number of rows, if each is one line of `width` fields.
        self.rows = None if spaced or separator == " " else lines + (text[-1] not in b"\r\n") - self.skipped

    def sheet(self) -> Sheet:
        return Sheet(
            self.label,
            self.header,
            self.read,
            self.above + self.skipped + 1,
            self.separator,
            overlong=self.overlong,
        )

    def read(self, positions: list[int]) -> list[Cells]:
        table = None
        if self.rows is not None:
            with suppress(pa.ArrowInvalid):
                table = self._parse(self.text, positions, self.separator, self.skipped)
        if table is None or table.num_rows != self.rows:
            table = self._parse(self._even_csv, positions, ",", 1, multiline=True)
        return [Cells.from_arrow(column).unguarded() for column in table.columns]

    def _parse(
        self, text: bytes, positions: list[int], separator: str, skipped: int, multiline: bool = False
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
    def _even_csv(self) -> bytes:
        """The rows again as plain CSV of even width, which is all that Arrow reads."""
        check_shape(self.label, self.text.count(b"\r"), self.width)
        even = io.TextIOWrapper(output := io.BytesIO(), "utf-8", newline="")
        writer = csv.writer(even)
        writer.writerow([""] * self.width)
        short, row = [], self.above + self.skipped
        named = max((at for at, name in enumerate(self.header, 1) if name.strip()), default=0)
        unclosed = "a quote opens here and is not closed. Close it, or remove it."
        try:
            for record in islice(_records(self.text, self.separator), self.skipped, None):
                row += 1
                if self._swallows_rows(record):
                    raise InputError(at_row(self.label, row, unclosed))
                if len(record) != self.width:
                    if "".join(record[self.width :]).strip():
                        self.overlong[row], record = len(record), []
                    if len(record) < named and "".join(record[1:]).strip():
                        short.append(row)
                    record = (record + [""] * self.width)[: self.width]
                writer.writerow(record)
        except csv.Error:
            raise InputError(at_row(self.label, row + 1, unclosed)) from None
        if short and not self.may_be_short:
            problem = (
                "there are fewer fields than headers, so the values may be in the wrong columns. "
                'Add what is missing or, if it is only empty cells at the end, set accept = ["short"].'
            )
            raise InputError(at_rows(self.label, short, problem))
        even.flush()
        return output.getvalue()

    def _swallows_rows(self, record: list[str]) -> bool:
        whole = "".join(record)
        return ("\n" in whole or "\r" in whole) and any(
            line.count(self.separator) >= max(self.width - 1, 1) and self.separator != " "
            for cell in record
            for line in cell.splitlines()[1:]
        )
