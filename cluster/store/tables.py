"""A fit's tables as the Parquet files that the store keeps."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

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
    def _read(self, table: str) -> pa.Table: ...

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


class ParquetTables(LazyTables):
    """They travel between processes as bytes."""

    def __init__(self, frames: Mapping[str, pd.DataFrame]) -> None:
        super().__init__(list(frames))
        self.files = {
            table: frame.to_parquet(index=False, compression="zstd") for table, frame in frames.items()
        }
        self.rows = {table: len(frame) for table, frame in frames.items()}

    def _read(self, table: str) -> pa.Table:
        return decoded(self.files[table])
