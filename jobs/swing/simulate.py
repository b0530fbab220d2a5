"""A simulated panel whose swing voters are under planted cross-pressures."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

VOTES = ["first_vote", "midway_intention", "last_vote"]


def simulate(
    respondents: int = 12_914, predictors: int = 45, seed: int = 0
) -> tuple[pd.DataFrame, list[str]]:
    """A panel, of the paper's size by default, and the names of its predictors (at least 7).

    People swing when their views on the economy or immigration run against their party, and when they
    take little interest. Other issues follow ideology as those two do, but have no effect of their own.
    """
    random = np.random.default_rng(seed)
    ideology = random.normal(size=respondents)

    def scale(points: int, loading: float) -> Any:
        leaning = loading * ideology + np.sqrt(1 - loading**2) * random.normal(size=respondents)
        return np.clip(np.round((points + 1) / 2 + leaning * points / 4), 1, points)

    panel = pd.DataFrame(
        {
            "party_id": scale(7, 0.8),
            "economy": scale(5, 0.5),
            "immigration": scale(5, 0.5),
            "interest": scale(4, 0),
            "age": random.integers(18, 90, respondents),
            "region": random.choice(["Midwest", "Northeast", "South", "West"], respondents),
        }
        | {f"issue_{number}": scale(5, 0.5) for number in range(1, predictors - 5)}
    )
    names = panel.columns.tolist()
    party = (panel["party_id"] - 4) / 2
    pressure = -party * (0.8 * (panel["economy"] - 3) + 0.6 * (panel["immigration"] - 3))
    propensity = expit(-1.8 + pressure - 0.5 * (panel["interest"] - 2.5))
    swung = random.random(respondents) < propensity
    full = swung & (random.random(respondents) < 0.5)
    on_right = random.random(respondents) < expit(3 * party)
    first = np.where(on_right, "Republican", "Democrat")
    for name in ("economy", "region", "issue_1"):
        panel[name] = panel[name].mask(random.random(respondents) < 0.03)
    return panel.assign(
        respondent=[f"r{number:07}" for number in range(respondents)],
        survey_weight=random.lognormal(0, 0.3, respondents).round(3),
        first_vote=first,
        midway_intention=np.where(swung & ~full, "Undecided", first),
        last_vote=np.where(on_right ^ full, "Republican", "Democrat"),
        split_ticket=(random.random(respondents) < 0.03 + 0.6 * propensity).astype(int),
    ), names


def example() -> dict[str, dict[str, Any]]:
    panel, predictors = simulate(respondents=1500, predictors=8)
    voters, _ = simulate(respondents=500, predictors=8, seed=1)
    return {
        "example-swing": {
            "survey": panel,
            "votes": VOTES,
            "predictors": predictors,
            "id": "respondent",
            "weight": "survey_weight",
            "indicators": ["split_ticket"],
            "groups": {
                "issues": ["economy", "immigration", "issue_1", "issue_2"],
                "background": ["age", "region"],
            },
            "voter_file": voters[["respondent", *predictors]],
            # Lighter than the defaults, so that the example is quick.
            "folds": 3,
            "repeats": 1,
            "permutations": 5,
            "bootstrap": 100,
            "forest_trees": 40,
            "forest_features": [0.35],
            "boosting_depth": [3],
            "boosting_trees": [40, 80],
            "neural_epochs": [5, 10],
            "svm_gamma": [0.4],
        }
    }
