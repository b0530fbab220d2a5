"""The optional `incumbent` column."""

import pandas as pd

from electorate.jobs.inputs.problems import quoted, reject

# An empty cell is not an open seat: it leaves the model to guess.
SIDES = {"left": 1.0, "right": -1.0, "open": 0.0}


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
