"""The keys of a `[series.NAME]` table."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from electorate.jobs.core.settings import FitSettings, distinct
from electorate.jobs.inputs.source import Source
from electorate.jobs.spatial.validation import Measures


class Settings(FitSettings):
    fits: Annotated[list[str], AfterValidator(distinct)] = Field(
        min_length=2, description="Spatial fits of the same place, earliest first."
    )
    validation: Measures = Field(
        [], description="Outside district measures, to compare with the elections' average."
    )

    crosswalks: dict[str, Source] = Field(
        default_factory=dict,
        description="By a fit's name, where its precincts were redrawn: precinct, earlier_precinct, [share].",
    )

    @model_validator(mode="after")
    def _crosswalks_have_fits(self) -> Self:
        if unknown := sorted(self.crosswalks.keys() - self.fits[1:]):
            raise ValueError(f'crosswalks has "{unknown[0]}". Name each after the later of its two fits.')
        return self

    def upstream(self) -> dict[str, str]:
        return dict.fromkeys(self.fits, "spatial")
