"""What a race inherits from the earlier races on its ground, however the districts were drawn."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from electorate.jobs.forecast import priors
from electorate.jobs.forecast.data import History
from electorate.jobs.forecast.races import likely_incumbent
from electorate.kernels.arrays import Floats, Integers


class Turn(NamedTuple):
    """A past or coming contest, and how many of the history's contests come before it."""

    year: int
    office: str | None
    earlier: int


def latest_races(history: History, contests: "pd.Series[bool]") -> Integers:
    """Each precinct's last race among the chosen contests, or −1."""
    race = history.votes.race.to_numpy()
    chosen = contests.to_numpy()[history.votes.contest]
    latest = np.full(len(history.precincts), -1)
    np.maximum.at(latest, history.votes.precinct.to_numpy()[chosen], race[chosen])
    return latest


def _overlap(history: History, contests: "pd.Series[bool]", rows: pd.DataFrame) -> Floats:
    """The share of each district's voters whose last race among these contests was each past race."""
    district, precinct, voters = (rows[name].to_numpy() for name in ("district", "precinct", "voters"))
    earlier = np.where(precinct >= 0, latest_races(history, contests)[precinct], -1)
    # The extra last column takes the voters with no such race.
    overlap = np.zeros((district.max() + 1, len(history.races) + 1))
    np.add.at(overlap, (district, earlier), voters)
    return np.asarray(overlap[:, :-1] / overlap.sum(axis=1, keepdims=True))


def _returning(history: History, races: pd.DataFrame, overlap: Floats, last: Floats) -> Floats:
    """The side of a candidate whose position is that of a winner of the last election, on shared ground."""
    past = history.races
    won = last * np.sign(past.left_share - 0.5).to_numpy()
    found = np.zeros(len(races))
    for side, column in ((1, "left_position"), (-1, "right_position")):
        same = np.isclose(races[column].to_numpy()[:, None], past[column].to_numpy(), rtol=0, atol=1e-6)
        found += side * (same & (won == side) & (overlap > 0)).any(axis=1)
    return np.where((found != 0) | (overlap @ last > 0.5), found, np.nan)


def inherit(
    history: History, contest: Turn, races: pd.DataFrame, rows: pd.DataFrame, residual: Floats
) -> pd.DataFrame:
    """The race model's columns for a contest's `races`, whose voters are `rows` (district, precinct, voters).

    A seat with no stated incumbent is probably held by the side that last won it or, where that is not known,
    by the side that its `left_share` favours. `ground` is the past races' `residual` on the race's ground, of
    which they cover the share `covered`. `contested` is the share that had a contested race last time.
    """
    contests, past = history.contests, history.races
    by_district = contests.by_district & (contests.index < contest.earlier)
    same_office = by_district & (contests.office == contest.office)
    overlap, any_overlap = _overlap(history, same_office, rows), _overlap(history, by_district, rows)
    winner = np.sign(past.left_share - 0.5).to_numpy()
    past_year = contests.year.to_numpy()[past.contest]
    last = (past_year == contests.year[same_office].max()).astype(float)

    stated = races.incumbent.to_numpy()
    if history.match_incumbents:
        stated = np.where(np.isnan(stated), _returning(history, races, overlap, last), stated)
    unknown, unseen = np.isnan(stated), 1 - overlap.sum(axis=1)
    likely = priors.RUNS_AGAIN * overlap @ winner + unseen * likely_incumbent(races.left_share.to_numpy())
    held = overlap * np.where(unknown[:, None], priors.RUNS_AGAIN, stated[:, None] * winner > 0)
    fading = priors.PERSISTENCE ** np.maximum((contest.year - past_year) / 2 - 1, 0)
    ground = any_overlap @ residual
    columns = {
        "incumbency": np.where(unknown, likely, stated),
        "guessed": unknown & (unseen > 0.5),
        "carry": held @ (fading * residual),
        "open_carry": (1 - held.sum(axis=1)) * ground,
        "record": held.sum(axis=1) > 0.5,
        "ground": ground,
        "covered": any_overlap.sum(axis=1),
        "contested": overlap @ last,
    }
    return pd.DataFrame(columns, races.index)
