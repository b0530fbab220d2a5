"""Independent draws from a forecast's own distribution, for ArviZ and for questions that no table answers."""

import numpy as np
import pandas as pd

from electorate.jobs.polls.daily import Beta, DailyForecast, States, StudentT
from electorate.jobs.polls.settings import HOUSE_SEATS
from electorate.kernels.arrays import Floats

# The draws are independent. They are dealt into chains only because ArviZ's diagnostics need some.
_CHAINS, _DRAWS_EACH = 4, 500
_DRAWS = _CHAINS * _DRAWS_EACH


def draws_table(daily: DailyForecast, random: np.random.Generator) -> pd.DataFrame:
    """Election day's share and seats, jointly with the states that they come from."""
    states, scatter = pd.DataFrame(), np.zeros(_DRAWS)
    if isinstance(daily.share, Beta):
        share = random.beta(daily.share.alpha[-1], daily.share.beta[-1], _DRAWS)
    else:
        now = daily.states
        # Unlike Cholesky's method, this one allows a state that has no variance.
        drawn = random.multivariate_normal(now.mean, now.covariance, _DRAWS, method="eigh")
        share, scatter = _election_day(daily.share, now, drawn[:, 0], random)
        states = pd.DataFrame(drawn, columns=now.names)
    line = daily.line
    seats = (line.offset + line.slope * share + line.scatter * scatter).clip(0, HOUSE_SEATS)
    chain, draw = np.divmod(np.arange(_DRAWS), _DRAWS_EACH)
    outcome = {"rep_share": share.clip(0, 1), "rep_seats": seats.round().astype(np.int64)}
    return pd.DataFrame({"chain": chain, "draw": draw, **outcome}).join(states)


def _election_day(
    share: StudentT, now: States, polled: Floats, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """The share, and the seats' error in units of its scale: two normals over one chi, so a bivariate t."""
    variance_to_come = max(share.scale[-1] ** 2 - now.covariance[0, 0], 0)
    error = polled - now.mean[0] + random.normal(0, np.sqrt(variance_to_come), _DRAWS)
    widening = np.sqrt(share.degrees_of_freedom / random.chisquare(share.degrees_of_freedom, _DRAWS))
    return share.mean[-1] + widening * error, widening * random.standard_normal(_DRAWS)
