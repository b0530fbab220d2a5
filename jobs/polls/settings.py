"""The keys of a `[polls.NAME]` table."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from electorate.jobs.core.settings import FitSettings
from electorate.jobs.inputs.source import Source

HOUSE_SEATS = 435
MAJORITY = HOUSE_SEATS // 2 + 1

Method = Literal["pooled", "beta"]
_Respondents = Annotated[float, Field(ge=0.01, le=1e6)]
_BETA_KEYS = ("prior", "half_life_months", "seat_slope", "seat_bonus", "sampling_error_only")
# Below any party's seats since 1945, and above any percentage.
FEWEST_SEATS = 120
# From the closest to the electorate to the farthest.
POPULATIONS = ("likely", "registered", "adults")
UNSTATED = "unstated"


class Settings(FitSettings):
    polls: Source = Field(
        description="One row per poll: pollster, end_date, sample_size, dem, rep, [start_date, population]."
    )
    election_day: date = Field(
        ge=date(1900, 1, 1), le=date(2200, 1, 1), description="The day of the election."
    )
    as_of: date | None = Field(
        None,
        validate_default=True,
        description="Use the polls that had ended by this day. Empty means today, or election day once past.",
    )
    since: date | None = Field(
        None, description="Use the polls that ended on or after this day. Empty means the last two years."
    )
    method: Method = Field(
        "pooled", description='"pooled" is calibrated on past elections; "beta" is the 2010 source\'s model.'
    )
    seats_held: int | None = Field(
        None,
        ge=FEWEST_SEATS,
        le=HOUSE_SEATS - FEWEST_SEATS,
        description="The number of seats that Republicans won at the last election.",
    )
    same_pollster: dict[str, str] = Field(
        default_factory=dict, description='Names to merge, such as { "CNN/ORC" = "CNN" }.'
    )
    assumed_sample_size: int = Field(
        600, ge=10, le=100_000, description="The size of a poll that gives none."
    )
    constants: Source | None = Field(
        None, description="A file from `electorate polls calibrate`. Empty means the built-in ones."
    )
    prior: tuple[_Respondents, _Respondents] = Field(
        (7.2, 6.6), description="beta: each pollster's prior, as Republican and Democratic respondents."
    )
    half_life_months: float = Field(
        1.0, ge=0.01, description="beta: a poll's weight halves with each such span before election day."
    )
    seat_slope: float = Field(
        HOUSE_SEATS, ge=1, le=10_000, description="beta: seats = seat_slope × share + seat_bonus."
    )
    seat_bonus: float = Field(5.0, ge=-10_000, le=HOUSE_SEATS, description="beta: see seat_slope.")
    sampling_error_only: bool = Field(
        False, description="beta: reproduce the source's intervals, which are too narrow for a forecast."
    )

    @field_validator("as_of", "since", mode="before")
    @classmethod
    def _empty_text_is_unset(cls, given: Any) -> Any:
        return None if isinstance(given, str) and not given.strip() else given

    @field_validator("as_of")
    @classmethod
    def _resolve_as_of(cls, given: date | None, checked: ValidationInfo) -> date:
        """The day becomes a setting, so each new day changes the fingerprint until the election is over."""
        day = given or date.today()
        return min(day, checked.data.get("election_day", day))

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        for key in _BETA_KEYS:
            if self.method != "beta" and getattr(self, key) != Settings.model_fields[key].default:
                raise ValueError(f'{key} has no effect on this method. Remove it, or set method = "beta".')
        if self.since and self.since > self.last_day:
            raise ValueError(
                f"since ({self.since}) is after as_of ({self.last_day}), so no poll could count."
            )
        return self

    @property
    def last_day(self) -> date:
        """`as_of`, which validation has always filled in."""
        return self.as_of or self.election_day
