"""The headline numbers that follow from a mixture: the same for the fit and for each resample."""

from dataclasses import dataclass

import numpy as np

from electorate.jobs.spatial import polarization
from electorate.jobs.spatial.election import Packed
from electorate.jobs.spatial.mixture import to_parameters
from electorate.kernels.arrays import Floats

CLUSTER_FIGURES = ("weight", "mean", "sd", "voter_share")


@dataclass(frozen=True)
class Estimates:
    """`clusters` has a row for each of `CLUSTER_FIGURES`. `polarization` is by population and metric."""

    clusters: Floats
    polarization: dict[tuple[str, str], float]
    district_means: Floats


def estimates_of(mixture: Floats, fitted: Packed, whole: Packed) -> Estimates:
    """`fitted` is the election, or the resample of it, that gave the mixture. Every district gets a mean."""
    weight, mean, sd = to_parameters(mixture)
    chances, election = fitted.memberships(mixture), fitted.election
    voters = election.counted_voters
    voter_share = chances @ voters / voters.sum()
    metrics = {
        "voters": polarization.of_voters(election, voter_share, mean, sd, chances),
        "candidates": polarization.of_candidates(election),
    }
    everyone = whole.election.voters
    positions = mean @ (chances if fitted is whole else whole.memberships(mixture))
    return Estimates(
        np.array([weight, mean, sd, voter_share]),
        {(population, name): value for population in metrics for name, value in metrics[population].items()},
        whole.election.by_district(everyone * positions) / whole.election.by_district(everyone),
    )
