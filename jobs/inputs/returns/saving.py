"""Write a prepared table, and its excluded rows beside it."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from electorate.cluster.errors import UnreachableError, UsageError
from electorate.cluster.redact import redacted
from electorate.cluster.store.files import LocalFiles, files_at
from electorate.jobs.inputs.prepare import Prepared
from electorate.jobs.spreadsheet import FORMULA, NUMBER


class Destination:
    def __init__(self, url: str) -> None:
        found = re.fullmatch(r"(.*/)?([^/]+?)(\.csv|\.csv\.gz|\.parquet)", url, re.I)
        if found is None:
            raise UsageError(f"--to {redacted(url)}: the name must end in .csv, .csv.gz or .parquet.")
        self._folder, stem, self._ending = found[1] or "", found[2], found[3]
        self._names = (f"{stem}{self._ending}", f"{stem}.excluded{self._ending}")
        self._files = files_at(self._folder or ".")
        self.label, self.excluded_label = (redacted(self._folder + name) for name in self._names)

    def replaces(self, urls: Collection[str]) -> bool:
        return any(_resolved(self._folder + name) in map(_resolved, urls) for name in self._names)

    def write(self, prepared: Prepared) -> None:
        """The table goes last, so that a new one never stands beside old excluded rows."""
        try:
            self._files.write(self._names[1], self._encoded(prepared.excluded))
            self._files.write(self._names[0], self._encoded(prepared.precincts))
        except UnreachableError as error:
            # Trying again would not mend a local folder.
            raise UsageError(str(error)) if isinstance(self._files, LocalFiles) else error from None

    def _encoded(self, frame: pd.DataFrame) -> bytes:
        table, sink = pa.Table.from_pandas(frame, preserve_index=False), pa.BufferOutputStream()
        if self._ending.lower() == ".parquet":
            parquet.write_table(table, sink)
        else:
            table = pa.table(
                [_as_text(column.combine_chunks()) for column in table.columns], table.column_names
            )
            with pa.output_stream(sink, "gzip" if self._ending.lower().endswith("gz") else None) as stream:
                csv.write_csv(table, stream)
        return bytes(sink.getvalue())


def _resolved(url: str) -> str:
    path = url.removeprefix("file://")
    return url if "://" in path else str(Path(path).expanduser().resolve())


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _as_text(column.dictionary).take(column.indices)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        risky = pc.and_not(*(pc.match_substring_regex(column, pattern) for pattern in (FORMULA, NUMBER)))
        return pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)
    return column
