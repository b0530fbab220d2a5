"""The keys of a `[spatial.NAME]` table."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from electorate.jobs.core.settings import DEFAULT_LEVEL, TwoPartySettings
from electorate.jobs.core.wording import percent
from electorate.jobs.inputs.returns.precincts import PrecinctSource
from electorate.jobs.inputs.source import Source
from electorate.jobs.spatial.validation import Measures

DEFAULT_CLUSTERS = 4
MAX_CLUSTERS = 32


class Settings(TwoPartySettings):
    precincts: PrecinctSource = Field(
        description="Each precinct's votes for two candidates, and their positions."
    )
    districts: Source | None = Field(None, description="A crosswalk of precinct and district.")
    clusters: list[Annotated[int, Field(ge=1, le=MAX_CLUSTERS, strict=True)]] = Field(
        [DEFAULT_CLUSTERS], min_length=1, description="K, or a list of values to compare."
    )
    chains: int = Field(10, ge=1, le=100, description="Independent Metropolis-Hastings chains.")
    draws: int = Field(1000, ge=20, le=20_000, description="Draws kept from each chain.")
    restarts: int = Field(200, ge=1, le=100_000, description="Powell searches from random starts.")
    recipe: Literal["default", "thesis"] = Field(
        "default", description='"thesis" starts the chains at random and keeps the best point visited.'
    )
    bootstrap: int = Field(200, ge=0, le=10_000, description="Resamples of the districts, for the intervals.")
    study: bool = Field(
        False, description="Also refit votes simulated from the fit, and compare with the truth."
    )
    validation: Measures = Field(
        [], description="Outside district measures, each as { name, path, columns, where }."
    )
    shapes: Source | None = Field(None, description="The districts' boundaries, for maps.")
    precinct_shapes: Source | None = Field(None, description="The precincts' boundaries, for finer maps.")
    office: str | None = Field(None, description='What to call the office, as in "U.S. House".')

    @field_validator("clusters", mode="before")
    @classmethod
    def _as_list(cls, clusters: Any) -> Any:
        values = list(clusters) if isinstance(clusters, list | tuple | range) else [clusters]
        return [value.item() if hasattr(value, "item") else value for value in values]

    @field_validator("clusters")
    @classmethod
    def _ascending(cls, clusters: list[int]) -> list[int]:
        return sorted(set(clusters))

    @field_validator("bootstrap")
    @classmethod
    def _enough_for_the_tails(cls, replicates: int, info: ValidationInfo) -> int:
        level = info.data.get("level", DEFAULT_LEVEL)
        if 0 < replicates < (fewest := fewest_resamples(level)):
            raise ValueError(
                f"a {percent(level)} interval takes at least {fewest} resamples; give 0 for no intervals"
            )
        return replicates


def fewest_resamples(level: float) -> int:
    """Enough for one to lie beyond each end of the interval."""
    return max(20, math.ceil(round(2 / (1 - level), 6)))


def headline(clusters: list[int]) -> int:
    """The K that findings and figures are about: the nearest to the default."""
    return min(clusters, key=lambda k: (abs(k - DEFAULT_CLUSTERS), k))
