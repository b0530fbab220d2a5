"""Simulated returns with known positions, for examples and tests."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from electorate.kernels.arrays import Floats

RESPONSE = 0.4


@dataclass(frozen=True)
class SimulatedState:
    """`returns` is a precincts table of all offices and years. The rest is the truth.

    Attributes:
        positions: By precinct, of those who voted.
        house_shares: By district: the left's share in the last year, had every seat been contested.
    """

    returns: pd.DataFrame
    positions: "pd.Series[float]"
    house_shares: Floats


def simulated_state(
    random: np.random.Generator,
    districts: int = 40,
    precincts: int = 20,
    years: tuple[int, ...] = (2022,),
    score_sd: float = 0.15,
    race_sd: float = 0.04,
) -> SimulatedState:
    """Three statewide offices and a state house, some of whose lopsided seats are unopposed.

    Args:
        random: The source of randomness.
        districts: The seats of the state house.
        precincts: The precincts in each.
        years: The elections.
        score_sd: The error in candidates' scores. One score in twenty is wild besides.
        race_sd: The scale of what else the candidates add, on the probit scale.
    """
    count = districts * precincts
    district = np.arange(count) // precincts
    lean = np.where(
        random.random(districts) < 0.25,
        random.normal(-0.7, 0.25, districts),
        random.normal(0.2, 0.25, districts),
    )
    position = lean[district] + random.normal(0, 0.2, count)
    voters = np.maximum(random.lognormal(6.3, 0.6, count), 20).round()
    names = pd.Index([f"{place:05}" for place in range(count)], name="precinct")
    # The same voters cast all of a year's votes, so most of chance is common to its races.
    chance = np.sqrt(ndtr(position) * ndtr(-position) / voters * 2 * np.pi * np.exp(position**2))
    tables, seen = [], []
    for year in years:
        voted = position + random.normal(0, np.sqrt(0.8 * chance**2 + 0.06**2 * (len(years) > 1)))
        # Each party runs moderates where the other is strong.
        true = np.array([[-1.0], [1.0]]) + 0.4 * lean + random.normal(0, 0.35, (2, districts))
        scores = true + random.normal(0, score_sd + 1.5 * (random.random(true.shape) < 0.05))
        effects = RESPONSE * (true.mean(axis=0) - 0.4 * lean) + race_sd * random.standard_t(4, districts)
        levels = {
            "Governor": 0.06,
            "Attorney General": 0.0,
            "Auditor": -0.06,
            "State House": effects[district],
        }
        unopposed = ((np.abs(lean) > 0.4) & (random.random(districts) < 0.4))[district]
        for office, level in levels.items():
            noise = random.standard_t(5, count) * np.sqrt(0.02**2 + 0.2 * chance**2)
            share, local = ndtr(level - voted + noise), office == "State House"
            left = (voters * np.where(unopposed & local, lean[district] < 0, share)).round()
            table = {
                "precinct": names,
                "year": year,
                "office": office,
                "district": district + 1 if local else None,
            }
            table |= {"left_votes": left, "right_votes": voters - left}
            if local:
                table |= {
                    "left_position": scores[0, district].round(3),
                    "right_position": scores[1, district].round(3),
                }
            tables.append(pd.DataFrame(table))
        seen.append(voted)
    returns = pd.concat(tables, ignore_index=True).astype({"district": "Int64"})
    shares = np.bincount(district, voters * share) / np.bincount(district, voters)
    return SimulatedState(returns, pd.DataFrame(seen, columns=names).mean(), shares)


def example() -> dict[str, dict[str, Any]]:
    returns = simulated_state(np.random.default_rng(0), districts=30, precincts=8).returns
    returns = returns.drop(columns=["left_position", "right_position"])
    return {"example-positions": {"returns": returns, "restarts": 20}}
