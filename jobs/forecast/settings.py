"""The keys of a `[forecast.NAME]` table."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from electorate.jobs.core.settings import FitSettings
from electorate.jobs.inputs.returns.precincts import PrecinctSource
from electorate.jobs.inputs.returns.vocabulary import office_of
from electorate.jobs.inputs.source import Source


class PastSource(PrecinctSource):
    """One past contest."""

    year: int = Field(ge=1700, le=2200, description="The year of the election.")
    office: str | list[str] = Field(min_length=1, description="The office, or a list of its spellings.")

    @property
    def contest(self) -> tuple[int, str]:
        """The year, and a name for the office that its usual spellings share."""
        return self.year, office_of(self.offices[0]).name


class NextSource(Source):
    """The next election's map and candidates."""

    districts: Source | None = Field(None, description="A crosswalk of precinct and district.")


class Settings(FitSettings):
    past: list[PastSource] = Field(
        min_length=1,
        max_length=200,
        description="Precincts tables of district and statewide contests, each as { path, year, office }.",
    )
    next: NextSource = Field(
        description="The next election: precinct, district, left_position, right_position, "
        "[voters, incumbent]."
    )
    crosswalks: dict[int, Source] = Field(
        default_factory=dict,
        description="By a year whose precincts were redrawn: precinct, earlier_precinct, [share].",
    )
    unopposed: list[str | int] = Field(
        default_factory=list, description="The districts of `next` that have only one candidate."
    )
    year: int | None = Field(
        None, le=2204, description="The year of the next election. Empty means two years after the last."
    )
    office: str | None = Field(
        None, description="The office to forecast. Empty means the one in `past` that has districts."
    )
    swing: float | None = Field(
        None,
        ge=-0.3,
        le=0.3,
        description="The change in the left's national two-party share since the last year of past.",
    )
    swing_sd: float = Field(
        0.0, ge=0, le=0.2, description="How uncertain `swing` is, as a standard deviation."
    )
    polls: str | None = Field(None, description="A polls fit of this plan, to take the swing from.")
    last_national_share: float | None = Field(
        None,
        ge=0.2,
        le=0.8,
        description="With `polls`: that last year's Democratic share of the national two-party House vote.",
    )
    past_incumbents: Source | None = Field(
        None, description="The office's past races: year, district, incumbent (left, right or open)."
    )
    match_incumbents: bool = Field(
        False,
        description="Take a candidate with exactly the last winner's position for the incumbent, and other "
        "seats for open. Only for scores that stay the same from year to year.",
    )
    actual: PrecinctSource | None = Field(
        None, description="The next election's results. Only `electorate forecast backtest` reads them."
    )
    clusters: int = Field(4, ge=1, le=16, description="The clusters of the mixture that pools precincts.")
    half_life_years: float = Field(
        4.0,
        ge=1,
        le=1000,
        description="A contest's weight in a precinct's position halves with each such span.",
    )
    draws: int = Field(4000, ge=400, le=40_000, description="How many times to simulate the next election.")

    @field_validator("office")
    @classmethod
    def _standard_name(cls, office: str | None) -> str | None:
        return office and office_of(office).name

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        contests = [source.contest for source in self.past]
        for year, office in contests:
            if contests.count((year, office)) > 1:
                raise ValueError(
                    f'past has "{office}" twice for {year}. Give a contest\'s files as one list of paths, '
                    "and different contests different offices."
                )
        if self.office is not None and self.office not in {office for _, office in contests}:
            raise ValueError(
                f'past has no office "{self.office}". Name one of its offices, or remove the key.'
            )
        if self.next_year <= self.last_year:
            raise ValueError(f"year ({self.year}) must come after every year of past ({self.last_year}).")
        years = sorted({self.next_year, *(year for year, _ in contests)})
        if unknown := sorted(self.crosswalks.keys() - years[1:]):
            raise ValueError(f"crosswalks has {unknown[0]}. Name each after the later of its two years.")
        if self.swing is not None and self.polls is not None:
            raise ValueError("swing and polls both give the national swing. Keep one.")
        if (self.polls is None) != (self.last_national_share is None):
            raise ValueError("polls and last_national_share go together. Give both, or neither.")
        if self.swing_sd and self.swing is None:
            raise ValueError("swing_sd has no effect without swing. Give swing too, or remove it.")
        return self

    @property
    def last_year(self) -> int:
        return max(source.year for source in self.past)

    @property
    def next_year(self) -> int:
        return self.last_year + 2 if self.year is None else self.year

    def upstream(self) -> dict[str, str]:
        return {} if self.polls is None else {self.polls: "polls"}
