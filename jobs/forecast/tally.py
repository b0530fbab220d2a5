"""Simulating the elections a batch at a time, and keeping only what the tables need."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from electorate.jobs.forecast.chamber import Chamber
from electorate.jobs.forecast.elections import Day, Simulator
from electorate.jobs.forecast.heavy_tails import Singles
from electorate.kernels.arrays import Floats, Integers

# A batch of the whole House fits a core's cache.
_BATCH = 500
_TREND_DRAWS = 4000
# Results are kept as steps on the probit scale, each at most 0.0002 of the vote. One begins at an even split.
_STEPS_PER_PROBIT, _EVEN = 2048, 4 * 2048


@cache
def step_shares() -> Floats:
    """The share at the middle of each step. The first and last take in all beyond, and so the safe seats."""
    return np.concatenate([[0], ndtr((np.arange(1 - _EVEN, _EVEN - 1) + 0.5) / _STEPS_PER_PROBIT), [1]])


@dataclass(frozen=True)
class Tally:
    """Seats are the left's, the safe ones included.

    Attributes:
        steps: (districts, elections). Today's results, as places in `step_shares`.
        wins: Each district's chance today. `wins_before` is on the day that `changes` looks back to.
        by_swing: The seats that the swing alone has added since that day.
        trend_seats: (days, fewer elections).
    """

    steps: NDArray[np.uint16]
    seats: Integers
    swing: Singles
    wins: Floats
    tipping_point: Floats
    wins_before: Floats
    by_swing: float
    trend_seats: Integers


def _tipping_points(probits: Singles, chamber: Chamber) -> Integers:
    """How often each district is the one that gives the left its majority, in order of the left's share."""
    rank = len(probits) - (chamber.counted // 2 + 1 - chamber.safe_left)
    if not 0 <= rank < len(probits):
        return np.zeros(len(probits), int)
    by_election = probits.T.copy()
    by_election.partition(rank)
    decisive = by_election[:, rank]
    return _count(probits == np.where(np.isinf(decisive), np.nan, decisive), axis=1)


def _count(marks: NDArray[np.bool_], axis: int) -> Integers:
    """Several times as fast as a sum in 64 bits."""
    return np.asarray(marks.view(np.uint8).sum(axis, np.uint16), int)


def tally(
    random: np.random.Generator,
    simulator: Simulator,
    chamber: Chamber,
    draws: int,
    today: Day,
    before: Day,
    trend: list[Day],
) -> Tally:
    steps = np.empty((chamber.districts, draws), np.uint16)
    counts, seats, national, trend_seats = np.zeros((4, chamber.districts), int), [], [], []
    swung = (before.from_swing - today.from_swing).astype(np.float32)[:, None]
    for start in range(0, draws, _BATCH):
        luck = simulator.luck(random, np.arange(start, min(start + _BATCH, draws)))
        now, then = today.probits(luck), before.probits(luck)
        won = now >= 0
        counts += [
            _count(won, 1),
            _tipping_points(now, chamber),
            _count(then >= 0, 1),
            _count(then >= swung, 1),
        ]
        seats.append(_count(won, 0))
        national.append(luck.national)
        if start < _TREND_DRAWS:
            earlier = [_count(day.probits(luck) >= 0, 0) for day in trend]
            trend_seats.append(np.array(earlier, int).reshape(len(trend), now.shape[1]))
        now *= _STEPS_PER_PROBIT
        steps[:, start : start + _BATCH] = np.floor(now, out=now).clip(-_EVEN, _EVEN - 1, out=now) + _EVEN
    wins, tipping_point, wins_before, wins_if_swung = counts / draws
    return Tally(
        steps,
        np.concatenate(seats) + chamber.safe_left,
        (today.swing + today.swing_scale * np.concatenate(national)).astype(np.float32),
        wins,
        tipping_point,
        wins_before,
        float(np.sum(wins_if_swung - wins_before)),
        np.hstack(trend_seats) + chamber.safe_left,
    )
