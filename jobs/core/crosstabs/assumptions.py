"""What the margins cannot tell, and tables with known cells can."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

Kind = Literal["groups", "transitions"]

BUILT_IN = Path(__file__).with_name("assumptions.json")


class Assumptions(BaseModel):
    """Effects and standard deviations are in log odds. docs/ecological.md has each one's part."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    conformity: float = Field(ge=0, le=2)
    least_left_over: float = Field(gt=0, le=10)
    most_explained: float = Field(gt=0, le=1)
    confounding: float = Field(ge=0, le=2)
    make_up_sd: float = Field(ge=0, le=10)
    bias_sd: float = Field(ge=0, le=3)
    posterior_scale: float = Field(ge=0, le=5)
    unit_spread: float = Field(ge=0, le=10)
    prior_sd: float = Field(gt=0, le=5)
    size_power: float = Field(ge=0, le=0.5)
    loyalty: float = Field(ge=-10, le=10)
    affinity: float = Field(ge=-10, le=10)
    symmetry: float = Field(ge=0, lt=1)
    mean_weight: float = Field(gt=0, le=2)
    dispersion_weight: float = Field(ge=0, le=2)


_BUILT_IN = TypeAdapter(dict[Kind, Assumptions]).validate_json(BUILT_IN.read_bytes())


def built_in(kind: Kind) -> Assumptions:
    return _BUILT_IN[kind]
