"""The keys of a `[positions.NAME]` table."""

from typing import Any

from pydantic import Field, field_validator

from electorate.jobs.core.settings import TwoPartySettings
from electorate.jobs.inputs.returns.recipe import MapSource, ReturnsSource
from electorate.jobs.inputs.source import Source


class OfficeMap(MapSource):
    """A map, with what ties it to the returns."""

    office: str | None = Field(None, description="Whose districts these are, as the returns name the office.")
    year: int | None = Field(
        None, description="The year whose precinct ids it uses; by default the last full one."
    )
    state: str | None = Field(None, description="Its state's postal code, where the fit has several.")


class Settings(TwoPartySettings):
    returns: list[ReturnsSource] = Field(
        min_length=1, description="Published returns or precincts tables: one input, or a list."
    )
    candidates: Source | None = Field(None, description="Candidates' scores. Some or all may have none.")
    maps: dict[str, OfficeMap] = Field(
        {}, description="Further maps by name: crosswalks of precinct, district and share, or boundaries."
    )
    clusters: int = Field(4, ge=1, le=16, description="The normals in the mixture over precincts.")
    restarts: int = Field(200, ge=1, le=100_000, description="Powell searches for that mixture.")
    chains: int = Field(10, ge=1, le=100, description="Independent Gibbs chains.")
    draws: int = Field(300, ge=20, le=5000, description="Draws kept from each chain.")

    @field_validator("returns", mode="before")
    @classmethod
    def _as_list(cls, returns: Any) -> Any:
        return returns if isinstance(returns, list | tuple) else [returns]
