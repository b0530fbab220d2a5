"""What else is known of the units: their districts, and their covariates."""

import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples, quoted
from electorate.jobs.inputs.census import UNIT
from electorate.jobs.inputs.columns import FILE, ROW
from electorate.jobs.inputs.crosswalk import join_crosswalk, with_all_shares
from electorate.jobs.inputs.ids import spelt_like
from electorate.jobs.inputs.problems import reject, require_unique
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.returns.geography import read_map
from electorate.jobs.inputs.returns.recipe import MapSource
from electorate.jobs.inputs.source import Source

_MAX_COVARIATES = 300


def read_districts(inputs: Inputs, source: MapSource, units: pd.Index) -> pd.DataFrame:
    """Each unit's `share` in each `district`."""
    crosswalk = read_map(inputs, source, source.locations, [UNIT])
    label, fate = str(crosswalk[FILE].iloc[0]), "Their votes count in no district."
    found = join_crosswalk(inputs, label, pd.Series(units, units), crosswalk, fate, source)
    found = with_all_shares(inputs, source, label, found.rename(columns={"row": "unit"}), "unit")
    return found.sort_values(["district", "unit"])


def read_covariates(inputs: Inputs, source: Source, units: pd.Index) -> pd.DataFrame:
    """Numbers by unit. A column of text becomes an indicator for each of its values."""
    rows = inputs.table(source, [UNIT], others=True)
    require_unique(rows, ["unit"])
    label, rows = rows[FILE].iloc[0], rows.assign(unit=spelt_like(rows["unit"], units))
    if len(lacking := units.difference(pd.Index(rows["unit"]))):
        raise InputError(f"{label}: there is no row for unit {examples(lacking)}. Give every unit one.")
    rows = inputs.audit.exclude(rows, ~rows["unit"].isin(units), "the unit is in no contest")
    values = rows.drop(columns=[FILE, ROW]).set_index("unit")
    for name, column in values.items():
        text = not pd.api.types.is_numeric_dtype(column)
        words = pd.to_numeric(column, errors="coerce").isna()
        if (faulty := column.isna() | (words & (text and words.mean() < 0.5))).any():
            reject(
                rows[faulty.to_numpy()],
                f"{quoted(name)} is empty or no number. Fill it in, or drop the column.",
            )
        if text and column.nunique() > min(_MAX_COVARIATES, len(column) / 2):
            raise InputError(
                f"{label}: {quoted(name)} has {column.nunique():,} different words. Drop the column."
            )
    if not 0 < values.shape[1] <= _MAX_COVARIATES:
        raise InputError(f"{label}: give from 1 to {_MAX_COVARIATES} columns beside the unit.")
    return pd.get_dummies(values).astype(float)
