"""How the terminal and the report word a number and a fit's state, so that the two agree."""

import math
from collections.abc import Iterable
from datetime import date, datetime, time
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, NamedTuple

from electorate.cluster.errors import ElectorateError
from electorate.cluster.store.records import start_of


class Parties(NamedTuple):
    """The two sides, as nouns that follow "for": "seats for Democrats", "seats for the left"."""

    left: str
    right: str

    @property
    def columns(self) -> dict[str, str]:
        """For a fit's `summary`, since its section sees only tables."""
        return {"left_party": self.left, "right_party": self.right}

    @classmethod
    def of(cls, summary: Any) -> "Parties":
        """From a row of `summary`. The first release stored no names."""
        return cls(*(summary.get(column, name) for column, name in UNNAMED.columns.items()))


UNNAMED, MAJOR_PARTIES = Parties("the left", "the right"), Parties("Democrats", "Republicans")


def capitalized(text: str) -> str:
    """For the start of a sentence or a label. `str.capitalize` would lower the other letters."""
    return text[:1].upper() + text[1:]


def percent(share: float) -> str:
    """With only the decimals that it needs, as in 90% and 97.5%."""
    return f"{round(100 * share, 6):zg}%"


def error_text(error: Exception) -> str:
    """Our own errors speak for themselves; any other is a fault in the program."""
    return str(error) if isinstance(error, ElectorateError) else f"{type(error).__name__}: {error}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def chance(probability: float) -> str:
    """No forecast is sure enough to be rounded to 0% or 100%."""
    if probability < 0.01:
        return "under 1%"
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def cell_text(value: object, digits: int = 3) -> str:
    """A value for people to read. Integers may be years or ids, so they get no separators."""
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Real) and not isinstance(value, Integral):
        return _decimal(float(value), digits)
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d}" if value.time() == time() else f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, date):
        return value.isoformat()
    return f"({counted(len(value), 'byte')})" if isinstance(value, bytes) else str(value)


def _decimal(value: float, digits: int) -> str:
    size = abs(value)
    if size == 0 or math.isinf(size):
        return f"{value + 0:g}"
    if not 1e-4 <= size < 1e15:
        return f"{value:.{digits - 1}e}"
    if value.is_integer():
        return f"{value:,.0f}" if size >= 10_000 else f"{value:.0f}"
    # An R-hat of 1.004 and one of 1.014 must look different.
    places = digits if 1 <= size < 1.1 else digits - 1 - math.floor(math.log10(size))
    return f"{value:,.{max(places, digits - 3, 0)}f}"


def run_time(run: str) -> str:
    return f"{start_of(run):%Y-%m-%d %H:%M} UTC"


def quoted(value: object) -> str:
    """A user's text, made short and safe to print."""
    text = str(value)
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text[:60])
    return f'"{shown}{"..." if len(text) > 60 else ""}"'


def examples(values: Iterable[object], most: int = 3) -> str:
    """The first few distinct values, and how many more there are."""
    distinct = list(dict.fromkeys(values))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(map(quoted, distinct[:most])) + more


def nearest(word: str, known: Iterable[str]) -> str:
    """A question that offers the nearest known word, with a leading space, or nothing."""
    spelling = {choice.casefold(): choice for choice in known}
    close = get_close_matches(word.casefold(), spelling, n=1, cutoff=0.65)
    return f" Did you mean {quoted(spelling[close[0]])}?" if close else ""
