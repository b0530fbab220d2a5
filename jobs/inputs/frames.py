"""Join the tables of several files, and give them plain types."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, union_categoricals

from electorate.jobs.inputs.cells import spelling
from electorate.jobs.inputs.columns import ROW


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Several files' rows as one table. A column stays a Categorical if it is one in each of them."""
    if len(frames) == 1:
        return frames[0]
    columns = {}
    for name in dict.fromkeys(name for frame in frames for name in frame):
        kinds = {type(frame[name].dtype) for frame in frames if name in frame}
        if pd.CategoricalDtype in kinds:
            columns[name] = pd.Series(union_categoricals([_as_categories(frame, name) for frame in frames]))
        else:
            column = pd.concat([frame.filter([name]) for frame in frames], ignore_index=True)[name]
            # A column of any kind may hold numbers in one file, and text in another.
            columns[name] = _as_text(column) if pd.StringDtype in kinds and len(kinds) > 1 else column
    return pd.DataFrame(columns, copy=False)


def stacked_tables(parts: Iterable[Mapping[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """By name, the rows of each part's table, one part after another."""
    by_name = defaultdict(list)
    for part in parts:
        for name, table in part.items():
            by_name[name].append(table)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in by_name.items()}


def with_plain_text(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with its Categoricals as ordinary columns."""
    plain = frame.copy(deep=False)
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            plain[name] = column.cat.categories.array.take(column.cat.codes.to_numpy(), allow_fill=True)
        elif name == ROW and column.dtype == "int32":
            plain[name] = column.astype("int64")
    return plain


def without_objects(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with its columns of mixed types as text, which Parquet can hold."""
    typed = frame.copy(deep=False)
    for name, column in frame.items():
        if column.dtype == object:
            typed[name] = column.astype("boolean") if infer_dtype(column) == "boolean" else _as_text(column)
    return typed


def _as_text(column: pd.Series) -> pd.Series:
    return column.map(spelling).astype("str").where(column.notna())


def _as_categories(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    if name not in frame:
        return pd.Series(pd.Categorical.from_codes(np.full(len(frame), -1), pd.Index([], dtype="str")))
    column = frame[name]
    return column if isinstance(column.dtype, pd.CategoricalDtype) else _as_text(column).astype("category")
