"""Numbers as people write them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from electorate.jobs.inputs.cells import Cells, Mask, as_mask, lacks_value, matching

_OTHER_MARK = {".": ",", ",": "."}
_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$|^[+-]?inf(inity)?$"
_RESPELLINGS = (
    (r"[−–]", "-"),
    (r" ?%$", ""),
    (r"^\((.+)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
)


@dataclass(frozen=True)
class Readings:
    """A column's distinct texts, read with each decimal mark. What a mark cannot read is NaN."""

    by_mark: dict[str, NDArray[np.float64]]
    missing: Mask
    percent: Mask

    @property
    def doubtful(self) -> Mask:
        """The texts, such as 1,234, that the two marks read differently."""
        point, comma = self.by_mark["."], self.by_mark[","]
        return np.asarray((point != comma) & ~np.isnan(point) & ~np.isnan(comma))

    @property
    def evident_mark(self) -> str | None:
        """The mark that reads more of the texts, if one does."""
        point, comma = (np.isnan(self.by_mark[mark]).sum() for mark in ".,")
        return None if point == comma else "." if point < comma else ","

    def likely_mark(self, separator: str, counts: bool) -> str | None:
        """The mark that custom implies where no text shows it, or None if that would be a guess.

        Programs that write decimal commas separate fields with semicolons. A column of `counts` looks
        grouped when it has small whole numbers, and marks all of its large ones.
        """
        point, doubtful = self.by_mark["."], self.doubtful
        if not doubtful.any():
            return "."
        if separator == ";":
            return None
        whole = point[~doubtful & ~np.isnan(point)]
        grouped = len(whole) > 0 and np.abs(whole).max() < 1000
        if (np.abs(point[doubtful]) >= 1000).all():  # The doubtful mark is a comma.
            return "." if (grouped or separator == ",") and point[doubtful].min() > 0 else None
        return None if grouped and counts else "."


def number_readings(cells: Cells) -> Readings:
    texts = cells.texts
    missing = lacks_value(texts)
    percent = as_mask(pc.ends_with(texts, "%"))
    truth = pc.index_in(pc.utf8_lower(texts), pa.array(["false", "true"]))
    if (missing | as_mask(truth.is_valid())).all():
        values = np.asarray(truth.cast(pa.float64()))
        return Readings({".": values, ",": values}, missing, percent)
    try:
        point = np.array(pc.if_else(missing, None, texts).cast(pa.float64()), dtype=float)
    except pa.ArrowInvalid:
        texts = pc.utf8_normalize(texts, "NFKC")
        for pattern, replacement in _RESPELLINGS:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
        return Readings({mark: _read_with(texts, mark) for mark in ".,"}, missing, percent)
    # Every text is in a program's notation, so only one such as 1.234 has a second reading.
    comma = point.copy()
    if not cells.typed and (pointed := as_mask(pc.match_substring(texts, "."))).any():
        short = pointed & as_mask(pc.less(pc.binary_length(texts), len("-123.456") + 1))
        comma[pointed] = np.nan
        comma[short] = _read_with(texts.filter(short), ",")
    return Readings({".": point, ",": comma}, missing, percent)


def _read_with(texts: pa.Array, mark: str) -> NDArray[np.float64]:
    gap = f"[{_OTHER_MARK[mark]} '’]"
    grouped = matching(texts, rf"^[+-]?[1-9]\d{{0,2}}({gap}\d{{3}})+([{mark}]\d*)?$")
    if grouped.any():
        texts = pc.if_else(grouped, pc.replace_substring_regex(texts, gap, ""), texts)
    if mark == ",":
        texts = pc.replace_substring(pc.if_else(pc.match_substring(texts, "."), "", texts), ",", ".")
    return np.array(pc.if_else(matching(texts, _PLAIN), texts, None).cast(pa.float64()), dtype=float)
