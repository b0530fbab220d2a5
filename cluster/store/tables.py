"""A fit's tables as the Parquet files that the store keeps."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

from electorate.cluster.store.blobs import Blob

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


def decoded(file: bytes) -> pa.Table:
    """In this thread: one of Arrow's that lets go of Python's bytes while Python exits aborts the process."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    return ParquetFile(pa.BufferReader(file), pre_buffer=False).read(use_threads=False)


class LazyTables(Mapping[str, "pd.DataFrame"]):
    """Reads each table when it is first asked for."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._frames: dict[str, pd.DataFrame] = {}

    @abstractmethod
    def _file(self, table: str) -> Blob: ...

    def _read(self, table: str) -> pa.Table:
        return decoded(self._file(table).read())

    def __getitem__(self, table: str) -> pd.DataFrame:
        if table not in self._frames:
            self._frames[table] = self._read(table).to_pandas()
        return self._frames[table]

    def __contains__(self, table: object) -> bool:
        return table in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def without(self, tables: Collection[str]) -> EncodedTables:
        return EncodedTables({table: self._file(table) for table in self if table not in tables})


class EncodedTables(LazyTables):
    """They travel between processes as Parquet, which takes a small part of a DataFrame's memory."""

    def __init__(self, files: Mapping[str, Blob]) -> None:
        super().__init__(list(files))
        self.files = files

    def _file(self, table: str) -> Blob:
        return self.files[table]


class LongTable:
    """A table too long to hold, which is written to disk a batch at a time. All batches have one schema.

    `labels` are columns of one value, which come first.
    """

    def __init__(self, **labels: str) -> None:
        self._labels = labels
        self._file = TemporaryFile()  # noqa: SIM115
        self._writer: Any = None
        self._rows = 0
        self._finished: Blob | None = None

    def append(self, frame: pd.DataFrame) -> None:
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        frame = frame.copy(deep=False)
        for place, (name, label) in enumerate(self._labels.items()):
            frame.insert(place, name, label)
        schema = self._writer and self._writer.schema
        batch = pa.Table.from_pandas(frame, schema, preserve_index=False, nthreads=1)
        self._writer = self._writer or ParquetWriter(self._file, batch.schema, compression="zstd")
        self._writer.write_table(batch)
        self._rows += len(frame)

    def __len__(self) -> int:
        return self._rows

    def finished(self) -> Blob:
        """The Parquet file. No batch may follow."""
        if self._finished is None:
            self._writer.close()
            self._finished = Blob(self._file)
        return self._finished

    def __getstate__(self) -> dict[str, Any]:
        """It travels between processes finished."""
        return {"_finished": self.finished(), "_rows": self._rows}

    def changed(self, change: Callable[[pd.DataFrame], pd.DataFrame], **labels: str) -> LongTable:
        """A new table, with each batch changed. This one is finished."""
        from pyarrow.parquet import ParquetFile

        file, table = ParquetFile(self.finished().opened(), pre_buffer=False), LongTable(**labels)
        for batch in range(file.num_row_groups):
            table.append(change(file.read_row_group(batch, use_threads=False).to_pandas()))
        return table


class ParquetTables(EncodedTables):
    """A fit's new tables. `long` names those that were too long to hold."""

    def __init__(self, frames: Mapping[str, pd.DataFrame], long: Mapping[str, LongTable] = {}) -> None:
        super().__init__(
            {
                table: Blob(frame.to_parquet(index=False, compression="zstd"))
                for table, frame in frames.items()
            }
            | {table: batches.finished() for table, batches in long.items()}
        )
        self.long = list(long)
        self.rows = {table: len(kind[table]) for kind in (frames, long) for table in kind}
