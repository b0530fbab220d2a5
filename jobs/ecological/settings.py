"""The plan keys of an ecological fit."""

from os import PathLike
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from electorate.jobs.core.crosstabs.assumptions import Assumptions, Kind, built_in
from electorate.jobs.core.intervals import tails
from electorate.jobs.core.settings import FitSettings, suggestion
from electorate.jobs.inputs.formulas import GroupSource
from electorate.jobs.inputs.returns.recipe import MapSource, ReturnsSource
from electorate.jobs.inputs.source import Source


class Ballot(GroupSource, ReturnsSource):
    """Counts by unit: a row for each option, a column for each, or published returns."""

    choices: dict[str, str] | list[str] = Field({}, description="Another name for `groups`.")
    contest: str | None = Field(None, min_length=1, description="Take the file as one contest of this name.")

    @model_validator(mode="before")
    @classmethod
    def _choices_are_groups(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("choices"):
            if given.get("groups"):
                raise ValueError("give choices or groups, not both")
            return {**given, "groups": given["choices"], "choices": {}}
        return given


class Settings(FitSettings):
    groups: Ballot = Field(description="People: unit, group, population; or a column for each group.")
    choices: list[Ballot] = Field(
        min_length=1,
        description="Votes: unit, choice, votes, [contest]; a column for each choice; or published returns.",
    )
    kind: Kind = Field("groups", description='"transitions" if the groups are the choices of another ballot.')
    districts: dict[str, MapSource] = Field(
        {}, description="Maps by name, each a crosswalk of unit, district, [share], or boundaries."
    )
    covariates: Source | None = Field(
        None, description="What else moves a unit's vote: unit, and any columns."
    )
    impossible: list[tuple[str, str]] = Field([], description="Pairs of group and choice that cannot occur.")
    loyal: dict[str, str] | None = Field(
        None, description="For transitions, each group's own choice. By default they are matched by the data."
    )
    draws: int = Field(1000, ge=100, le=20_000, description="Posterior draws, for the intervals and chances.")
    assumptions: dict[str, float] = Field(
        {}, description="Constants to change, such as those from `electorate ecological calibrate`."
    )

    @field_validator("choices", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        """A list of paths is one input, as it is everywhere."""
        several = isinstance(given, list | tuple) and not all(
            isinstance(one, str | PathLike) for one in given
        )
        return given if several else [given]

    @field_validator("districts", mode="before")
    @classmethod
    def _named(cls, given: Any) -> Any:
        return given if isinstance(given, dict) and "path" not in given else {"districts": given}

    @field_validator("assumptions")
    @classmethod
    def _in_range(cls, changes: dict[str, float]) -> dict[str, float]:
        for name in changes.keys() - Assumptions.model_fields.keys():
            raise ValueError(f'there is no constant "{name}". {suggestion(name, Assumptions.model_fields)}')
        Assumptions.model_validate(dict(built_in("groups")) | changes)
        return changes

    @model_validator(mode="after")
    def _loyalty_fits(self) -> Self:
        if self.loyal is not None and self.kind != "transitions":
            raise ValueError('loyal is for kind = "transitions"')
        if self.loyal and len(set(self.loyal.values())) < len(self.loyal):
            raise ValueError("loyal gives one choice to two groups. Keep the larger, or merge them")
        return self

    @property
    def assumed(self) -> Assumptions:
        return built_in(self.kind).model_copy(update=self.assumptions)

    @property
    def tails(self) -> tuple[float, float]:
        return tails(self.level)
