"""Tell counts of votes from shares, which would pass for very small precincts."""

import numpy as np
import pandas as pd

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.columns import FILE
from electorate.jobs.inputs.reader import Inputs


def require_counts(inputs: Inputs, table: pd.DataFrame, sides: list[str], unit: str) -> None:
    """`sides` are the columns that hold the two sides' votes."""
    first, second = (table[side].to_numpy(float, na_value=np.nan) for side in sides)
    voters = (first + second)[first + second > 0]
    # Rounded shares may add up to a little over the whole, and to less where there are other candidates.
    if not len(voters) or voters.max() > 102 or (voters.max() > 1.02 and np.median(voters) < 80):
        return
    whole = 1 if voters.max() <= 1.02 else 100
    problem = f"{table[FILE].iloc[0]}: each {unit}'s votes add up to about {whole} at most."
    if (first % 1 > 0).any():
        raise InputError(f"{problem} Give counts of votes, not shares.")
    if whole == 100:
        inputs.warn(f"{problem} If they are percentages, the results are wrong: give counts of votes.")
