"""The keys of a `[forecast.NAME]` table."""

from datetime import date
from typing import Literal, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from electorate.jobs.core.settings import TwoPartySettings
from electorate.jobs.inputs.returns.precincts import PrecinctSource
from electorate.jobs.inputs.returns.recipe import ReturnsSource
from electorate.jobs.inputs.returns.vocabulary import office_of
from electorate.jobs.inputs.source import Source


def november_election(year: int) -> pd.Timestamp:
    """The Tuesday after the first Monday."""
    return pd.Timestamp(year, 11, 1) + pd.offsets.Week(weekday=1)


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


class SafeSeats(BaseModel):
    """Seats that are not in `next`, and that each side is sure to hold."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    left: int = Field(0, ge=0, le=10_000, description="The left's.")
    right: int = Field(0, ge=0, le=10_000, description="The right's.")


_PRECINCT_KEYS = (
    "crosswalks",
    "unopposed",
    "past_incumbents",
    "match_incumbents",
    "clusters",
    "half_life_years",
)
_DISTRICT_KEYS = ("leans", "positions", "map", "sides")


class Settings(TwoPartySettings):
    results: ReturnsSource | None = Field(
        None,
        description="Past district results: MEDSL's House file, or year, district, candidate, party, votes.",
    )
    leans: Source | None = Field(
        None,
        description="With `results`: the presidential vote, as lines, district, year, left_share, [votes].",
    )
    positions: str | None = Field(None, description="In place of `leans`: a positions fit of this plan.")
    map: str | None = Field(None, description='Which of that fit\'s maps to take, such as "State House".')
    past: list[PastSource] = Field(
        default_factory=list,
        max_length=200,
        description="In place of `results`: precincts tables of district and statewide contests, each as "
        "{ path, year, office }.",
    )
    next: NextSource = Field(
        description=(
            "The next election. With `results`: district, candidate, party, [incumbent]. With `past`: "
            "precinct, district, [left_position, right_position, voters, incumbent]."
        )
    )
    sides: dict[str, Literal["left", "right"]] = Field(
        default_factory=dict,
        description='With `results`: whom an independent joins, as { "Ann Lee" = "left" }.',
    )
    district_polls: Source | None = Field(
        None,
        description=(
            "FiveThirtyEight's list, or district, pollster, end_date, sample_size, dem, rep, [partisan]."
        ),
    )
    election_day: date | None = Field(
        None, description="Empty means the Tuesday after the first Monday in November of `year`."
    )
    as_of: date | None = Field(
        None,
        description="Use the polls that had ended by this day. Empty means the polls fit's, or else all.",
    )
    changes_over_days: int = Field(7, ge=1, le=730, description="How far the `changes` table looks back.")
    safe_seats: SafeSeats = Field(
        default_factory=SafeSeats, description="Seats outside `next` that each side is sure to hold."
    )
    chamber_seats: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="The size of the chamber or delegation. Empty means that in `results`.",
    )
    crosswalks: dict[int, Source] = Field(
        default_factory=dict,
        description="By a year whose precincts were redrawn: precinct, earlier_precinct, [share].",
    )
    unopposed: list[str | int] = Field(
        default_factory=list, description="With `past`: the districts of `next` that have only one candidate."
    )
    year: int | None = Field(
        None,
        ge=1700,
        le=2204,
        description="The year to forecast. With `past`, empty means two years after its last.",
    )
    office: str | None = Field(
        None, description="The office to forecast. Empty means the only one with districts."
    )
    swing: float | None = Field(
        None,
        ge=-0.3,
        le=0.3,
        description="The change in the left's national two-party share since the last election.",
    )
    swing_sd: float = Field(
        0.0, ge=0, le=0.2, description="How uncertain `swing` is, as a standard deviation."
    )
    polls: str | None = Field(None, description="A polls fit of this plan, to take the swing from.")
    last_national_share: float | None = Field(
        None,
        ge=0.2,
        le=0.8,
        description="With `polls`: the last Democratic share of the national two-party House vote, unless "
        "`results` has the whole House.",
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
    def _one_kind_of_input(self) -> Self:
        if bool(self.past) == (self.results is not None):
            raise ValueError("give either results, by district, or past, by precinct.")
        kind, foreign = ("past", _DISTRICT_KEYS) if self.past else ("results", _PRECINCT_KEYS)
        for key in foreign:
            if getattr(self, key) != Settings.model_fields[key].get_default(call_default_factory=True):
                raise ValueError(f"{key} has no effect with {kind}. Remove it.")
        if self.results is not None:
            if self.year is None:
                raise ValueError("results needs year, the election to forecast.")
            if (self.leans is None) == (self.positions is None):
                raise ValueError("results needs either leans, or positions, the name of a positions fit.")
            if self.map is not None and self.positions is None:
                raise ValueError("map has no effect without positions. Remove it.")
            if self.next.districts is not None:
                raise ValueError("next.districts has no effect with results. Remove it.")
        if self.election_day is not None and self.election_day.year != self.next_year:
            raise ValueError(f"election_day is not in {self.next_year}. Correct it, or year.")
        return self

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        contests = [source.contest for source in self.past]
        for year, office in contests:
            if contests.count((year, office)) > 1:
                raise ValueError(
                    f'past has "{office}" twice for {year}. Give a contest\'s files as one list of paths, '
                    "and different contests different offices."
                )
        if self.past and self.office is not None and self.office not in {office for _, office in contests}:
            raise ValueError(
                f'past has no office "{self.office}". Name one of its offices, or remove the key.'
            )
        if self.past and self.next_year <= self.last_year:
            raise ValueError(f"year ({self.year}) must come after every year of past ({self.last_year}).")
        years = sorted({self.next_year, *(year for year, _ in contests)})
        if unknown := sorted(self.crosswalks.keys() - years[1:]):
            raise ValueError(f"crosswalks has {unknown[0]}. Name each after the later of its two years.")
        if self.swing is not None and self.polls is not None:
            raise ValueError("swing and polls both give the national swing. Keep one.")
        if (self.polls is None) != (self.last_national_share is None) and (self.past or self.polls is None):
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

    @property
    def day(self) -> pd.Timestamp:
        return pd.Timestamp(self.election_day or november_election(self.next_year))

    def upstream(self) -> dict[str, str]:
        named = {"polls": self.polls, "positions": self.positions}
        return {name: model for model, name in named.items() if name is not None}
