"""What both methods give: election day's distributions, as they looked on each day.

They call scipy.special, since importing scipy.stats takes five times as long as a fit.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincc, betaincinv, ndtri, stdtr, stdtrit

from electorate.jobs.core.intervals import tails
from electorate.jobs.polls.constants import Constants, SeatsLine
from electorate.jobs.polls.settings import HOUSE_SEATS, MAJORITY, Settings
from electorate.kernels.arrays import Floats


@dataclass(frozen=True)
class StudentT:
    degrees_of_freedom: int
    mean: Floats
    scale: Floats

    def quantile(self, chance: float) -> Floats:
        return self.mean + self.scale * stdtrit(self.degrees_of_freedom, chance)

    def chance_above(self, value: Floats | float, days: int | slice) -> Floats:
        return np.asarray(stdtr(self.degrees_of_freedom, (self.mean[days] - value) / self.scale[days]))

    def on_line(self, line: SeatsLine) -> "StudentT":
        scale = np.hypot(line.slope * self.scale, line.scatter)
        return StudentT(self.degrees_of_freedom, line.offset + line.slope * self.mean, scale)


@dataclass(frozen=True)
class Beta:
    """The distribution of `offset` + `slope` × a Beta variable."""

    alpha: Floats
    beta: Floats
    offset: float = 0
    slope: float = 1

    @property
    def mean(self) -> Floats:
        return self.offset + self.slope * self.alpha / (self.alpha + self.beta)

    def quantile(self, chance: float) -> Floats:
        return self.offset + self.slope * betaincinv(self.alpha, self.beta, chance)

    def chance_above(self, value: Floats | float, days: int | slice) -> Floats:
        share = np.clip((value - self.offset) / self.slope, 0, 1)
        return np.asarray(betaincc(self.alpha[days], self.beta[days], share))

    def on_line(self, line: SeatsLine) -> "Beta":
        """For a line with no scatter."""
        return Beta(self.alpha, self.beta, line.offset + line.slope * self.offset, line.slope * self.slope)


Distribution = StudentT | Beta


class States(NamedTuple):
    """A joint normal posterior on the day of the last poll. The first state is the national share."""

    names: list[str]
    mean: Floats
    covariance: Floats


POLLED_SHARE = "polled_share"
_SHARE_STEP = 0.001


def calendar(polls: pd.DataFrame, settings: Settings) -> tuple[pd.DatetimeIndex, NDArray[np.intp]]:
    """Each day from the first poll to `as_of`, and the position of the last poll that had ended by it."""
    days = pd.date_range(polls["end_date"].iloc[0], settings.last_day)
    return days, np.searchsorted(polls["end_date"].to_numpy(), days.to_numpy(), side="right") - 1


def days_left(dates: "pd.Series[pd.Timestamp] | pd.DatetimeIndex", settings: Settings) -> NDArray[np.int64]:
    return (pd.Timestamp(settings.election_day) - pd.DatetimeIndex(dates)).days.to_numpy(np.int64)


def election_day_share(
    mean: Floats, variance: Floats, days: NDArray[np.int64], constants: Constants
) -> StudentT:
    """From the share as polled `days` earlier: adds the drift to come, and the error that all polls share."""
    scale = np.sqrt(variance + constants.daily_drift**2 * days + constants.shared_error**2)
    return StudentT(constants.degrees_of_freedom, mean, scale)


@dataclass(frozen=True)
class DailyForecast:
    """A method's forecast.

    Attributes:
        share: The Republican two-party share, with one entry for each day.
        line: How Republican seats follow from it.
        states: What the polls have measured so far.
        pollsters: Indexed by pollster: rep_share, low and high, then the method's own columns.
        polls: The method's own columns for the table of polls.
        tables: The method's own tables.
    """

    days: pd.DatetimeIndex
    share: Distribution
    line: SeatsLine
    states: States
    pollsters: pd.DataFrame
    polls: pd.DataFrame
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def seats(self) -> Distribution:
        """Before they are rounded."""
        return self.share.on_line(self.line)

    def trend(self, level: float) -> pd.DataFrame:
        low, high = (self.share.quantile(tail).clip(0, 1) for tail in tails(level))
        seats_low, seats_high = (
            self.seats.quantile(tail).clip(0, HOUSE_SEATS).round().astype(np.int64) for tail in tails(level)
        )
        return pd.DataFrame(
            {
                "date": self.days,
                "rep_share": self.share.mean,
                "low": low,
                "high": high,
                "normal_sd": self._normal_sd(),
                "rep_seats": self.seats.mean.clip(0, HOUSE_SEATS),
                "seats_low": seats_low,
                "seats_high": seats_high,
                "rep_majority": self.seats.chance_above(MAJORITY - 0.5, days=slice(None)),
            }
        )

    def _normal_sd(self) -> Floats:
        """Of the normal with the share's 90% interval. Later fits read it, so no `level` changes them."""
        return (self.share.quantile(0.95) - self.share.quantile(0.05)) / (2 * float(ndtri(0.95)))

    def share_distribution(self) -> pd.DataFrame:
        shares = np.arange(round(1 / _SHARE_STEP) + 1) * _SHARE_STEP
        return pd.DataFrame({"rep_share": shares.round(3), **_rounded_to(shares, self.share)})

    def seats_distribution(self) -> pd.DataFrame:
        seats = np.arange(HOUSE_SEATS + 1)
        return pd.DataFrame({"rep_seats": seats, **_rounded_to(seats, self.seats)})


def _rounded_to(values: NDArray[Any], daily: Distribution) -> dict[str, NDArray[np.float64]]:
    """The last day's chance of each value. The two ends take whatever lies beyond them."""
    at_least = np.append(1, daily.chance_above((values[:-1] + values[1:]) / 2, days=-1))
    return {"probability": at_least - np.append(at_least[1:], 0), "at_least": at_least}
