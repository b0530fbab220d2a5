"""What a model's report section is made of. Every string is plain text, and is escaped on the page."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Format = str | Callable[[Any], str]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Table:
    """Rows under readable headers. The page sorts, searches and downloads them, however many there are.

    Attributes:
        formats: By header, a format spec such as ".1%", or a function that words a number. Other floats get
            three significant digits or so.
        intervals: By header, the two columns of `rows` that hold the ends of its interval. The page shows
            them in brackets after the estimate, and the CSV file as columns.
    """

    title: str
    rows: pd.DataFrame
    note: str = ""
    formats: Mapping[str, Format] = field(default_factory=dict)
    intervals: Mapping[str, tuple[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Chart:
    """A figure from `style.new_figure`, with a sentence on how to read it.

    `name` is its key in a result's `figures`. By default it comes from the title.
    """

    title: str
    figure: Figure
    how_to_read: str
    name: str = ""


Block = Heading | Paragraph | Table | Chart


def slug(title: str) -> str:
    """A title as a key or the stem of a file's name."""
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_")


def headed(frame: pd.DataFrame, *unchanged: str, **headers: str) -> pd.DataFrame:
    """A `Table`'s rows: the `unchanged` columns, then each of the others under its header."""
    return frame[[*unchanged, *headers]].rename(columns=headers)
