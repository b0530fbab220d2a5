"""Simulated elections: the races' outlook, moved by the national swing and by the district polls.

Each draw is corrected by the polls that it fails to predict (Matheron's rule). That is the posterior where
errors are normal, and the best linear forecast, with its own heavy-tailed errors, where they are not.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from electorate.jobs.forecast.heavy_tails import (
    T_SCALE,
    T_VARIANCE,
    Ranks,
    Singles,
    normal,
    random_ranks,
    student_t,
)
from electorate.jobs.forecast.national import Swing
from electorate.jobs.forecast.outlook import Outlook
from electorate.jobs.forecast.polling import PollErrors, poll_averages
from electorate.kernels.arrays import Floats, Integers

# A poll pulls no harder than one this many standard deviations from what its race's outlook predicts.
MOST_SURPRISE = 3.0


@dataclass(frozen=True)
class Field:
    """The next election's races, on the probit scale of their left shares.

    Attributes:
        districts: `district`, `seat` (its key), and `safe`: 1 or −1 where only that side stands, else 0.
        per_swing: How far each race moves for one unit of national share.
        if_polled: How far it moves once it has a poll, whatever that shows. `polled_variance` is how
            much less sure it then is.
        is_nation: Whether the races make up the national vote, so one's gain is the others' loss.
    """

    districts: pd.DataFrame
    outlook: Outlook
    per_swing: Floats
    if_polled: Floats
    polled_variance: Floats
    is_nation: bool = False


@dataclass(frozen=True)
class Luck:
    """The random part of some elections, each a column. Every day's forecast uses the same."""

    errors: Singles
    national: Singles
    poll_ranks: Ranks


@dataclass(frozen=True)
class Day:
    """One day's forecast, as a linear map from luck to results.

    Attributes:
        from_swing: What that day's swing adds to the outlook. `from_polls` is what its polls add.
        centre: Their sum with the outlook, which is infinite in a safe seat.
        polled: The districts with polls. `added_sd` is their further noise, and `poll_factor` the Cholesky
            factor of their averages' errors.
        response: Of each district, to the errors that those averages show, and last to the national one.
    """

    swing: float
    swing_scale: float
    from_swing: Floats
    from_polls: Floats
    centre: Singles
    polled: Integers
    added_sd: Singles
    poll_factor: Singles
    response: Singles

    def probits(self, luck: Luck) -> Singles:
        """(districts, elections)."""
        poll_errors, added = (normal(ranks[self.polled]) for ranks in np.split(luck.poll_ranks, 2))
        added *= self.added_sd[:, None]
        shown = self.poll_factor @ poll_errors + luck.errors[self.polled] + added
        probits: Singles = self.response @ np.vstack([shown, luck.national])
        probits += luck.errors
        probits[self.polled] += added
        probits += self.centre[:, None]
        return probits


class Simulator:
    """Gives any day's forecast, from the polls that had ended by then."""

    def __init__(self, field: Field, swing: Swing, polls: pd.DataFrame, errors: PollErrors) -> None:
        self.field, self.swing = field, swing
        self.polls = polls[polls["end_date"] <= swing.as_of]
        self.district = pd.Index(field.districts["seat"]).get_indexer(pd.Index(self.polls["seat"]))
        # A poll is held against the nation of its own day, and so moves with the nation since.
        then, per_swing = swing.on(self.polls["end_date"]), field.per_swing[self.district]
        expected = (field.outlook.expected + field.if_polled)[self.district] + per_swing * then[
            "mean"
        ].to_numpy()
        gap, self.poll_covariance = errors.of(self.polls, expected)
        variance = (field.outlook.covariance.diagonal() + field.polled_variance)[self.district]
        sd = np.sqrt(variance + self.poll_covariance.diagonal() + (per_swing * then["sd"].to_numpy()) ** 2)
        self.surprise = gap / sd
        self.gap = sd * np.clip(self.surprise, -MOST_SURPRISE, MOST_SURPRISE)

    def luck(self, random: np.random.Generator, elections: Integers) -> Luck:
        """Every district has its polls' errors, so that one's first poll leaves the others' alone."""
        return Luck(
            self.field.outlook.errors(random, elections),
            student_t(random_ranks(random, 1, len(elections))[0]),
            random_ranks(random, 2 * len(self.field.districts), len(elections)),
        )

    def on(self, day: pd.Timestamp) -> Day:
        field, (mean, sd, seen) = self.field, self.swing.on([day]).iloc[0]
        used = np.flatnonzero(self.polls["end_date"] <= day)
        polled, gap, error = poll_averages(
            self.district[used], self.gap[used], self.poll_covariance[np.ix_(used, used)]
        )
        national = T_SCALE * sd * field.per_swing
        shared, local = T_VARIANCE * np.outer(national[polled], national), field.outlook.covariance[polled]
        local[np.arange(len(polled)), polled] += field.polled_variance[polled]
        gain = np.linalg.solve((local + seen**2 * shared)[:, polled] + error, local + seen * shared).T
        from_polls = np.zeros(len(national))
        from_polls[polled] = field.if_polled[polled]
        offset = field.is_nation * from_polls.mean()
        from_polls += gain @ (gap + offset) - offset
        safe, centre = (
            field.districts["safe"].to_numpy(),
            field.outlook.expected + field.per_swing * mean + from_polls,
        )
        return Day(
            swing=mean,
            swing_scale=T_SCALE * sd,
            from_swing=field.per_swing * mean,
            from_polls=from_polls,
            centre=np.where(safe == 0, centre, np.copysign(np.inf, safe)).astype(np.float32),
            polled=polled,
            added_sd=np.sqrt(field.polled_variance[polled]).astype(np.float32),
            poll_factor=np.linalg.cholesky(error).astype(np.float32),
            response=np.column_stack([-gain, national - seen * gain @ national[polled]]).astype(np.float32),
        )

    def median_shares(self, from_swing: Floats, from_polls: Floats) -> Floats:
        """Each district's, were it contested."""
        return np.asarray(ndtr(self.field.outlook.expected + from_swing + from_polls))
