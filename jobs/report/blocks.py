"""What a model's report section is made of. Every string is plain text, and is escaped on the page."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Table:
    """A short table with readable headers.

    `formats` gives format specs by header, such as ".1%". Other floats get three significant digits or so.
    """

    title: str
    rows: pd.DataFrame
    note: str = ""
    formats: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Chart:
    """A figure from `style.new_figure`, with a sentence on how to read it."""

    title: str
    figure: Figure
    how_to_read: str


Block = Heading | Paragraph | Table | Chart


def headed(frame: pd.DataFrame, *unchanged: str, **headers: str) -> pd.DataFrame:
    """A `Table`'s rows: the `unchanged` columns, then each of the others under its header."""
    return frame[[*unchanged, *headers]].rename(columns=headers)


def span(low: pd.Series, high: pd.Series, spec: str) -> list[str]:
    """Intervals for a `Table`, with no-break spaces, or a phone would show each on three lines."""
    return [f"{one:{spec}}\u00a0to\u00a0{other:{spec}}" for one, other in zip(low, high, strict=True)]
