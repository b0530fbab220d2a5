"""Write a prepared table, and its excluded rows beside it."""

import gzip
import io
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from electorate.cluster.errors import UnreachableError, UsageError
from electorate.cluster.redact import safe_url
from electorate.cluster.store.files import LocalFiles, files_at
from electorate.jobs.core.spreadsheet import FORMULA, NUMBER
from electorate.jobs.inputs.prepare import Prepared


class Destination:
    def __init__(self, url: str) -> None:
        found = re.fullmatch(r"(.*/)?([^/]+?)(\.csv|\.csv\.gz|\.parquet)", url, re.I)
        if found is None:
            raise UsageError(f"--to {safe_url(url)}: the name must end in .csv, .csv.gz or .parquet.")
        self._folder, stem, ending = found[1] or "", found[2], found[3]
        self._names, self._ending = (f"{stem}{ending}", f"{stem}.excluded{ending}"), ending.lower()
        self._files = files_at(self._folder or ".")
        self.label, self.excluded_label = (safe_url(self._folder + name) for name in self._names)

    def replaces(self, urls: Collection[str]) -> bool:
        return any(_resolved(self._folder + name) in map(_resolved, urls) for name in self._names)

    def write(self, prepared: Prepared) -> None:
        """The table goes last, so that a new one never stands beside old excluded rows."""
        self._write(self._names[1], prepared.excluded)
        self.write_table(prepared.precincts)

    def write_table(self, table: pd.DataFrame) -> None:
        self._write(self._names[0], table)

    def _write(self, name: str, table: pd.DataFrame) -> None:
        try:
            self._files.write(name, self._encoded(table))
        except UnreachableError as error:
            # Trying again would not mend a local folder.
            raise UsageError(str(error)) if isinstance(self._files, LocalFiles) else error from None

    def _encoded(self, frame: pd.DataFrame) -> bytes:
        table, sink = pa.Table.from_pandas(frame, preserve_index=False), io.BytesIO()
        if self._ending == ".parquet":
            parquet.write_table(table, sink)
        else:
            columns = [_for_csv(column.combine_chunks()) for column in table.columns]
            csv.write_csv(pa.table(columns, table.column_names), sink)
        content = sink.getvalue()
        return gzip.compress(content, compresslevel=3, mtime=0) if self._ending == ".csv.gz" else content


def _resolved(url: str) -> str:
    path = url.removeprefix("file://")
    return url if "://" in path else str(Path(path).expanduser().resolve())


def _for_csv(column: pa.Array) -> pa.Array:
    """Text that no spreadsheet will run, and whole numbers as integers, which are far quicker to write."""
    if pa.types.is_dictionary(column.type):
        return pa.DictionaryArray.from_arrays(column.indices, _for_csv(column.dictionary.cast(pa.string())))
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        risky = pc.and_not(*(pc.match_substring_regex(column, pattern) for pattern in (FORMULA, NUMBER)))
        return pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)
    return column
