"""Candidates' scores, taken as noisy measurements, and the scale that they give to positions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from electorate.jobs.core.intervals import interval
from electorate.jobs.positions.data import SCORES
from electorate.kernels.arrays import Floats

_FEWEST_SCORES = 8
# A candidate with few donors can get a wild score, which says nothing.
_WILD_CHANCE, _WILD_SPREAD = 0.05, 5.0
# The Beta prior of the share of an ordinary score's variance, within its party, that is real: about 0.85.
# Returns cannot measure it.
_RELIABILITY = (17, 3)
# The response counts as identified if its 90% interval spans at most this factor, whatever the fit's level.
_WIDEST = 4.0


@dataclass(frozen=True)
class Midpoints:
    """`offset` is by race: how far its midpoint lies from that usual in such a district, or 0 if unknown.

    `centre` is the usual midpoint in an even district, and `gap` the usual distance between its rivals.
    """

    offset: Floats
    centre: float
    gap: float


def _cleaned(score: Floats, lean: Floats) -> tuple[Floats, float]:
    """Each score's credible departure from its party's line on the districts' lean, and that line at 0.

    Parties run moderates in hostile districts, so only departures from the line show the response.
    """
    design = np.column_stack([np.ones(len(lean)), lean])
    line = np.array([np.median(score), 0.0])
    for _ in range(20):
        departure = score - design @ line
        standard = departure / (1.4826 * np.median(np.abs(departure)) + 1e-3 * score.std() + 1e-12)
        odds = np.exp((0.5 * standard**2 * (1 - _WILD_SPREAD**-2)).clip(max=50)) / _WILD_SPREAD
        trust = 1 / (1 + odds * _WILD_CHANCE / (1 - _WILD_CHANCE))
        line = np.linalg.lstsq(design * np.sqrt(trust)[:, None], score * np.sqrt(trust))[0]
    return trust * departure, float(line[0])


def midpoints_of(races: pd.DataFrame, usable: "pd.Series[bool]") -> Midpoints | None:
    """From the `usable` rows' scores and `lean`, unless either side has too few scores."""
    offset, centres = np.zeros(len(races)), []
    for side in SCORES:
        scored = (usable & races[side].notna()).to_numpy()
        if races[side][scored].nunique() < _FEWEST_SCORES:
            return None
        departure, centre = _cleaned(races[side].to_numpy()[scored], races["lean"].to_numpy()[scored])
        offset[scored] += departure / 2
        centres.append(centre)
    return Midpoints(offset, float(np.mean(centres)), abs(centres[1] - centres[0]))


def response_draws(random: np.random.Generator, slope: Floats) -> Floats | None:
    """The change in a race's level for a unit of true midpoint, if the `slope` on measured ones shows it."""
    response = slope / random.beta(*_RELIABILITY, len(slope))
    low, high = interval(response, 0.9)
    # The rare draw near zero would put the voters at infinity.
    return response.clip(min=low / _WIDEST) if low > 0 and high <= _WIDEST * low else None
