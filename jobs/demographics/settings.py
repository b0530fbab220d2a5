"""The plan keys of a demographics fit."""

from pydantic import Field

from electorate.jobs.core.settings import FitSettings
from electorate.jobs.inputs.formulas import GroupSource
from electorate.jobs.inputs.source import Source


class Settings(FitSettings):
    population: GroupSource = Field(description="People in each group: unit, group, population.")
    results: Source = Field(
        description="Votes: unit, dem_votes, rep_votes, [total_votes]; or House results in the MEDSL layout."
    )
    turnout: GroupSource | None = Field(
        None, description="National turnout: group, turnout. Without it, turnout is estimated."
    )
    previous: str | None = Field(None, description="An earlier demographics fit, to explain the change from.")
    keep_unanimous: bool | None = Field(
        None, description="Where a party has 0 votes: true if it was on the ballot, false if it was not."
    )
    restarts: int = Field(20, ge=1, le=10_000, description="Starts of the search for the best fit.")
    bootstrap: int = Field(1000, ge=20, le=100_000, description="Resamples of the units, for the intervals.")
    chains: int = Field(4, ge=2, le=100, description="Metropolis-Hastings chains.")
    draws: int = Field(1000, ge=100, le=100_000, description="Posterior draws kept from each chain.")

    def upstream(self) -> dict[str, str]:
        return {self.previous: "demographics"} if self.previous else {}
