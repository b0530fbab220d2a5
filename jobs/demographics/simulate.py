"""Simulated elections with known support."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

GROUPS = ("Graduates", "Other white", "Non-white")
TURNOUT = (0.68, 0.52, 0.41)


def simulate(
    support: Sequence[float],
    *,
    units: int = 200,
    growth: Sequence[float] = (1, 1, 1),
    turnout: Sequence[float] = TURNOUT,
    local_lean: float = 0.2,
    seed: int = 0,
    election: int = 0,
) -> dict[str, pd.DataFrame]:
    """The `population`, `results` and `turnout` tables of one election.

    Args:
        support: Each of GROUPS' Democratic share in a typical unit.
        growth: Scales each group's part of every unit's population.
        local_lean: The sd of the log odds by which a unit leans. At 0, the model is exactly true.
        seed: Fixes the units' sizes and leans, which all elections share.
    """
    lasting, random = np.random.default_rng(seed), np.random.default_rng([seed, election, 1])
    size, lean = lasting.integers(2000, 6000, units), lasting.normal(0, local_lean, (units, 1))
    weights = lasting.gamma((1.5, 2.5, 1.2), size=(units, len(GROUPS))) * np.asarray(growth)
    people = np.ceil(size[:, None] * weights / weights.sum(axis=1, keepdims=True)).astype(int)
    voters = np.rint(people * expit(logit(turnout) + random.normal(0, 0.25, (units, 1)))).astype(int)
    dem_votes = random.binomial(voters, expit(logit(list(support)) + lean)).sum(axis=1)
    names = [f"precinct-{number + 1}" for number in range(units)]
    return {
        "population": pd.DataFrame(
            {"unit": np.repeat(names, len(GROUPS)), "group": GROUPS * units, "population": people.ravel()}
        ),
        "results": pd.DataFrame(
            {"unit": names, "dem_votes": dem_votes, "rep_votes": voters.sum(axis=1) - dem_votes}
        ),
        "turnout": pd.DataFrame({"group": GROUPS, "turnout": turnout}),
    }


def example() -> dict[str, dict[str, Any]]:
    later = simulate((0.58, 0.33, 0.79), growth=(1.04, 0.94, 1.1), turnout=(0.72, 0.53, 0.5), election=1)
    return {
        "example-demographics-earlier": simulate((0.51, 0.36, 0.82)),
        "example-demographics": {**later, "previous": "example-demographics-earlier"},
    }
