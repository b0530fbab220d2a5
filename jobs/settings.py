"""The base of every model's settings."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from electorate.jobs.inputs.source import Source


class FitSettings(BaseModel):
    """The keys of one `[MODEL.NAME]` table. A field's description is its comment in `electorate init`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    simulated: bool = Field(False, description="Label the results as simulated.")

    def upstream(self) -> dict[str, str]:
        """The fits of the same plan that this one builds on: each name, with the model that it must have."""
        return {}

    def sources(self) -> list[Source]:
        """Every input that these settings name, however deeply."""
        return list(_sources_in(self))


def _sources_in(value: Any) -> Iterator[Source]:
    if isinstance(value, Source):
        yield value
    if isinstance(value, BaseModel):
        value = dict(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for part in value:
            yield from _sources_in(part)
