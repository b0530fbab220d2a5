"""The keys of a `[series.NAME]` table."""

from typing import Annotated

from pydantic import AfterValidator, Field

from electorate.jobs.core.settings import FitSettings, distinct
from electorate.jobs.spatial.validation import Measures


class Settings(FitSettings):
    fits: Annotated[list[str], AfterValidator(distinct)] = Field(
        min_length=2, description="Spatial fits of the same place, earliest first."
    )
    validation: Measures = Field(
        [], description="Outside district measures, to compare with the elections' average."
    )

    def upstream(self) -> dict[str, str]:
        return dict.fromkeys(self.fits, "spatial")
