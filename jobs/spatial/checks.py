"""Posterior predictive checks: do elections simulated from the fit look like the real one?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from electorate.jobs.core.intervals import interval
from electorate.jobs.spatial.election import ElectionArrays
from electorate.jobs.spatial.mixture import left_shares
from electorate.jobs.spatial.simulate import simulated_left_votes
from electorate.kernels.arrays import Floats

SIMULATIONS = 100
OVERDISPERSION = "overdispersion"
_STATISTICS = ("left share", "sd of precinct shares", "sd of district shares", OVERDISPERSION)
_SHARE_EDGES = np.linspace(0, 1, 26)


def _simulated_left_votes(
    random: np.random.Generator, election: ElectionArrays, parameters: Floats
) -> Floats:
    return simulated_left_votes(random, parameters, election.midpoint[election.race], election.voters)


def simulated_election(
    random: np.random.Generator, election: ElectionArrays, parameters: Floats
) -> ElectionArrays:
    """New votes for the same candidates and turnout."""
    left_votes = _simulated_left_votes(random, election, parameters)
    return replace(election, left_votes=left_votes, right_votes=np.maximum(election.voters - left_votes, 0))


def _test_statistics(left_votes: Floats, election: ElectionArrays, mixture: Floats) -> Floats:
    """`_STATISTICS`, then the number of precincts in each bin of left share."""
    voters = election.voters
    share = left_votes / voters
    cluster = election.memberships(mixture, left_votes).argmax(axis=0)
    expected = left_shares(mixture, election.midpoint).clip(1e-6, 1 - 1e-6)[cluster, election.race]
    statistics = [
        left_votes.sum() / voters.sum(),
        share.std(),
        (election.by_district(left_votes) / election.district_voters).std(),
        np.mean(voters * (share - expected) ** 2 / (expected * (1 - expected))),
    ]
    return np.concatenate([statistics, np.histogram(share, _SHARE_EDGES)[0]])


def predictive_checks(
    random: np.random.Generator, election: ElectionArrays, mixture: Floats, draws: Floats, level: float
) -> dict[str, pd.DataFrame]:
    """The tables `checks` and `share_histogram`. `draws` is (simulations, 3, clusters)."""
    observed = _test_statistics(election.left_votes, election, mixture)
    simulated = np.array(
        [_test_statistics(_simulated_left_votes(random, election, draw), election, mixture) for draw in draws]
    )
    low, high = interval(simulated, level)
    table = pd.DataFrame(
        {"observed": observed, "simulated": simulated.mean(axis=0), "low": low, "high": high}
    )
    checks, bins = table.iloc[: len(_STATISTICS)].copy(), table.iloc[len(_STATISTICS) :].copy()
    checks.insert(0, "statistic", _STATISTICS)
    checks["p_value"] = (simulated >= observed).mean(axis=0)[: len(_STATISTICS)]
    bins.insert(0, "left_share", (_SHARE_EDGES[1:] + _SHARE_EDGES[:-1]) / 2)
    return {"checks": checks, "share_histogram": bins}
