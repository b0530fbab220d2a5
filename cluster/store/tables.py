"""A fit's tables as the Parquet files that the store keeps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


def decoded(file: bytes) -> pa.Table:
    """In this thread: one of Arrow's that lets go of Python's bytes while Python exits aborts the process."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    return ParquetFile(pa.BufferReader(file), pre_buffer=False).read(use_threads=False)


class ParquetTables(Mapping[str, "pd.DataFrame"]):
    """They travel between processes as bytes, and each is decoded when it is first asked for."""

    def __init__(self, frames: Mapping[str, pd.DataFrame]) -> None:
        self.files = {
            table: frame.to_parquet(index=False, compression="zstd") for table, frame in frames.items()
        }
        self.rows = {table: len(frame) for table, frame in frames.items()}
        self._frames: dict[str, pd.DataFrame] = {}

    def __getitem__(self, table: str) -> pd.DataFrame:
        if table not in self._frames:
            self._frames[table] = decoded(self.files[table]).to_pandas()
        return self._frames[table]

    def __contains__(self, table: object) -> bool:
        return table in self.files

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)
