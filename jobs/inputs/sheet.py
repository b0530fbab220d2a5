"""A table as a file holds it, before any column is chosen or checked."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from electorate.jobs.core.wording import examples, nearest, quoted
from electorate.jobs.inputs.cells import Cells

# How far down a file its header may be.
HEADER_SEARCH_ROWS = 60


@dataclass
class Sheet:
    """One file's table.

    Attributes:
        label: The file's name in messages.
        header: Each column's name. One that has none is called "column 1", "column 2" and so on.
        read: Gives the columns at some positions.
        first_row: The number of the row below the header, as a spreadsheet would show it.
        separator: What parts the fields, in a text file.
        continues: Whether this is a batch of the file's rows, and more follow.
        confidential: Whether messages must keep its cells and headers to themselves.
        decimal_marks: The mark that each column has shown so far, by name. A file's batches share them.
        overlong: The number of fields of each row that has more than the header. `read` leaves them empty.
    """

    label: str
    header: list[str]
    read: Callable[[list[int]], list[Cells]]
    first_row: int
    separator: str = ""
    continues: bool = False
    confidential: bool = False
    decimal_marks: dict[str, str] = field(default_factory=dict)
    overlong: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = [" ".join(name.replace("\ufeff", "").split()) for name in self.header]
        self.unnamed = {
            at for at, name in enumerate(names) if re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__", name)
        }
        self.header = [name or f"column {at + 1}" for at, name in enumerate(names)]
        self._by_spelling: dict[tuple[int, str], list[int]] = {}
        for at, name in enumerate(self.header):
            for spelling in _spellings(name):
                self._by_spelling.setdefault(spelling, []).append(at)

    def find(self, name: str) -> list[int]:
        """The positions of the headers that spell `name` most closely."""
        return next((self._by_spelling[key] for key in _spellings(name) if key in self._by_spelling), [])

    def shown(self, texts: Iterable[str], most: int = 1) -> str:
        """Cells or headers for a message, which may get them in no other way."""
        return "(not shown)" if self.confidential else examples(texts, most)

    def lacks(self, name: str) -> str:
        """The sentences for a column that is not there."""
        hint = nearest(name, self.header) or f" The file has {self.shown(self.header, 12) or 'none'}."
        if self.confidential:
            similar = [at for at, header in enumerate(self.header, 1) if nearest(name, [header])]
            hint = f" Column {similar[0]} has a similar header." if similar else " Is there a header row?"
        return f"there is no column {quoted(name)}.{hint}"


def _spellings(name: str) -> list[tuple[int, str]]:
    return list(enumerate((name, name.strip().casefold(), header_key(name) or name)))


@lru_cache(maxsize=2**12)
def header_key(name: str) -> str:
    """What "End Date", "end_date" and "enddate" have in common."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def find_header(records: Sequence[Sequence[str]], names: Collection[str]) -> tuple[int, int]:
    """The index of the header among a file's first records, and how many of `names` it has.

    It is the first record with the most of them, or failing that the first that is about as full as any.
    """
    keys = {header_key(name) for name in names} - {""}
    top = records[:HEADER_SEARCH_ROWS]
    filled = [sum(map(bool, map(str.strip, record))) for record in top]
    half = max(filled, default=0) / 2
    hits = [len(keys.intersection(map(header_key, record))) for record in top]
    best = max(range(len(top)), key=lambda at: (hits[at] + (filled[at] > half) / 2, -at), default=0)
    return best, hits[best] if top else 0
