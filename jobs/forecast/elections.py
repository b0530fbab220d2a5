"""Simulated elections: the races' outlook, moved by the national swing and by the district polls.

Each draw is corrected by the polls that it fails to predict (Matheron's rule). That is the posterior where
errors are normal, and the best linear forecast, with its own heavy-tailed errors, where they are not.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from electorate.jobs.forecast.national import Swing
from electorate.jobs.forecast.polling import PollErrors, poll_averages
from electorate.jobs.forecast.races import T_SCALE, T_VARIANCE, Outlook, Singles, student_t
from electorate.kernels.arrays import Floats

# A poll pulls no harder than one this many standard deviations from what its race's outlook predicts.
MOST_SURPRISE = 3.0


@dataclass(frozen=True)
class Field:
    """The next election's races, on the probit scale of their left shares.

    Attributes:
        districts: `district`, `seat` (its key), and `safe`: 1 or −1 where only that side stands, else 0.
        per_swing: How far each race moves for one unit of national share.
        if_polled: How far it moves once it has a poll, whatever that shows.
        is_nation: Whether the races make up the national vote, so one's gain is the others' loss.
    """

    districts: pd.DataFrame
    outlook: Outlook
    per_swing: Floats
    if_polled: Floats
    is_nation: bool = False


@dataclass(frozen=True)
class Draws:
    """`probits` is (districts, draws), and infinite in a safe seat. The others add to the outlook."""

    probits: Singles
    swing: Singles
    from_swing: Floats
    from_polls: Floats

    @property
    def left_seats(self) -> Floats:
        return np.asarray((self.probits > 0).sum(axis=0))


class Simulator:
    """Every day's forecast uses the same random numbers, so only the news moves it."""

    def __init__(
        self, random: np.random.Generator, field: Field, swing: Swing, polls: pd.DataFrame, errors: PollErrors
    ) -> None:
        self.field, self.swing = field, swing
        self.expected = field.outlook.parts.sum(axis=1).to_numpy()
        districts, draws = field.outlook.errors.shape
        self._national = T_SCALE * student_t(random, 1, draws)[0]
        self._seeds = np.array(random.integers(2**63, size=districts))
        self._normals: dict[int, Singles] = {}

        self.polls = polls[polls["end_date"] <= swing.as_of]
        self.district = pd.Index(field.districts["seat"]).get_indexer(pd.Index(self.polls["seat"]))
        self.surprise = self.gap = np.empty(0)
        if len(self.polls):
            # A poll is held against the nation of its own day, and so moves with the nation since.
            then, per_swing = swing.on(self.polls["end_date"]), field.per_swing[self.district]
            expected = (self.expected + field.if_polled)[self.district] + per_swing * then["mean"].to_numpy()
            gap, self.poll_covariance = errors.of(self.polls, expected)
            variance = field.outlook.covariance.diagonal()[self.district] + self.poll_covariance.diagonal()
            sd = np.sqrt(variance + (per_swing * then["sd"].to_numpy()) ** 2)
            self.surprise = gap / sd
            self.gap = sd * np.clip(self.surprise, -MOST_SURPRISE, MOST_SURPRISE)

    def _poll_normals(self, district: int) -> Singles:
        """A stream for each district, which another district's first poll leaves alone."""
        if district not in self._normals:
            random = np.random.default_rng(self._seeds[district])
            self._normals[district] = random.standard_normal(len(self._national), np.float32)
        return self._normals[district]

    def on(self, day: pd.Timestamp, draws: int | None = None) -> Draws:
        """The first `draws` elections, as they would have been simulated on that day."""
        field, (mean, sd, seen) = self.field, self.swing.on([day]).iloc[0]
        errors, missed = field.outlook.errors[:, :draws], np.float32(sd) * self._national[:draws]
        probits = np.multiply.outer(field.per_swing.astype(np.float32), missed)
        probits += errors
        from_polls = np.zeros(len(probits))
        if len(used := np.flatnonzero(self.polls["end_date"] <= day)):
            polled, gap, error = poll_averages(
                self.district[used], self.gap[used], self.poll_covariance[np.ix_(used, used)]
            )
            national = T_VARIANCE * (T_SCALE * sd) ** 2 * np.outer(field.per_swing[polled], field.per_swing)
            local = field.outlook.covariance[polled]
            gain = np.linalg.solve((local + seen**2 * national)[:, polled] + error, local + seen * national).T
            normals = np.array([self._poll_normals(district)[:draws] for district in polled])
            simulated = np.float32(seen) * probits[polled] + np.float32(1 - seen) * errors[polled]
            simulated += np.linalg.cholesky(error).astype(np.float32) @ normals
            probits -= gain.astype(np.float32) @ simulated
            from_polls[polled] = field.if_polled[polled]
            offset = field.is_nation * from_polls.mean()
            from_polls += gain @ (gap + offset) - offset
        safe = field.districts["safe"].to_numpy()
        centre = self.expected + field.per_swing * mean + from_polls
        probits += np.where(safe == 0, centre, np.copysign(np.inf, safe)).astype(np.float32)[:, None]
        return Draws(probits, mean + missed, field.per_swing * mean, from_polls)

    def centre(self, from_swing: Floats, from_polls: Floats) -> Floats:
        """Each district's median share, were it contested."""
        return np.asarray(ndtr(self.expected + from_swing + from_polls))
