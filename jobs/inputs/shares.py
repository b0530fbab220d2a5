"""Tell counts of votes from shares, which would pass for the votes of very small places."""

import numpy as np
from numpy.typing import ArrayLike

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.reader import Inputs


def require_counts(inputs: Inputs, file: str, unit: str, votes: ArrayLike, totals: ArrayLike) -> None:
    """`votes` are single candidates', and `totals` their sums in each `unit`."""
    totals = np.asarray(totals)[np.asarray(totals) > 0]
    # Rounded shares may add up to a little over the whole, and to less where there are other candidates.
    if not len(totals) or totals.max() > 102 or (totals.max() > 1.02 and np.median(totals) < 80):
        return
    whole = 1 if totals.max() <= 1.02 else 100
    problem = f"{file}: each {unit}'s votes add up to about {whole} at most."
    if (np.asarray(votes) % 1 > 0).any():
        raise InputError(f"{problem} Give counts of votes, not shares.")
    if whole == 100:
        inputs.warn(f"{problem} If they are percentages, the results are wrong: give counts of votes.")
