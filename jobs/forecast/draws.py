"""The draws that `to_arviz` converts."""

import pandas as pd

from electorate.jobs.core.result import Result


def draws(result: Result) -> pd.DataFrame:
    """The simulated elections, which are independent, as one chain."""
    shares = {district: f"left_share[{district}]" for district in result["districts"]["district"]}
    return result["simulations"].rename(columns=shares).assign(chain=0)
