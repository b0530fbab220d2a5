"""The draws that `to_arviz` converts."""

import pandas as pd

from electorate.cluster.errors import UsageError
from electorate.jobs.core.result import Result
from electorate.jobs.spatial.settings import headline


def draws(result: Result, k: int | None = None) -> pd.DataFrame:
    """Those of one K, by default the one that the findings are about."""
    table = result["draws"]
    fitted = table["k"].unique().tolist()
    if k is not None and k not in fitted:
        raise UsageError(f"This fit has no k = {k}. It has {', '.join(map(str, fitted))}.")
    own = table[table["k"] == (k or headline(fitted))].drop(columns="k").dropna(axis=1, how="all")
    return own.rename(columns=lambda name: "{}[{}]".format(*name.split("_")) if "_" in name else name)
