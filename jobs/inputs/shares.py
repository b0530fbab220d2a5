"""Tell counts of votes from shares, which would pass for the votes of very small places."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from electorate.jobs.inputs.oddities import refuse_unless_accepted
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.inputs.source import Source

# Rounded shares may add up to a little over the whole, and to less where there are other candidates.
_MOST = 1.02


def require_counts(
    inputs: Inputs,
    file: str,
    unit: str,
    votes: ArrayLike,
    totals: ArrayLike,
    source: Source,
    parts: "pd.Categorical[str] | None" = None,
) -> None:
    """`votes` are single candidates', and `totals` their sums in each `unit`.

    Args:
        source: The input, whose `accept` may vouch for the counts.
        parts: The name of each total's race or file, since just one of them may be in shares.
    """
    totals = np.asarray(totals, float)
    where, whole = "", _whole(totals, bool((np.asarray(votes) % 1 > 0).any()), 1e-3)
    if not whole and parts is not None:
        large = np.bincount(parts.codes, totals > 100 * _MOST, len(parts.categories))
        small = large[parts.codes] == 0
        for part, sums in pd.Series(totals[small]).groupby(parts[small], observed=True):
            if whole := _whole(sums.to_numpy(), False, 1e-3 / len(large)):
                where = f"in {part}, "
                break
    if not whole:
        return
    problem = f"{file}: {where}each {unit}'s votes add up to about {whole} at most."
    refuse_unless_accepted(inputs, source, "counts", problem, "Give counts of votes, not shares.")


def _whole(totals: NDArray[np.float64], fractional: bool, chance: float) -> int:
    """1 or 100 if the totals crowd under that limit, as the sizes of small places do only by `chance`."""
    totals = totals[totals > 0]
    # A stray row, such as a sum of the column, must not hide the rest.
    if not len(totals) or (largest := np.quantile(totals, 0.98, method="higher")) > 100 * _MOST:
        return 0
    if largest <= _MOST:
        return int(fractional or (len(totals) > 9 and totals.min() > 0.5 and np.median(totals) < 1))
    low = np.quantile(totals, 0.1, method="lower")
    crowded = low >= 50 and ((100 * _MOST + 1 - low) / (100 * _MOST)) ** len(totals) < chance
    return 100 * int(crowded or ((fractional or len(totals) > 9) and np.median(totals) >= 80))
