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
from pandas.api.extensions import ExtensionArray

from electorate.jobs.core.spreadsheet import FORMULA, NUMBER

Mask = NDArray[np.bool_]
Positions = NDArray[np.integer[Any]]

# Letter case matters here, since Nan and Null are names.
MISSING_TEXT = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
_MISSING_VALUE = ("n.a.", "nat", "none", ".", "-", "--", "–", "—", *map(str.lower, MISSING_TEXT))
TRUE_TEXT = ("true", "t", "yes", "y", "1", "1.0")
FALSE_TEXT = ("false", "f", "no", "n", "0", "0.0")


def as_mask(flags: pa.Array) -> Mask:
    return np.asarray(flags.fill_null(False) if flags.null_count else flags, dtype=bool)


def matching(texts: pa.Array, pattern: str) -> Mask:
    """Which texts hold the regular expression, in any letter case."""
    return as_mask(pc.match_substring_regex(texts, pattern, ignore_case=True))


def lacks_value(texts: pa.Array) -> Mask:
    """Which texts stand for a missing number or date."""
    return as_mask(pc.is_in(pc.utf8_lower(texts), pa.array(_MISSING_VALUE)))


def in_order(texts: pa.Array) -> bool:
    """Long lists of ids mostly are, and checking takes a twentieth of the time of sorting or hashing."""
    return not pc.any(pc.greater(texts[:-1], texts[1:])).as_py()


def run_starts(texts: pa.Array) -> Mask:
    """Which texts differ from the one before."""
    return np.append(True, as_mask(pc.not_equal(texts[1:], texts[:-1])))[: len(texts)]


@dataclass(frozen=True)
class Cells:
    """Row i holds `texts[codes[i]]`.

    Attributes:
        typed: Whether the file stored numbers, so that no text is ambiguous.
        distinct: Whether the texts are known to differ. Tidying can make two alike, and a long column of
            ids keeps each block's texts apart.
    """

    codes: Positions
    texts: pa.Array
    typed: bool = False
    distinct: bool = False

    @classmethod
    def from_arrow(cls, column: pa.Array | pa.ChunkedArray) -> Cells:
        encoded = column if pa.types.is_dictionary(column.type) else pc.dictionary_encode(column)
        blocks = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
        # Where few texts recur, finding the recurrences between blocks costs more than it saves.
        if (
            encoded is not column
            or 4 * sum(len(block.dictionary) for block in blocks) <= len(column)
            or not blocks
        ):
            blocks = [pa.chunked_array(blocks, encoded.type).combine_chunks()]
        values = pa.concat_arrays([block.dictionary for block in blocks])
        texts, codes = _tidied(_spelt(values)), _stacked_codes(blocks)
        if codes.null_count:
            texts, codes = pa.concat_arrays([texts, pa.array([""])]), codes.fill_null(len(values))
        typed = pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)
        return cls(np.asarray(codes), texts, typed, distinct=len(blocks) == 1 and texts.equals(values))

    @classmethod
    def from_objects(cls, objects: Iterable[object]) -> Cells:
        """From Python values of any mix of types."""
        values = list(objects)
        cells = cls.from_arrow(pa.array([spelling(value) for value in values], pa.string()))
        return replace(cells, typed=not any(isinstance(value, str) and value for value in values))

    def unguarded(self) -> Cells:
        """Without the apostrophe that keeps a spreadsheet from running a text as a formula."""
        if not (marked := as_mask(pc.starts_with(self.texts, "'"))).any():
            return self
        rest = pc.utf8_slice_codeunits(self.texts, 1)
        guarded = marked & matching(rest, FORMULA) & ~matching(rest, NUMBER)
        return replace(self, texts=_tidied(pc.if_else(guarded, rest, self.texts)), distinct=False)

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

    def strings(self) -> ExtensionArray:
        """The rows as text, with NA spellings missing."""
        return pd.array(self._as_text().take(self.codes), dtype="str")

    def categories(self) -> pd.Categorical[Any]:
        """Like `strings`, for a column whose texts recur."""
        texts = self._as_text()
        filled, names = as_mask(texts.is_valid()), texts.drop_null()
        places = np.full(len(texts), -1, np.min_scalar_type(-len(names) - 2))
        places[filled], names = (np.arange(len(names)), names) if self.distinct else _encoded(names)
        dtype = pd.CategoricalDtype(pd.Index(pd.array(names, dtype="str")))
        return pd.Categorical.from_codes(places.take(self.codes), dtype=dtype, validate=False)

    def _as_text(self) -> pa.Array:
        missing = pc.is_in(self.texts, pa.array(MISSING_TEXT))
        texts = pc.if_else(missing, None, self.texts) if missing.true_count else self.texts
        # A program that held whole-number ids as floats writes every one of them as 12.0.
        if pc.all(pc.ends_with(texts, ".0")).as_py():
            return pc.replace_substring_regex(texts, r"^(\d+)\.0$", r"\1")
        return texts


def joined(parts: Sequence[Cells]) -> Cells:
    """One id from several columns, such as "Kent:01-28"."""
    if len(parts) == 1:
        return parts[0]
    texts = [pa.array(part.strings(), pa.string()).fill_null("") for part in parts]
    whole = pc.binary_join_element_wise(*texts, ":")
    return Cells.from_arrow(pc.if_else(pc.equal(whole, ":" * (len(parts) - 1)), "", whole))


def _stacked_codes(blocks: Sequence[pa.DictionaryArray]) -> pa.Array:
    """Each row's place in the blocks' dictionaries, laid end to end."""
    if len(blocks) == 1:
        return blocks[0].indices.cast(pa.int32())
    starts = np.cumsum([0, *(len(block.dictionary) for block in blocks[:-1])], dtype=np.int32)
    return pa.concat_arrays(
        [pc.add(block.indices, start) for block, start in zip(blocks, starts, strict=True)]
    )


def _encoded(texts: pa.Array) -> tuple[Positions, pa.Array]:
    """Each text's place among the distinct ones, and those."""
    if in_order(texts):
        starts = run_starts(texts)
        return np.cumsum(starts) - 1, texts.filter(starts)
    encoded = texts.dictionary_encode()
    return np.asarray(encoded.indices), encoded.dictionary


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
