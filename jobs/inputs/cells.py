"""A column as its distinct texts, so that each is cleaned and parsed once however often it occurs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Positions = NDArray[np.integer[Any]]

# Letter case matters here, since Nan and Null are names.
MISSING_TEXT = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
MISSING_VALUE = (
    "",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "nan",
    "nat",
    "null",
    "none",
    "<na>",
    ".",
    "-",
    "--",
    "–",
    "—",
)


def as_mask(flags: pa.Array) -> Mask:
    return np.asarray(flags.fill_null(False), dtype=bool)


def matching(texts: pa.Array, pattern: str) -> Mask:
    """Which texts hold the regular expression, in any letter case."""
    return as_mask(pc.match_substring_regex(texts, pattern, ignore_case=True))


def lacks_value(texts: pa.Array) -> Mask:
    """Which texts stand for a missing number or date."""
    return as_mask(pc.is_in(pc.utf8_lower(texts), pa.array(MISSING_VALUE)))


@dataclass(frozen=True)
class Cells:
    """Row i holds `texts[codes[i]]`.

    Attributes:
        typed: Whether the file stored numbers, so that no text is ambiguous.
        distinct: Whether the texts are known to differ. Tidying can make two alike.
    """

    codes: Positions
    texts: pa.Array
    typed: bool = False
    distinct: bool = False

    @classmethod
    def from_arrow(cls, column: pa.Array | pa.ChunkedArray) -> Cells:
        encoded = column if pa.types.is_dictionary(column.type) else pc.dictionary_encode(column)
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        values = encoded.dictionary
        texts, codes = _tidied(_spelt(values)), encoded.indices.cast(pa.int32())
        if codes.null_count:
            texts, codes = pa.concat_arrays([texts, pa.array([""])]), codes.fill_null(len(values))
        typed = pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)
        return cls(np.asarray(codes), texts, typed, distinct=texts.equals(values))

    @classmethod
    def from_objects(cls, objects: Iterable[object]) -> Cells:
        """From Python values of any mix of types."""
        values = list(objects)
        cells = cls.from_arrow(pa.array([spelling(value) for value in values], pa.string()))
        return replace(cells, typed=not any(isinstance(value, str) and value for value in values))

    def take(self, rows: Mask | Positions) -> Cells:
        return replace(self, codes=self.codes[rows])

    def text(self, row: int) -> str:
        return str(self.texts[self.codes[row]].as_py())

    def rows_with(self, chosen: Mask) -> Mask:
        """Spread a mask over the distinct texts to the rows."""
        return chosen.take(self.codes) if chosen.any() else np.zeros(len(self.codes), bool)

    def may_hold(self, text: str) -> bool:
        return bool(pc.any(pc.equal(self.texts, text)).as_py())

    def equal(self, text: str) -> Mask:
        return self.rows_with(as_mask(pc.equal(self.texts, text)))

    def categories(self) -> pd.Categorical[Any]:
        """The rows as text, with NA spellings missing."""
        missing = as_mask(pc.is_in(self.texts, pa.array(MISSING_TEXT)))
        texts = self.texts.filter(~missing)
        # A program that held whole-number ids as floats writes every one of them as 12.0.
        if floats := pc.all(pc.ends_with(texts, ".0")).as_py():
            texts = pc.replace_substring_regex(texts, r"^(\d+)\.0$", r"\1")
        places = np.full(len(missing), -1, np.min_scalar_type(-len(texts) - 2))
        places[~missing] = np.arange(len(texts))
        if floats or not self.distinct:
            encoded = texts.dictionary_encode()
            texts, places[~missing] = encoded.dictionary, np.asarray(encoded.indices)
        codes, names = places.take(self.codes), pd.Index(pd.array(texts, dtype="str"))
        return pd.Categorical.from_codes(codes, dtype=pd.CategoricalDtype(names), validate=False)


def joined(parts: Sequence[Cells]) -> Cells:
    """One id from several columns, such as "Kent:01-28"."""
    texts = [pa.array(part.categories()).cast(pa.string()) for part in parts]
    return Cells.from_arrow(pc.binary_join_element_wise(*texts, ":"))


def spelling(value: Any) -> str:
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    return str(value).encode(errors="replace").decode()


def _spelt(values: pa.Array) -> pa.Array:
    if pa.types.is_boolean(values.type):
        return pc.if_else(values, "True", "False")
    if pa.types.is_floating(values.type):
        # Arrow would write the id 360010001000.0 with an exponent.
        exact = values.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(exact), exact), pc.less(pc.abs(exact), 1e16))
        digits = pc.if_else(whole, exact, 0).cast(pa.int64()).cast(pa.string())
        values = pc.if_else(whole, digits, pc.if_else(pc.is_nan(exact), "", exact.cast(pa.string())))
    return values.cast(pa.string()).fill_null("")


def _tidied(texts: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        plain = pc.replace_substring_regex(texts, r"\p{Zs}", " ")
        # Arrow's own normalisation does not compose accents.
        texts = pa.array(pd.Series(plain.to_pylist(), dtype=object).str.normalize("NFC"), pa.string())
    return pc.utf8_trim(texts, " \t\r\n\0\ufeff\u200b")
