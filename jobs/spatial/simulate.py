"""Simulated elections."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from electorate.kernels.arrays import Floats

EXAMPLE_TRUTH = np.array([[0.25, 0.3, 0.3, 0.15], [0.9, 0.3, -0.2, -0.9], [1.0, 0.9, 0.8, 0.7]])


def simulated_left_votes(
    random: np.random.Generator, parameters: Floats, midpoint: Floats, voters: Floats, cluster: Any = None
) -> Floats:
    """Votes as the model has them, for weights, means and sds in three rows. Turnout may be fractional."""
    weight, mean, sd = parameters
    if cluster is None:
        cluster = random.choice(len(weight), size=len(voters), p=weight / weight.sum())
    whole = np.ceil(voters).astype(np.int64)
    return random.binomial(whole, ndtr((midpoint - mean[cluster]) / sd[cluster])) * (voters / whole)


def simulated_precincts(
    seed: int, districts: int = 24, precincts: int = 1200, truth: Floats = EXAMPLE_TRUTH, year: int = 0
) -> pd.DataFrame:
    """A simulated precincts table, as a spatial fit takes it.

    Args:
        seed: Fixes the precincts: their sizes, clusters and groups.
        districts: How many races there are, each with its own pair of candidates.
        precincts: How many rows there are, split evenly among the districts.
        truth: (3, clusters): the clusters' weights, means and sds.
        year: Each value gives new candidates and votes, in the same precincts and clusters.
    """
    lasting, random = np.random.default_rng(seed), np.random.default_rng([seed, year + 1])
    district = np.arange(precincts) * districts // precincts
    # Districts differ in their mix of clusters, as cities and the country do.
    leaning = lasting.normal(size=districts)[district] * 0.6 + lasting.normal(size=precincts) * 0.8
    cluster = np.searchsorted(np.cumsum(truth[0])[:-1], ndtr(leaning))
    voters = np.ceil(lasting.lognormal(6, 0.6, precincts))
    left, right = (np.round(random.normal(side, 0.35, districts), 3)[district] for side in (-1, 1))
    left_votes = simulated_left_votes(random, truth, (left + right) / 2, voters, cluster).round()
    return pd.DataFrame(
        {
            "precinct": [f"P{number + 1:04d}" for number in range(precincts)],
            "district": (district + 1).astype(str),
            "left_votes": left_votes.astype(int),
            "right_votes": (voters - left_votes).astype(int),
            "left_position": left,
            "right_position": right,
            "group": np.where(leaning + lasting.normal(size=precincts) > 0.3, "city", "country"),
        }
    )


def example() -> dict[str, dict[str, Any]]:
    return {
        "example-spatial": {"precincts": simulated_precincts(0)},
        "example-spatial-later": {"precincts": simulated_precincts(0, year=1)},
    }
