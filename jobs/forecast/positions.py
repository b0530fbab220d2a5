"""Leans on the candidates' own scale.

A precinct's position is the midpoint at which it would split evenly under an average tide, between candidates
with no advantage. Its voters stand around it with an sd of 1 / response.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.jobs.forecast.continuity import latest_races
from electorate.jobs.forecast.data import History
from electorate.jobs.forecast.leans import Leans
from electorate.jobs.forecast.races import Effects, RaceModel
from electorate.jobs.intervals import TAILS
from electorate.kernels.arrays import Floats

PRECINCT_DRAWS = 1000
_BLOCK = 512


@dataclass(frozen=True)
class Scale:
    """Draws of what turns a lean into a position."""

    centre: float
    response: Floats
    usual_tide: Floats

    def positions(self, lean: Floats) -> Floats:
        """For (draws, units) of leans."""
        return self.centre - (lean + self.usual_tide[:, None]) / self.response[:, None]


def position_scale(leans: Leans, model: RaceModel, effects: Effects) -> Scale:
    return Scale(model.midpoints.centre, effects.scales[:, 0], (effects.tide / leans.stretch).mean(axis=1))


def precinct_positions(
    random: np.random.Generator, history: History, leans: Leans, effects: Effects, scale: Scale
) -> pd.DataFrame:
    """Only each precinct's own quantiles matter, so all precincts share the same normals."""
    kept = slice(None, None, max(len(scale.response) // PRECINCT_DRAWS, 1))
    thinned = Scale(scale.centre, scale.response[kept], scale.usual_tide[kept])
    own, unseen = random.standard_normal((2, len(thinned.response)))
    # The extra last row serves precincts that have had no district race.
    place = np.vstack([effects.place[kept].T, effects.scales[kept, 1] * unseen])
    race = latest_races(history, history.contests.by_district)
    ranks = (np.array([0.5, *TAILS]) * len(own)).astype(int)
    quantiles = np.empty((len(race), 3))
    for start in range(0, len(race), _BLOCK):
        block = slice(start, start + _BLOCK)
        lean = place[race[block]] + leans.mean[block, None] + np.sqrt(leans.variance[block, None]) * own
        quantiles[block] = np.sort(thinned.positions(lean.T).T.astype(np.float32))[:, ranks]
    position, low, high = quantiles.T
    contests = np.bincount(history.votes.precinct)
    return pd.DataFrame(
        {"precinct": history.precincts, "position": position, "low": low, "high": high, "contests": contests}
    )


def electorate_variance(history: History, leans: Leans, effects: Effects) -> Floats:
    """Draws of the variance of all voters' positions: within precincts, plus between them."""
    turnout = history.usual_turnout()
    weight = turnout / turnout.sum()
    lean = leans.mean - weight @ leans.mean
    # Group 0 holds the precincts with no district race, and so no place effect.
    group, groups = latest_races(history, history.contests.by_district) + 1, len(history.races) + 1
    in_race, lean_in_race = (np.bincount(group, values, groups)[1:] for values in (weight, weight * lean))
    place = effects.place
    between = weight @ (lean**2 + leans.variance) + 2 * place @ lean_in_race
    between += place**2 @ in_race - (place @ in_race) ** 2
    return np.asarray((1 + between) / effects.scales[:, 0] ** 2)
