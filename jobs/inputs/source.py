"""How a plan names an input."""

from collections.abc import Iterator
from datetime import date
from fnmatch import fnmatchcase
from os import PathLike, fspath
from typing import Any, ClassVar, Literal, Self

import pandas as pd
from charset_normalizer.constant import IANA_SUPPORTED
from charset_normalizer.utils import iana_name
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples
from electorate.jobs.inputs.where import Where, check_where

Constant = str | bool | int | float | date
# A table gives each file the value of the glob that fits its name.
Constants = dict[str, Constant | dict[str, Constant]]
# What is refused as a sign of a faulty file, though a rare true one shows it too.
Waiver = Literal[
    "counts",
    "gaps",
    "ids",
    "malformed",
    "modes",
    "offices",
    "positions",
    "short",
    "sums",
    "ties",
    "twins",
    "zeros",
]


class Source(BaseModel):
    """A path, or a table: `{ path = "x.csv", columns = { precinct = "id" }, where = { year = 2010 } }`.

    From Python, `path` may be a DataFrame. A model that needs more keys on an input subclasses this.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True)
    confidential: ClassVar[bool] = False

    path: str | list[str] | pd.DataFrame = Field(description="A file, a glob, or a list of them.")
    columns: dict[str, str] = Field(default_factory=dict, description="The file's header for each column.")
    where: Where = Field(default_factory=dict, description="Which rows to read.")
    constants: Constants = Field(default_factory=dict, description="A value for each column that is absent.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, where 1,234 is ambiguous.")
    dates: Literal["month-first", "day-first", "year-first"] | None = Field(
        None, description="The order of a date's parts, where 03/04/10 is ambiguous."
    )
    encoding: str | None = Field(None, description="For text that is not UTF-8, UTF-16 or Windows-1252.")
    sheet: str | None = Field(None, description="The sheet of a workbook, or the file in a zip archive.")
    labels: bool = Field(False, description="Read a Stata or SPSS file's value labels in place of its codes.")
    accept: list[Waiver] = Field(
        default_factory=list, description="What looks wrong here but is right, as an error names it."
    )
    is_total: dict[str, bool] = Field(
        default_factory=dict, description='Whether the precinct with each id is a total. "*" is any in doubt.'
    )

    def constants_for(self, label: str) -> dict[str, Constant]:
        """The value of each of the `constants` in one file."""
        return {
            name: _constant_by_glob(label, name, given) if isinstance(given, dict) else given
            for name, given in self.constants.items()
        }

    @model_validator(mode="before")
    @classmethod
    def _from_bare_path(cls, given: Any) -> Any:
        if isinstance(given, Source):
            given = {key: getattr(given, key) for key in given.model_fields_set}
        return given if isinstance(given, dict) else {"path": given}

    @model_validator(mode="after")
    def _given_once(self) -> Self:
        if both := sorted(self.columns.keys() & self.constants.keys()):
            raise ValueError(f"{both[0]} is in both columns and constants; keep one")
        return self

    @field_validator("path", mode="before")
    @classmethod
    def _checked_path(cls, path: Any) -> str | list[str] | pd.DataFrame:
        if isinstance(path, pd.DataFrame):
            return path
        listed = isinstance(path, list | tuple)
        paths = [fspath(one) if isinstance(one, PathLike) else one for one in (path if listed else [path])]
        if not paths or not all(isinstance(one, str) and one.strip() for one in paths):
            raise ValueError("give a path, a list of paths or, from Python, a DataFrame")
        return paths if listed else str(paths[0])

    @field_validator("where")
    @classmethod
    def _checked_where(cls, where: Where) -> Where:
        return check_where(where)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        if encoding is not None and iana_name(encoding, strict=False) not in IANA_SUPPORTED:
            raise ValueError(f'there is no encoding "{encoding}" to choose; an example is "cp1250"')
        return encoding


class People(Source):
    """A table with a row for each person. No message shows a cell of it, nor a header, which may be one."""

    confidential = True


def _constant_by_glob(label: str, name: str, by_glob: dict[str, Constant]) -> Constant:
    # A glob is held against as many folders as it names, since those above may be called anything.
    steps = label.casefold().split("/")
    fitting = {
        glob: value
        for glob, value in by_glob.items()
        if fnmatchcase("/".join(steps[-1 - glob.count("/") :]), glob.casefold())
    }
    values = set(fitting.values())
    if len(values) != 1:
        fault = (
            f"several values, by {examples(fitting)}" if values else f"no value, only {examples(by_glob, 8)}"
        )
        raise InputError(f"{label}: `constants` gives its {name} {fault}. Let one glob fit the file's name.")
    return values.pop()


def sources_in(value: Any) -> Iterator[Source]:
    """Every input that a fit's settings name, however deeply."""
    if isinstance(value, Source):
        yield value
    if isinstance(value, BaseModel):
        value = dict(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for part in value:
            yield from sources_in(part)
