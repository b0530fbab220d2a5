"""A simulated map with planted blocs, part of which drifts from one bloc into another."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from electorate.kernels.arrays import Floats, Integers

# Each bloc's scores. They sit on the map in this order, from west to east.
CENTRES = np.array([[-0.7, -0.15], [-0.1, 0.45], [0.6, -0.2]])
DRIFTING = 0.1


@dataclass(frozen=True)
class Simulation:
    """Returns, with the truth: each precinct's bloc at first and at last, and its scores in each year."""

    returns: pd.DataFrame
    precincts: pd.Series
    first_bloc: Integers
    last_bloc: Integers
    scores: Floats


def simulate(
    precincts: int = 300,
    years: tuple[int, ...] = (2008, 2012, 2016, 2020),
    wide_races: int = 4,
    local_offices: int = 1,
    district_size: int = 50,
    seed: int = 0,
) -> Simulation:
    """Each year has `wide_races` that cover the map, and `local_offices` that are filled by district.

    Voters choose by multinomial logit, which the Poisson model only approximates. The westernmost
    precincts of the last bloc move steadily into the middle one.
    """
    random = np.random.default_rng(seed)
    position = (np.arange(precincts) + 0.5) / precincts
    first_bloc = np.digitize(position, [0.35, 0.55])
    last_bloc = np.digitize(position, [0.35, 0.55 + DRIFTING])
    progress = np.linspace(0, 1, len(years))[:, None, None]
    scores = CENTRES[first_bloc] + progress * (CENTRES[last_bloc] - CENTRES[first_bloc])
    scores += random.normal(0, 0.08, (precincts, 2))
    ids = pd.Series([f"P{index:0{len(str(precincts))}}" for index in range(precincts)])
    voters = random.integers(150, 600, precincts)

    races = []
    for year, points in zip(years, scores, strict=True):
        for office in range(wide_races + local_offices):
            district = np.zeros(precincts, int)
            if office >= wide_races:
                district = (np.arange(precincts) + random.integers(district_size)) // district_size + 1
            precinct, runner, votes = _votes(points, district, voters, random)
            races.append(
                pd.DataFrame(
                    {
                        "precinct": ids.array.take(precinct),
                        "year": year,
                        "election": "general",
                        "office": f"Office {office + 1}",
                        "district": district[precinct].astype(str) if district.any() else "",
                        "candidate": pd.array([f"Candidate {office + 1}{letter}" for letter in "ABCD"]).take(
                            runner
                        ),
                        "votes": votes,
                    }
                )
            )
    return Simulation(pd.concat(races, ignore_index=True), ids, first_bloc, last_bloc, scores)


def _votes(
    points: Floats, district: Integers, voters: Integers, random: np.random.Generator
) -> tuple[Integers, Integers, Integers]:
    """Each cell's precinct, candidate within the race, and votes, for one office."""
    districts, field = district.max() + 1, random.integers(3, 5)
    appeal, loading = random.normal(0, 0.5, (districts, field)), random.normal(0, 1, (districts, field, 2))
    shares = softmax(appeal[district] + np.einsum("pd,pcd->pc", points, loading[district]), axis=1)
    precinct, runner = np.indices(shares.shape).reshape(2, -1)
    return precinct, runner, random.multinomial(random.binomial(voters, 0.9), shares).ravel()


def example() -> dict[str, dict[str, Any]]:
    planted = simulate()
    names = {"West": planted.precincts[10:13].tolist(), "Middle": planted.precincts[130:133].tolist()}
    names["East"] = planted.precincts[280:283].tolist()
    keys = {"dimensions": 2, "blocs": 3, "names": names, "bootstrap": 20}
    return {"example-blocs": {"returns": planted.returns, **keys}}
