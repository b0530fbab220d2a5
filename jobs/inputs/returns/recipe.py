"""How a plan names returns, or a precincts table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from electorate.jobs.inputs.source import Source


class MapSource(Source):
    """A crosswalk of precinct or unit, district, [share]; or, with `locations`, the districts' boundaries."""

    locations: Source | None = Field(None, description="Precinct shapes or points, to place in boundaries.")


class ReturnsSource(Source):
    """Returns in any layout. `office`, `year` and `state` choose rows, or stand in for an absent column."""

    candidates: Source | None = Field(None, description="Candidates' positions: a table, DIME or Voteview.")
    office: str | list[str] | None = Field(None, description="The office, or a list of its spellings.")
    year: int | None = Field(None, ge=1700, le=2200, description="The year of the election.")
    state: str | None = Field(None, pattern="^[A-Za-z]{2}$", description="The state's postal code.")
    totals: Source | None = Field(None, description="Official results, to check each race against.")
    districts: Source | None = Field(None, description="A crosswalk of precinct, district, [county, share].")
    boundaries: Source | None = Field(None, description="District shapes, in place of a crosswalk.")
    locations: Source | None = Field(None, description="Precinct shapes or points, to place in `boundaries`.")
    candidate_columns: list[str] = Field(
        default_factory=list, description="The office's headers, in returns with a column for each candidate."
    )
    names: dict[str, str] = Field(
        default_factory=dict, description='Names in the returns, each with its name in `candidates` or "".'
    )
    repeats: Literal["refuse", "sum", "exclude"] = Field(
        "refuse", description="What to do where a precinct has rows for a candidate that nothing tells apart."
    )

    @property
    def offices(self) -> list[str]:
        return [self.office] if isinstance(self.office, str) else list(self.office or [])

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not all(office.strip() for office in self.offices):
            raise ValueError('an office needs a name, such as "U.S. House"')
        if self.districts and self.boundaries:
            raise ValueError("give districts or boundaries, not both")
        if (self.districts or self.boundaries) and not self.offices:
            raise ValueError('a map of districts is for one office. Give it, such as "U.S. House"')
        if self.locations and not self.boundaries:
            raise ValueError("locations needs boundaries to place them in")
        return self


class PrecinctSource(ReturnsSource):
    """A precincts table or, with `candidates`, one office's published returns that are prepared into one."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.candidates is None:
            for key in ("districts", "boundaries", "locations", "names", "candidate_columns", "totals"):
                if getattr(self, key):
                    raise ValueError(f"{key} is for preparing returns, which needs candidates too")
        elif not self.offices:
            raise ValueError('preparing returns needs an office, such as "U.S. House"')
        return self
