"""Messages about rows: each names the file, the row, the cause and the remedy."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

import pandas as pd

from electorate.cluster.errors import ElectorateError, InputError
from electorate.jobs.core.wording import counted, quoted
from electorate.jobs.inputs.columns import FILE, ROW

_MOST_LISTED = 50


def at_row(file: object, row: object, problem: str, count: int = 1) -> str:
    more = f" ({counted(count - 1, 'more row')} too.)" if count > 1 else ""
    return f"{file}, row {row}: {problem}{more}"


def at_rows(file: object, rows: Sequence[int], problem: str) -> str:
    """Like `at_row`, with the numbers of the other rows, so that they can all be mended at once."""
    first, *others = rows
    listed = ", ".join(map(str, others[:_MOST_LISTED])) + ", …" * (len(others) > _MOST_LISTED)
    return at_row(file, first, problem) + (
        f" ({counted(len(others), 'more row')} too: {listed}.)" if others else ""
    )


def about(rows: pd.DataFrame, problem: str) -> str:
    """A sentence that names the file and row of the first of `rows`."""
    return at_row(rows[FILE].iloc[0], rows[ROW].iloc[0], problem, len(rows))


def reject(rows: pd.DataFrame, problem: str) -> NoReturn:
    """Raise an InputError that names the file and row of the first of `rows`."""
    raise InputError(about(rows, problem))


def reject_all(problems: Iterable[str]) -> None:
    """Raise one InputError with a line for each problem, if there are any."""
    if lines := list(dict.fromkeys(problems)):
        raise InputError("\n".join(lines))


@contextmanager
def gathered(problems: list[str]) -> Iterator[None]:
    """Add a block's InputError to `problems` and go on, so that one run shows them all."""
    try:
        yield
    except InputError as error:
        problems.append(str(error))


class _WithheldError(RuntimeError):
    """Stands in for an error that no code expected."""


class _DamageError(InputError):
    """Its second argument is the parser's own account, which may quote the file."""

    def __str__(self) -> str:
        return " ".join(self.args)


@contextmanager
def damage_reported(label: str, kind: str, action: str = "read") -> Iterator[None]:
    """The parsers of binary formats share no class of error, and those in Rust may panic."""
    try:
        yield
    except (ElectorateError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        problem = f"{label}: this {kind} cannot be {action}. Fetch or export it again."
        raise _DamageError(problem, f"({error})") from None


@contextmanager
def library_texts_withheld(confidential: bool = True) -> Iterator[None]:
    """A library's error may quote the value that it failed on, so only its class and traceback get out."""
    try:
        yield
    except Exception as error:
        if confidential and isinstance(error, _DamageError):
            raise InputError(error.args[0]) from None
        if not confidential or isinstance(error, ElectorateError | MemoryError | _WithheldError):
            raise
        withheld = _WithheldError(f"{type(error).__name__}, whose text may quote a confidential file")
        raise withheld.with_traceback(error.__traceback__) from None


def require_unique(frame: pd.DataFrame, key: Sequence[str]) -> None:
    repeated = frame[frame.duplicated(list(key))]
    if len(repeated):
        values = ", ".join(f"{name} {quoted(repeated[name].iloc[0])}" for name in key)
        reject(repeated, f"{values} is repeated. Give each one row.")
