"""The keys of a `[series.NAME]` table."""

from pydantic import Field, field_validator

from electorate.jobs.core.settings import FitSettings
from electorate.jobs.spatial.validation import Measures


class Settings(FitSettings):
    fits: list[str] = Field(min_length=2, description="Spatial fits of the same place, earliest first.")
    validation: Measures = Field(
        [], description="Outside district measures, to compare with the elections' average."
    )

    @field_validator("fits")
    @classmethod
    def _each_once(cls, fits: list[str]) -> list[str]:
        if len(set(fits)) < len(fits):
            raise ValueError("name each fit once")
        return fits

    def upstream(self) -> dict[str, str]:
        return dict.fromkeys(self.fits, "spatial")
