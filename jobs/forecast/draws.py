"""The draws that `to_arviz` converts."""

import pandas as pd

from electorate.cluster.errors import UsageError
from electorate.jobs.core.result import Result


def draws(result: Result) -> pd.DataFrame:
    """The simulated elections, which are independent, as one chain."""
    if "simulations" not in result.tables:
        raise UsageError("Version 0.1.0 did not store a forecast's simulated elections. Fit it again.")
    shares = {district: f"left_share[{district}]" for district in result["districts"]["district"]}
    return result["simulations"].rename(columns=shares).assign(chain=0)
