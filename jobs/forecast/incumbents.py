"""Who held each seat, where the user says so."""

import pandas as pd

from electorate.jobs.core.wording import examples, quoted
from electorate.jobs.inputs.columns import Column
from electorate.jobs.inputs.ids import district_key
from electorate.jobs.inputs.problems import reject, require_unique
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source

# An empty cell is not an open seat: it leaves the model to guess.
SIDES = {"left": 1.0, "right": -1.0, "open": 0.0}
_COLUMNS = (Column("year", "number"), Column("district"), Column("incumbent", blanks=True))


def incumbent_sides(table: pd.DataFrame) -> "pd.Series[float]":
    """1 for left, −1 for right, 0 for an open seat, and NaN where the table does not say."""
    if "incumbent" not in table:
        return pd.Series(float("nan"), table.index)
    sides = table["incumbent"].str.casefold().map(SIDES).astype(float)
    if (unknown := sides.isna() & table["incumbent"].notna()).any():
        cell = quoted(table["incumbent"][unknown].iloc[0])
        reject(
            table[unknown], f"incumbent is {cell}. Give left, right or open, or leave it empty if not known."
        )
    return sides


def past_incumbents(
    inputs: Inputs, source: Source, races: pd.DataFrame, office: str | None
) -> "pd.Series[float]":
    """The sides of those `races` (year, office, district) that are for this office and in the table."""
    table = inputs.table(source, _COLUMNS)
    stated = table.assign(side=incumbent_sides(table), district=district_key(table["district"]))
    require_unique(stated, ["year", "district"])
    own = races.loc[races["office"] == office, ["year", "district"]].astype({"year": float})
    matched = stated.reset_index(names="line").merge(
        own.assign(district=district_key(own["district"])).reset_index(names="race"), on=["year", "district"]
    )
    if matched.empty:
        reject(table.head(1), f"no row names a past race. Its districts are {examples(own['district'])}.")
    inputs.audit.exclude(table, ~table.index.to_series().isin(matched["line"]), "no such race")
    return matched.set_index("race")["side"]
