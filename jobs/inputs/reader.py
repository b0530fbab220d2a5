"""One fit's access to its input files."""

import hashlib
import io
from collections.abc import Sequence
from typing import NoReturn

import fsspec
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.columns import FILE, ROW, Column
from electorate.jobs.inputs.source import Source


def reject(rows: pd.DataFrame, problem: str) -> NoReturn:
    """Raise an InputError that names the file and row of the first of `rows`."""
    first = rows.iloc[0]
    more = f" ({len(rows) - 1:,} more rows too.)" if len(rows) > 1 else ""
    raise InputError(f"{first[FILE]}, row {first[ROW]}: {problem}{more}")


def require_unique(frame: pd.DataFrame, key: Sequence[str]) -> None:
    repeated = frame[frame.duplicated(list(key))]
    if len(repeated):
        values = ", ".join(f'{name} "{repeated.iloc[0][name]}"' for name in key)
        reject(repeated, f"{values} is repeated. Give each one row.")


class Inputs:
    """Reads sources, and keeps what the fit must report: hashes, unused rows and warnings."""

    def __init__(self, base: str = "") -> None:
        self._base = base
        self._files: dict[str, bytes] = {}
        self._excluded: list[pd.DataFrame] = []
        self.warnings: list[str] = []

    def _fetch(self, path: str) -> bytes:
        if path not in self._files:
            relative = self._base and "://" not in path and not path.startswith("/")
            try:
                with fsspec.open(f"{self._base}/{path}" if relative else path) as file:
                    self._files[path] = file.read()
            except FileNotFoundError:
                raise InputError(f"{path}: no such file. Check the path and --data.") from None
        return self._files[path]

    def hashes(self, sources: Sequence[Source]) -> dict[str, str]:
        """SHA-256 by file, of the very bytes that later reads will parse."""
        paths = [source.path for source in sources if isinstance(source.path, str)]
        return {path: hashlib.sha256(self._fetch(path)).hexdigest() for path in paths}

    def table(self, source: Source, columns: Sequence[Column], *, others: bool = False) -> pd.DataFrame:
        """The rows that pass `where`, with the checked `columns`, `source_file` and `source_row`.

        With `others`, the file's remaining columns follow under their own headers, as kind "auto".
        """
        if isinstance(source.path, pd.DataFrame):
            label, raw = "DataFrame", source.path.reset_index(drop=True)
        else:
            label = str(source.path)
            content = io.BytesIO(self._fetch(label))
            raw = pd.read_parquet(content) if label.endswith("parquet") else pd.read_csv(content, dtype=str)
        keep = pd.Series(False, raw.index)
        for clause in source.where if isinstance(source.where, list) else [source.where]:
            matches = pd.Series(True, raw.index)
            for header, wanted in clause.items():
                values = wanted if isinstance(wanted, list) else [wanted]
                matches &= raw[header].astype(str).isin([str(value) for value in values])
            keep |= matches
        raw = raw[keep]
        frame = pd.DataFrame({FILE: label, ROW: raw.index + 2}, index=raw.index)
        if others:
            used = {name for column in columns for name in (column.name, *column.aliases)}
            used |= set(source.columns.values())
            columns = [
                *columns,
                *(Column(str(name), "auto", blanks=True) for name in raw if name not in used),
            ]
        for column in columns:
            headers = (source.columns.get(column.name), column.name, *column.aliases)
            found = next((header for header in headers if header in raw.columns), None)
            if found is None and column.required:
                raise InputError(f'{label}: there is no column "{column.name}".')
            if found is not None:
                frame[column.name] = _converted(raw[found], column, frame)
        return frame.reset_index(drop=True)

    def shapes(self, source: Source, key: str) -> pd.DataFrame:
        """Boundaries as `key` (text) and `geometry` (WKB, in longitude and latitude). Needs the geo extra."""
        import geopandas

        shapes = geopandas.read_file(io.BytesIO(self._fetch(str(source.path)))).to_crs(4326)
        ids = shapes[source.columns.get(key, key)].astype(str)
        return pd.DataFrame({key: ids, "geometry": shapes.geometry.to_wkb()})

    def exclude(self, frame: pd.DataFrame, unusable: "pd.Series[bool]", reason: str) -> pd.DataFrame:
        """Record the `unusable` rows of a table for `excluded`, and return the others."""
        if unusable.any():
            self._excluded.append(frame[unusable].assign(reason=reason))
        return frame[~unusable]

    def warn(self, sentence: str) -> None:
        """Note something that is legal but probably wrong."""
        self.warnings.append(sentence)

    def excluded(self) -> pd.DataFrame:
        """Every row that was set aside, with its reason."""
        empty = pd.DataFrame({FILE: pd.Series(dtype=str), ROW: pd.Series(dtype=int)}).assign(reason="")
        return pd.concat([empty, *self._excluded], ignore_index=True)


def _converted(cells: pd.Series, column: Column, frame: pd.DataFrame) -> pd.Series:
    if not column.blanks and cells.isna().any():
        reject(frame[cells.isna()], f"{column.name} is empty. Fill it in.")
    if column.kind == "text":
        return cells.astype(str)
    if column.kind == "date":
        return pd.to_datetime(cells, format="mixed")
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    unreadable = numbers.isna() & cells.notna()
    if unreadable.any():
        if column.kind == "auto":
            return cells.astype(str)
        reject(frame[unreadable], f'{column.name} is "{cells[unreadable].iloc[0]}". Give a number.')
    if column.minimum is not None and (numbers < column.minimum).any():
        reject(frame[numbers < column.minimum], f"{column.name} is below {column.minimum:g}. Correct it.")
    return numbers
