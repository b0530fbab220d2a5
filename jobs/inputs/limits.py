"""How large an input may be. A national precinct file has some 10 million rows in 3 GiB."""

from electorate.cluster.errors import InputError
from electorate.cluster.limits import memory_limit

MAX_BYTES = 8 * 2**30
MAX_ROWS = 50_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 2_000_000_000
# A workbook is held as a full rectangle of Python objects.
MAX_WORKBOOK_CELLS = 100_000_000
# Returns shrink up to about 100 times when compressed. Any file may expand to ALWAYS_ALLOWED_BYTES.
MAX_EXPANSION = 250
ALWAYS_ALLOWED_BYTES = 256 * 2**20


def check_bytes(label: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{label}: the file is over the limit of {MAX_BYTES / 2**30:g} GiB. Split it.")


def check_memory(label: str, size: int) -> None:
    """A table that is parsed whole takes at least twice its size."""
    if size > ALWAYS_ALLOWED_BYTES and 2 * size > memory_limit():
        raise InputError(
            f"{label}: reading it takes over {2 * size / 2**30:.1f} GiB of memory, and this machine has "
            f"{memory_limit() / 2**30:.1f}. Give the job more, or split the file."
        )


def check_expansion(label: str, packed: int, unpacked: int) -> None:
    check_bytes(label, unpacked)
    if unpacked > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{label}: the file expands to over {MAX_EXPANSION} times its size, which is the limit. "
            "If it really is a table, give it uncompressed."
        )


def check_shape(label: str, rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > most_cells:
        raise InputError(
            f"{label}: {rows:,} rows by {columns:,} columns is over the limit of {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns or {most_cells:,} cells. Split the file, or delete stray cells."
        )
