"""The national swing since the last election, from a number or from a polls fit."""

from dataclasses import dataclass

from scipy.special import ndtri

from electorate.cluster.errors import InputError
from electorate.jobs.core.context import Context
from electorate.jobs.core.intervals import TAILS
from electorate.jobs.forecast import priors
from electorate.jobs.forecast.settings import Settings


@dataclass(frozen=True)
class Swing:
    """The change in the left's national two-party share, and a phrase that says where it came from."""

    mean: float
    sd: float
    source: str


def national_swing(settings: Settings, context: Context) -> Swing:
    if settings.polls is not None and settings.last_national_share is not None:
        polled = context.upstream[settings.polls]["summary"].iloc[0]
        if (year := polled["election_day"].year) != settings.next_year:
            raise InputError(
                f'The polls fit "{settings.polls}" is for {year}, but this forecast is for '
                f"{settings.next_year}. Correct its election_day or this fit's `year`, or give `swing`."
            )
        sd = (polled["high"] - polled["low"]) / (ndtri(TAILS[1]) - ndtri(TAILS[0]))
        mean = 1 - polled["rep_share"] - settings.last_national_share
        return Swing(float(mean), float(sd), f'from the polls fit "{settings.polls}"')
    if settings.swing is not None:
        return Swing(settings.swing, settings.swing_sd, "as given")
    return Swing(0.0, priors.NATIONAL_SWING_SD, "give or take a usual swing, since the plan gives none")
