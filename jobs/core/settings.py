"""The base of every model's settings."""

from pydantic import BaseModel, ConfigDict, Field


class FitSettings(BaseModel):
    """The keys of one `[MODEL.NAME]` table. A field's description is its comment in `electorate init`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    simulated: bool = Field(False, description="Label the results as simulated.")

    def upstream(self) -> dict[str, str]:
        """The fits of the same plan that this one builds on: each name, with the model that it must have."""
        return {}
