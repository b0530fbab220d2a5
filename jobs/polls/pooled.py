"""The default model: one drifting national share, seen through pollsters and populations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from electorate.jobs.intervals import TAILS
from electorate.jobs.polls.constants import Constants, PollErrors, constants_table
from electorate.jobs.polls.distributions import StudentT
from electorate.jobs.polls.outlook import Outlook, calendar, days_left
from electorate.jobs.polls.reading import POPULATIONS
from electorate.jobs.polls.seats_curve import seats_line
from electorate.jobs.polls.settings import Settings
from electorate.kernels.arrays import Floats
from electorate.kernels.polls import filter_polls

# The states are the national share, then the populations' effects, then the pollsters' leans.
_FIRST_POPULATION = 1
_FIRST_POLLSTER = _FIRST_POPULATION + len(POPULATIONS)
_VAGUE_SHARE, _VAGUE_SD = 0.5, 0.25


@dataclass(frozen=True)
class Posterior:
    """The states after the last poll, and the national share after each poll."""

    mean: Floats
    covariance: Floats
    share: Floats
    share_variance: Floats
    surprise: Floats
    log_likelihood: float


class PollFilter:
    """One cycle's polls, laid out once so that calibration can filter them with many constants."""

    def __init__(self, polls: pd.DataFrame) -> None:
        pollster, self.pollsters = pd.factorize(polls["pollster"])
        self._pollster = _FIRST_POLLSTER + pollster
        self._population = _FIRST_POPULATION + pd.Index(POPULATIONS).get_indexer(
            pd.Index(polls["population"])
        )
        self._day = polls["end_date"].to_numpy("datetime64[D]").astype(np.int64)
        self._days_idle = polls.groupby("pollster")["end_date"].diff().dt.days.fillna(0).to_numpy(float)
        self._share = polls["rep_share"].to_numpy(copy=True)
        # p(1 − p) is taken at one half, so that a lopsided poll earns no extra weight.
        self._sampling_variance = (0.25 / (polls["sample_size"] * (polls["dem"] + polls["rep"]))).to_numpy()
        self._new_fieldwork = polls["new_fieldwork"].to_numpy()

    def __call__(self, errors: PollErrors) -> Posterior:
        pollsters = len(self.pollsters)
        mean = np.array([_VAGUE_SHARE, 0, errors.registered_effect, errors.adults_effect, *[0] * pollsters])
        sds = [_VAGUE_SD, 0, errors.population_sd, errors.population_sd, *[errors.lean_sd] * pollsters]
        covariance = np.diag(np.square(sds))
        track = np.empty((self._day.size, 3))
        log_likelihood = filter_polls(
            self._day,
            self._share,
            (self._sampling_variance + errors.poll_noise**2) / self._new_fieldwork,
            self._population,
            self._pollster,
            errors.daily_drift**2,
            errors.lean_sd**2,
            0.5 ** (self._days_idle / errors.lean_half_life_days),
            mean,
            covariance,
            track,
        )
        return Posterior(mean, covariance, track[:, 0], track[:, 1], track[:, 2], log_likelihood)


def pooled_outlook(polls: pd.DataFrame, settings: Settings, constants: Constants) -> Outlook:
    poll_filter = PollFilter(polls)
    posterior = poll_filter(constants)
    days, latest = calendar(polls, settings)
    drift_to_come = constants.daily_drift**2 * days_left(polls["end_date"], settings)
    share = posterior.share[latest]
    scale = np.sqrt(posterior.share_variance + drift_to_come + constants.shared_error**2)[latest]
    even_seats, seats_per_point, seats_sd = seats_line(constants, settings.seats_held)
    return Outlook(
        days,
        share=StudentT(constants.degrees_of_freedom, share, scale),
        seats=StudentT(
            constants.degrees_of_freedom,
            mean=even_seats + seats_per_point * 100 * (share - 0.5),
            scale=np.hypot(seats_per_point * 100 * scale, seats_sd),
        ),
        pollsters=_pollsters(posterior).set_index(poll_filter.pollsters),
        polls={"surprise": posterior.surprise},
        tables={"populations": _populations(posterior), "constants": constants_table([constants])},
    )


def _with_interval(names: tuple[str, str, str], mean: Floats, variance: Floats) -> pd.DataFrame:
    low, high = mean + np.outer(ndtri(TAILS), np.sqrt(variance))
    return pd.DataFrame(dict(zip(names, (mean, low, high), strict=True)))


def _pollsters(posterior: Posterior) -> pd.DataFrame:
    """Each one's lean at its last poll, and the latest national share as seen through that lean."""
    covariance = posterior.covariance
    lean, lean_variance = posterior.mean[_FIRST_POLLSTER:], covariance.diagonal()[_FIRST_POLLSTER:]
    variance = covariance[0, 0] + 2 * covariance[0, _FIRST_POLLSTER:] + lean_variance
    finding = _with_interval(("rep_share", "low", "high"), posterior.mean[0] + lean, variance)
    return finding.join(_with_interval(("lean", "lean_low", "lean_high"), lean, lean_variance))


def _populations(posterior: Posterior) -> pd.DataFrame:
    states = slice(_FIRST_POPULATION, _FIRST_POLLSTER)
    mean, variance = posterior.mean[states], posterior.covariance.diagonal()[states]
    return pd.DataFrame({"population": POPULATIONS}).join(
        _with_interval(("effect", "low", "high"), mean, variance)
    )
