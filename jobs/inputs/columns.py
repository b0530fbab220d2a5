"""What a model asks of a table's columns."""

from dataclasses import dataclass
from typing import Literal

FILE, ROW = "source_file", "source_row"
# How many of an input's rows one row of `excluded` stands for.
ROWS = "source_rows"
# No count of votes and no position comes near this, and sums of squares below it cannot overflow.
IMPLAUSIBLE = 1e12


@dataclass(frozen=True)
class Column:
    """One column of an input.

    Attributes:
        kind: "text" keeps leading zeros, so it suits ids. "number" is float64, and "date" datetime64.
            "auto" is a number where every filled cell is one, and text otherwise.
        required: Whether the file must have it. An optional column that the file lacks is left out.
        aliases: Other headers that mean the same.
        blanks: Whether a cell may be empty, and so missing.
        minimum: The smallest number allowed.
        largest: The greatest size allowed, of either sign.
        share: Whether the column holds fractions, so that "45%" is 0.45. Otherwise it is 45.
        withheld: What a suppressed count, such as "*" or "X", is read as. Without this it is an error.
    """

    name: str
    kind: Literal["text", "number", "date", "auto"] = "text"
    required: bool = True
    aliases: tuple[str, ...] = ()
    blanks: bool = False
    minimum: float | None = None
    largest: float | None = None
    share: bool = False
    withheld: float | None = None
