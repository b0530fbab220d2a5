"""How a whole map turns votes into seats. Positive values favour the left."""

import numpy as np
import pandas as pd

from electorate.jobs.core.intervals import interval
from electorate.kernels.arrays import Floats

_CURVE = np.linspace(0.3, 0.7, 41).round(2)
_CURVE_DRAWS = 1000


def map_metrics(shares: Floats, voters: Floats, level: float) -> pd.DataFrame:
    """From (draws, districts) left shares.

    The efficiency gap is the right's wasted votes less the left's, over all votes (Stephanopoulos and McGhee
    2015). The mean-median difference is the median district's share less the mean (McDonald and Best 2015).
    """
    weight, won = voters / voters.sum(), shares > 0.5
    votes = shares @ weight
    draws = pd.DataFrame(
        {
            "left_share": votes,
            "left_seats": won.sum(axis=1),
            "efficiency_gap": (won @ weight - 0.5) - 2 * (votes - 0.5),
            "mean_median": np.median(shares, axis=1) - shares.mean(axis=1),
        }
    )
    low, high = interval(draws, level)
    return pd.DataFrame({"metric": draws.columns, "value": draws.mean().to_numpy(), "low": low, "high": high})


def seats_votes(shares: Floats, voters: Floats, level: float) -> pd.DataFrame:
    """The left's seats if every district swung alike to give each statewide share."""
    shares = shares[:: max(len(shares) // _CURVE_DRAWS, 1)]
    tipping = 0.5 - shares + (shares @ voters / voters.sum())[:, None]
    seats = np.array([(tipping < share).sum(axis=1) for share in _CURVE]).T
    low, high = interval(seats, level)
    return pd.DataFrame({"left_share": _CURVE, "left_seats": seats.mean(axis=0), "low": low, "high": high})
