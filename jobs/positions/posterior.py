"""The `draws` table: the few quantities whose posterior draws are worth their room in the store."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from electorate.jobs.positions.data import ALL_STATES
from electorate.jobs.positions.leans import Leans
from electorate.jobs.positions.names import MainMap, joined
from electorate.jobs.positions.races import Races
from electorate.jobs.positions.tables import precinct_variances
from electorate.kernels.arrays import Floats

# Finer than any median is known, and the file is then far smaller.
_DECIMALS = 4


def draws_table(
    districts: pd.DataFrame,
    races: Races,
    states: Mapping[str, Leans],
    maps: Iterable[MainMap],
    response: Floats | None,
) -> pd.DataFrame:
    """Each row is one joint draw. `districts` has every state's in turn, as `Leans.draws` has them."""
    columns: dict[str, Floats] = {}
    for (state, year), variance in precinct_variances(states).items():
        columns[f"between_precincts[{joined(state, year) or ALL_STATES}]"] = variance / (1 + variance)
    if response is not None:
        columns["response"] = response
    for one in maps:
        own = one.rows(districts)
        columns[f"left_seats[{one.name}]"] = (races.new[:, own.index] > 0.5).sum(axis=1)
        medians = states[one.state].draws[:, own.index - districts["state"].eq(one.state).argmax()]
        medians = medians - medians.mean(axis=0) + own["median"].to_numpy()
        columns |= zip(
            (f"median[{one.name}: {name}]" for name in own["district"]),
            medians.round(_DECIMALS).T,
            strict=True,
        )
    chain, draw = np.indices(races.posterior.sample.parameters.shape[:2]).reshape(2, -1)
    return pd.DataFrame({"chain": chain, "draw": draw} | columns)
