"""A fit's tables as the Parquet files that the store keeps."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


class ParquetTables(Mapping[str, "pd.DataFrame"]):
    """They travel between processes as bytes, and each is decoded when it is first asked for."""

    def __init__(self, frames: Mapping[str, pd.DataFrame]) -> None:
        self.files = {
            table: frame.to_parquet(index=False, compression="zstd") for table, frame in frames.items()
        }
        self.rows = {table: len(frame) for table, frame in frames.items()}
        self._frames: dict[str, pd.DataFrame] = {}

    def __getitem__(self, table: str) -> pd.DataFrame:
        from pyarrow.parquet import ParquetFile

        if table not in self._frames:
            self._frames[table] = ParquetFile(io.BytesIO(self.files[table])).read().to_pandas()
        return self._frames[table]

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)
