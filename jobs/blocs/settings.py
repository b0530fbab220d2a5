"""The keys of a `[blocs.NAME]` table."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from electorate.jobs.core.settings import FitSettings
from electorate.jobs.inputs.returns.recipe import ReturnsSource
from electorate.jobs.inputs.source import Source

Method = Literal["dynamic", "static", "svd"]
Dimensions = Annotated[int, Field(ge=1, le=12)]
Examples = Annotated[list[str | int], Field(min_length=1)]


class Settings(FitSettings):
    returns: ReturnsSource = Field(description="Returns by precinct, of any offices and years.")
    shapes: Source | None = Field(None, description="Precinct boundaries, for the report's maps.")
    crosswalks: dict[int, Source] = Field(
        default_factory=dict,
        description="By a year whose precincts were redrawn: precinct, earlier_precinct, [share].",
    )
    dimensions: Dimensions | Annotated[list[Dimensions], Field(min_length=1)] = Field(
        3, description="Scores per precinct. From a list, held-out votes choose."
    )
    blocs: int = Field(4, ge=2, le=20, description="How many blocs to form.")
    names: dict[Annotated[str, Field(min_length=1)], Examples] = Field(
        default_factory=dict, description="A name for a bloc, with a few precincts that belong to it."
    )
    method: Method = Field(
        "dynamic",
        description='"dynamic" lets scores drift; "static" holds them still; "svd" is the shortcut.',
    )
    party_primaries: bool = Field(
        True,
        description="In a primary, each party holds its own race. Set it to false for top-two primaries.",
    )
    turnout_offices: list[Annotated[str, Field(min_length=1)]] = Field(
        ["president", "governor", "mayor", "district attorney"],
        description="Words that mark the one-seat offices whose votes stand for turnout.",
    )
    restarts: int = Field(4, ge=1, le=1000, description="Starting points: the SVD, and then random ones.")
    holdout: float = Field(
        0.1,
        ge=0,
        le=0.5,
        description="Share of precinct-race ballots held out to compare models; 0 skips it.",
    )
    bootstrap: int = Field(
        50,
        ge=0,
        le=1000,
        description="Refits on resampled races, for firmness and intervals; 0 skips them.",
    )

    @property
    def dimension_choices(self) -> list[int]:
        return sorted(set(self.dimensions)) if isinstance(self.dimensions, list) else [self.dimensions]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.names) > self.blocs:
            raise ValueError(f"names has {len(self.names)} entries for {self.blocs} blocs. Raise blocs.")
        if any(re.fullmatch(r"Bloc \d+", name) for name in self.names):
            raise ValueError('names such as "Bloc 1" are kept for unnamed blocs. Choose another.')
        if len(self.dimension_choices) > 1 and not self.holdout:
            raise ValueError("choosing among dimensions needs held-out votes. Set holdout above 0.")
        return self
