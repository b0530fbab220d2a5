"""The national swing, and how it looked on earlier days."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from electorate.cluster.errors import InputError
from electorate.jobs.core.context import Context
from electorate.jobs.forecast import priors
from electorate.jobs.forecast.settings import Settings


@dataclass(frozen=True)
class Swing:
    """The change in the left's national two-party share.

    Attributes:
        by_day: `mean` and `sd` as they were known on each day, and the part of the error that district polls
            have `seen`. The last row is `as_of`.
        source: A phrase that says where it came from.
    """

    by_day: pd.DataFrame
    source: str
    election_day: pd.Timestamp

    @property
    def as_of(self) -> pd.Timestamp:
        return pd.DatetimeIndex(self.by_day.index)[-1]

    @property
    def mean(self) -> float:
        return float(self.by_day["mean"].iloc[-1])

    @property
    def sd(self) -> float:
        return float(self.by_day["sd"].iloc[-1])

    def on(self, days: "pd.Series[pd.Timestamp] | list[pd.Timestamp]") -> pd.DataFrame:
        """A day before the first gets the first's."""
        return self.by_day.iloc[np.maximum(self.by_day.index.searchsorted(pd.Index(days), "right") - 1, 0)]


def national_swing(settings: Settings, context: Context, last_share: float | None) -> Swing:
    """`last_share` is what the polls' swing counts from."""
    if settings.polls is None:
        day = settings.day
        mean, sd, source = settings.swing, settings.swing_sd, "as given"
        if mean is None:
            mean, sd = 0.0, priors.NATIONAL_SWING_SD
            source = "give or take a usual swing, since the plan gives none"
        return Swing(
            pd.DataFrame(
                {"mean": mean, "sd": sd, "seen": 1.0}, [min(pd.Timestamp(settings.as_of or day), day)]
            ),
            source,
            day,
        )

    polls, name = context.upstream[settings.polls], f'the polls fit "{settings.polls}"'
    day, trend = polls["summary"]["election_day"].iloc[0], polls["trend"].set_index("date")
    if day.year != settings.next_year:
        raise InputError(
            f'The polls fit "{settings.polls}" is for {day.year}, but this forecast is for '
            f"{settings.next_year}. Correct its election_day or this fit's `year`, or give `swing`."
        )
    if last_share is None:
        raise InputError(
            "results does not cover the whole House, so it cannot give the last national vote that the "
            "polls' swing counts from. Give last_national_share."
        )
    as_of = min(pd.Timestamp(settings.as_of or trend.index[-1]), day)
    if not trend.index[0] <= as_of <= trend.index[-1]:
        raise InputError(
            f"as_of is {as_of:%Y-%m-%d}, but {name} runs from {trend.index[0]:%Y-%m-%d} to "
            f"{trend.index[-1]:%Y-%m-%d}. Change one of the two fits' as_of."
        )
    # The first release stored only the 90% interval.
    daily_sd = trend.get("normal_sd", (trend["high"] - trend["low"]) / float(2 * ndtri(0.95)))
    # No poll sees the drift that is still to come.
    drift = polls["constants"]["daily_drift"].iloc[0] ** 2 * (day - trend.index.to_series()).dt.days
    by_day = {
        "mean": 1 - trend["rep_share"] - last_share,
        "sd": daily_sd,
        "seen": (1 - priors.SHARED_POLL_ERROR) * (1 - drift / daily_sd**2).clip(lower=0),
    }
    return Swing(pd.DataFrame(by_day).loc[:as_of], f"from {name}", day)
