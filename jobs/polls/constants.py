"""The pooled method's constants, and which set of them an election gets."""

from collections.abc import Sequence
from math import hypot
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.columns import FILE, Column
from electorate.jobs.inputs.problems import reject, require_unique
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source
from electorate.jobs.polls.settings import HOUSE_SEATS

BUILT_IN = Path(__file__).with_name("constants.json")
FEWEST_CYCLES = 3


class PollErrors(BaseModel):
    """How polls move and differ within a cycle, in Republican two-party share.

    `population_sd` is how much a population's effect varies between cycles, and each `_se` is the doubt about
    its mean over cycles. Files from the first release have no `_se`.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    daily_drift: float = Field(ge=0, le=0.05)
    lean_sd: float = Field(ge=0, le=0.2)
    lean_half_life_days: float = Field(gt=0)
    poll_noise: float = Field(ge=0, le=0.2)
    population_sd: float = Field(ge=0, le=0.2)
    registered_effect: float = Field(ge=-0.2, le=0.2)
    adults_effect: float = Field(ge=-0.2, le=0.2)
    registered_se: float = Field(0, ge=0, le=0.2)
    adults_se: float = Field(0, ge=0, le=0.2)

    @property
    def effect_sds(self) -> tuple[float, float]:
        """Of a new cycle's effects of registered voters and of adults, before its polls are seen."""
        return hypot(self.population_sd, self.registered_se), hypot(self.population_sd, self.adults_se)


class SeatsLine(NamedTuple):
    """Seats are `offset` + `slope` × the share + an error whose scale is `scatter`."""

    offset: float
    slope: float
    scatter: float


class SeatsCurve(BaseModel):
    """Republican seats from the vote and the seats held, and from the vote alone."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    seat_cycles: str
    even_seats: float
    seats_per_point: float
    held_weight: float
    seats_sd: float = Field(gt=0)
    vote_only_even_seats: float
    vote_only_seats_per_point: float
    vote_only_seats_sd: float = Field(gt=0)

    def line(self, seats_held: int | None) -> SeatsLine:
        if seats_held is None:
            even, per_point = self.vote_only_even_seats, self.vote_only_seats_per_point
            scatter = self.vote_only_seats_sd
        else:
            even = self.even_seats + self.held_weight * (seats_held - HOUSE_SEATS / 2)
            per_point, scatter = self.seats_per_point, self.seats_sd
        return SeatsLine(even - 50 * per_point, 100 * per_point, scatter)


class Constants(SeatsCurve, PollErrors):
    """One calibration. `without` is the election that it left out, if any; docs/polls.md has the rest."""

    shared_error: float = Field(ge=0, le=0.2)
    poll_cycles: str = Field(pattern=rf"^\d{{4}}( \d{{4}}){{{FEWEST_CYCLES - 1},}}$")
    without: int | None

    @property
    def degrees_of_freedom(self) -> int:
        """Each past cycle shows the shared error just once."""
        return len(self.poll_cycles.split())


def built_in() -> list[Constants]:
    return TypeAdapter(list[Constants]).validate_json(BUILT_IN.read_bytes())


def read_constants(source: Source, inputs: Inputs) -> list[Constants]:
    columns = [
        Column(
            name,
            "text" if field.annotation is str else "number",
            required=field.is_required(),
            blanks=name == "without",
        )
        for name, field in Constants.model_fields.items()
    ]
    table = inputs.table(source, columns)
    require_unique(table, ["without"])
    if "adults_se" not in table:
        inputs.audit.doubt(
            f"{table[FILE].iloc[0]}: an earlier version made these constants, and may have taken the gap "
            "between likely and registered voters as known. Run `electorate polls calibrate` again."
        )
    sets = []
    for row, cells in enumerate(table.astype(object).where(table.notna(), None).to_dict("records")):
        try:
            sets.append(Constants.model_validate(cells))
        except ValidationError as error:
            problem = error.errors()[0]
            remedy = "Correct it, or run `electorate polls calibrate` again."
            reject(table.iloc[[row]], f"{problem['loc'][0]}: {problem['msg']}. {remedy}")
    return sets


def constants_table(sets: list[Constants]) -> pd.DataFrame:
    table = pd.DataFrame([constants.model_dump() for constants in sets]).astype({"without": "Int64"})
    return table.set_index(["without", "poll_cycles", "seat_cycles"]).reset_index()


def constants_for(year: int | None, sets: Sequence[Constants]) -> Constants:
    """The set that left this election out, so that a past one is never forecast from its own result."""
    by_year = {constants.without: constants for constants in sets}
    chosen = by_year.get(year) or by_year.get(None)
    if chosen is None:
        raise InputError(f'constants has no row whose "without" is {year} or empty. Keep the whole file.')
    return chosen
