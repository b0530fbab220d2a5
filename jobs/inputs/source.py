"""How a plan names an input."""

from os import PathLike, fspath
from typing import Any

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, model_validator


class Source(BaseModel):
    """A path, or a table: `{ path = "x.csv", columns = { precinct = "id" }, where = { year = 2010 } }`.

    From Python, `path` may be a DataFrame. A model that needs more keys on an input subclasses this.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True)

    path: str | list[str] | pd.DataFrame
    columns: dict[str, str] = Field(default_factory=dict)
    where: dict[str, Any] | list[dict[str, Any]] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_bare_path(cls, given: Any) -> Any:
        keys = given if isinstance(given, dict) else {"path": given}
        return {**keys, "path": fspath(keys["path"])} if isinstance(keys.get("path"), PathLike) else keys
