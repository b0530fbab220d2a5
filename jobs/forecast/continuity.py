"""What a race inherits from the earlier races on its ground, however the districts were drawn."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import ndtri

from electorate.jobs.forecast import priors
from electorate.jobs.forecast.data import History
from electorate.kernels.arrays import Floats, Integers


class Turn(NamedTuple):
    """A past or coming contest, and how many of the history's contests come before it."""

    year: int
    office: str | None
    earlier: int


@dataclass(frozen=True)
class Inheritance:
    """For each of a contest's races: weights on the past races' effects, and who holds the seat.

    Attributes:
        place: (races, past races). The share of the race's voters whose last district race was that one.
        personal: (races, past races). How much of that race's personal effect is left.
        incumbent: 1 for left, −1 for right and 0 for none; in between, its expected value.
        contested: The share of the race's voters who had a contested race for the office last time.
    """

    place: csr_array
    personal: csr_array
    incumbent: Floats
    contested: Floats

    def fresh_place_sd(self) -> Floats:
        """The new part of a place effect, in units of its spread: that of the voters with no earlier race."""
        return np.asarray(np.maximum(1 - self.place.sum(axis=1), 0))

    def fresh_personal_sd(self, past_loading: csr_array) -> Floats:
        """The new part of a personal effect, which brings its variance back to one unit."""
        kept = (self.personal @ past_loading).power(2).sum(axis=1)
        return np.asarray(np.sqrt(np.maximum(1 - kept, 0)))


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


def inherit(history: History, contest: Turn, races: pd.DataFrame, rows: pd.DataFrame) -> Inheritance:
    """Link a contest's `races`, whose voters are `rows` (district, precinct, voters), to earlier ones.

    A seat with no stated incumbent is probably held by the side that last won it or, where that is not known,
    by the side that its `left_share` favours.
    """
    contests, past = history.contests, history.races
    by_district = contests.by_district & (contests.index < contest.earlier)
    same_office = by_district & (contests.office == contest.office)
    overlap = _overlap(history, same_office, rows)
    winner = np.sign(past.left_share - 0.5).to_numpy()
    past_year = contests.year.to_numpy()[past.contest]
    last = (past_year == contests.year[same_office].max()).astype(float)

    stated = races.incumbent.to_numpy()
    if history.match_incumbents:
        stated = np.where(np.isnan(stated), _returning(history, races, overlap, last), stated)
    unknown = np.isnan(stated)
    favoured = np.tanh(ndtri(races.left_share.to_numpy()) / priors.TELLING_MARGIN)
    likely = overlap @ winner + (1 - overlap.sum(axis=1)) * favoured
    stays = np.where(unknown[:, None], priors.RUNS_AGAIN, stated[:, None] * winner > 0)
    return Inheritance(
        place=csr_array(_overlap(history, by_district, rows)),
        personal=csr_array(overlap * stays * priors.PERSISTENCE ** ((contest.year - past_year) / 2)),
        incumbent=np.where(unknown, priors.RUNS_AGAIN * likely, stated),
        contested=overlap @ last,
    )


def past_inheritances(history: History) -> Iterator[tuple[Integers, Inheritance]]:
    """The races of each district contest, oldest first, with what they inherit."""
    contests, votes = history.contests, history.votes
    for index in contests.index[contests.by_district]:
        races = history.races[history.races.contest == index]
        cast = votes[votes.contest == index]
        rows = cast.assign(district=cast.race - races.index[0], voters=cast.left_votes + cast.right_votes)
        turn = Turn(contests.year[index], contests.office[index], index)
        yield races.index.to_numpy(), inherit(history, turn, races, rows)
