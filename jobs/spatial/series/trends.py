"""Which changes in polarization can be stated: those that clear their intervals at every K."""

from itertools import pairwise

import numpy as np
import pandas as pd

ROSE, FELL, UNCLEAR = "rose", "fell", "unclear"


def _verdict(before: pd.DataFrame, after: pd.DataFrame, population: str) -> tuple[str, str]:
    """Both tables have value, low and high for the same values of K."""
    if before["low"].hasnans or after["low"].hasnans:
        return UNCLEAR, "there are no intervals"
    direction = np.sign(after["value"] - before["value"])
    if direction.min() < 0 < direction.max():
        return UNCLEAR, "the direction depends on K"
    rose, fell = after["low"] > before["high"], after["high"] < before["low"]
    if not (rose.all() or fell.all()):
        return UNCLEAR, "the intervals overlap"
    if population == "voters" and len(before) == 1:
        return UNCLEAR, "only one K was fitted, and the change may depend on it"
    return ROSE if rose.all() else FELL, "the intervals are apart at every K"


def changes(trend: pd.DataFrame, elections: list[str]) -> pd.DataFrame:
    """A verdict on each figure from one election to the next, and from the first to the last."""
    spans = dict.fromkeys([*pairwise(elections), (elections[0], elections[-1])])
    rows = []
    for (population, metric), figure in trend.groupby(["population", "metric"], sort=False):
        by_election = {name: rows.set_index("k") for name, rows in figure.groupby("election")}
        rows += [
            (
                population,
                metric,
                earlier,
                later,
                *_verdict(by_election[earlier], by_election[later], str(population)),
            )
            for earlier, later in spans
            if earlier in by_election and later in by_election
        ]
    return pd.DataFrame(rows, columns=["population", "metric", "earlier", "later", "verdict", "reason"])
