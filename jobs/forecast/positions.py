"""Leans on the candidates' own scale.

A precinct's position is the midpoint at which it would split evenly under an average tide, between candidates
with no advantage. Its voters stand around it with an sd of 1 / response.
"""

import numpy as np
import pandas as pd

from electorate.jobs.core.intervals import TAILS
from electorate.jobs.forecast.continuity import latest_races
from electorate.jobs.forecast.data import History
from electorate.jobs.forecast.leans import Leans
from electorate.jobs.forecast.races import Effects, RaceModel
from electorate.kernels.arrays import Floats

PRECINCT_DRAWS = 1000
_BLOCK = 64


def positions(model: RaceModel, effects: Effects, lean: Floats) -> Floats:
    """For (draws, units) of leans."""
    usual_tide = (effects.tide / model.leans.stretch).mean(axis=1, keepdims=True)
    return np.asarray(model.midpoints.centre - (lean + usual_tide) / effects.response[:, None])


def precinct_positions(
    random: np.random.Generator, history: History, model: RaceModel, effects: Effects
) -> pd.DataFrame:
    """Only each precinct's own quantiles matter, so all precincts share the same normals."""
    own, unseen = random.standard_normal((2, len(effects.response)))
    # The extra last column serves precincts that have had no district race.
    place = np.column_stack([effects.place, effects.scales[:, 1] * unseen])
    # A position is linear in the lean: it is that of the place effect, less (mean + sd × own) / response.
    kept = slice(None, None, max(len(own) // PRECINCT_DRAWS, 1))
    of_place = positions(model, effects, place)[kept].T.astype(np.float32, order="C")
    slopes = (np.array([np.ones_like(own), own]) / effects.response)[:, kept].astype(np.float32)
    moments = np.column_stack([model.leans.mean, np.sqrt(model.leans.variance)]).astype(np.float32)

    race = latest_races(history, history.contests.by_district)
    ranks = (np.array([0.5, *TAILS]) * slopes.shape[1]).astype(int)
    quantiles = np.empty((len(race), 3))
    for start in range(0, len(race), _BLOCK):
        block = slice(start, start + _BLOCK)
        quantiles[block] = np.sort(of_place[race[block]] - moments[block] @ slopes)[:, ranks]
    position, low, high = quantiles.T
    contests = np.bincount(history.votes.precinct)
    return pd.DataFrame(
        {"precinct": history.precincts, "position": position, "low": low, "high": high, "contests": contests}
    )


def electorate_variance(history: History, leans: Leans, effects: Effects) -> Floats:
    """Draws of the variance of all voters' positions: within precincts, plus between them."""
    weight = history.usual_turnout / history.usual_turnout.sum()
    lean = leans.mean - weight @ leans.mean
    # Group 0 holds the precincts with no district race, and so no place effect.
    group, groups = latest_races(history, history.contests.by_district) + 1, len(history.races) + 1
    in_race, lean_in_race = (np.bincount(group, values, groups)[1:] for values in (weight, weight * lean))
    place = effects.place
    between = weight @ (lean**2 + leans.variance) + 2 * place @ lean_in_race
    between += place**2 @ in_race - (place @ in_race) ** 2
    return np.asarray((1 + between) / effects.response**2)
