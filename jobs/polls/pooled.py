"""The default model: one drifting national share, seen through pollsters and populations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from electorate.jobs.core.intervals import normal_interval
from electorate.jobs.polls.constants import Constants, PollErrors
from electorate.jobs.polls.daily import (
    POLLED_SHARE,
    DailyForecast,
    States,
    calendar,
    days_left,
    election_day_share,
)
from electorate.jobs.polls.settings import POPULATIONS, UNSTATED, Settings
from electorate.kernels.arrays import Floats
from electorate.kernels.polls import filter_polls

# The states are the national share, then the populations' effects, then the pollsters' leans.
_POPULATIONS = pd.Index([*POPULATIONS, UNSTATED])
_FIRST_POPULATION = 1
_FIRST_POLLSTER = _FIRST_POPULATION + len(_POPULATIONS)
_REGISTERED_AND_ADULTS = slice(_FIRST_POPULATION + 1, _FIRST_POPULATION + len(POPULATIONS))
_PRIOR_SHARE, _PRIOR_SD = 0.5, 0.1
# Chosen, not calibrated: compiled lists of past polls have had their typos corrected.
OUTLIER_CHANCE = 0.01


@dataclass(frozen=True)
class Posterior:
    """The states after the last poll, the national share after each poll, and how each poll was judged."""

    mean: Floats
    covariance: Floats
    share: Floats
    share_variance: Floats
    surprise: Floats
    outlier_chance: Floats

    def effects(self) -> tuple[Floats, Floats]:
        """The mean and covariance of the effects of asking registered voters, and adults."""
        states = _REGISTERED_AND_ADULTS
        return self.mean[states], self.covariance[states, states]


class PollFilter:
    """One cycle's polls, laid out once so that calibration can filter them with many constants."""

    def __init__(self, polls: pd.DataFrame) -> None:
        pollster, self.pollsters = pd.factorize(polls["pollster"])
        self._pollster = _FIRST_POLLSTER + pollster
        self._population = _FIRST_POPULATION + _POPULATIONS.get_indexer(pd.Index(polls["population"]))
        self._day = polls["end_date"].to_numpy("datetime64[D]").astype(np.int64)
        self._days_idle = polls.groupby("pollster")["end_date"].diff().dt.days.fillna(0).to_numpy(float)
        self._share = polls["rep_share"].to_numpy(copy=True)
        # p(1 − p) is taken at one half, so that a lopsided poll earns no extra weight.
        self._sampling_variance = (0.25 / (polls["sample_size"] * (polls["dem"] + polls["rep"]))).to_numpy()
        self._new_fieldwork = polls["new_fieldwork"].to_numpy()

    def __call__(self, errors: PollErrors, outlier_chance: float = OUTLIER_CHANCE) -> Posterior:
        means, covariances, tracks = self._runs(errors, outlier_chance)
        share, variance, surprise, outlier, log_likelihood = tracks.transpose(2, 0, 1)
        log_odds = logit(outlier_chance) + log_likelihood[1] - log_likelihood[0]
        weights = expit([-log_odds, log_odds])
        last, gap = weights[:, -1], means[1] - means[0]
        disagreement = weights.prod(axis=0) * (share[1] - share[0]) ** 2
        return Posterior(
            mean=last @ means,
            covariance=np.tensordot(last, covariances, 1) + last.prod() * np.outer(gap, gap),
            share=(weights * share).sum(axis=0),
            share_variance=(weights * variance).sum(axis=0) + disagreement,
            surprise=last @ surprise,
            outlier_chance=last @ outlier,
        )

    def log_likelihood(self, errors: PollErrors, outlier_chance: float = OUTLIER_CHANCE) -> float:
        sound, outlier = self._runs(errors, outlier_chance)[2][:, -1, -1]
        return float(np.log1p(-outlier_chance) + np.logaddexp(sound, logit(outlier_chance) + outlier))

    def _runs(self, errors: PollErrors, outlier_chance: float) -> tuple[Floats, Floats, Floats]:
        """With the first poll sound, then an outlier: a run that trusted one would reject the rest."""
        # Polls that do not say whom they asked lie somewhere about likely and registered voters.
        halfway = errors.registered_effect / 2
        effects = [0, errors.registered_effect, errors.adults_effect, halfway]
        effect_sds = [0, *errors.effect_sds, np.hypot(errors.effect_sds[0], halfway)]
        means = np.array([[_PRIOR_SHARE, *effects, *[0] * len(self.pollsters)]] * 2)
        sds = [_PRIOR_SD, *effect_sds, *[errors.lean_sd] * len(self.pollsters)]
        covariances = np.array([np.diag(np.square(sds))] * 2)
        tracks = np.empty((2, self._day.size, 5))
        variance = (self._sampling_variance + errors.poll_noise**2) / self._new_fieldwork
        lean_autocorrelation = 0.5 ** (self._days_idle / errors.lean_half_life_days)
        chances = np.full(self._day.size, outlier_chance, float)
        for first in (0, 1):
            chances[0] = first
            filter_polls(
                self._day,
                self._share,
                variance,
                chances,
                self._population,
                self._pollster,
                errors.daily_drift**2,
                errors.lean_sd**2,
                lean_autocorrelation,
                means[first],
                covariances[first],
                tracks[first],
            )
        return means, covariances, tracks


def pooled_forecast(
    polls: pd.DataFrame, settings: Settings, constants: Constants, posterior: Posterior
) -> DailyForecast:
    days, latest = calendar(polls, settings)
    ahead = days_left(polls["end_date"], settings)[latest]
    share = election_day_share(posterior.share[latest], posterior.share_variance[latest], ahead, constants)
    pollsters = pd.Index(polls["pollster"].unique())
    populations = _populations(posterior, polls, settings.level)
    return DailyForecast(
        days,
        share,
        constants.line(settings.seats_held),
        _states(posterior, populations["population"].iloc[1:], pollsters),
        pollsters=_pollsters(posterior, settings.level).set_index(pollsters),
        polls=pd.DataFrame({"surprise": posterior.surprise}, polls.index),
        tables={"populations": populations},
    )


def _states(posterior: Posterior, populations: "pd.Series[str]", pollsters: pd.Index) -> States:
    places = {
        POLLED_SHARE: 0,
        **{f"effect[{name}]": _FIRST_POPULATION + list(_POPULATIONS).index(name) for name in populations},
        **{f"lean[{name}]": _FIRST_POLLSTER + place for place, name in enumerate(pollsters)},
    }
    kept = list(places.values())
    return States(list(places), posterior.mean[kept], posterior.covariance[np.ix_(kept, kept)])


def _with_interval(names: tuple[str, str, str], mean: Floats, variance: Floats, level: float) -> pd.DataFrame:
    low, high = normal_interval(mean, np.sqrt(variance), level)
    return pd.DataFrame(dict(zip(names, (mean, low, high), strict=True)))


def _pollsters(posterior: Posterior, level: float) -> pd.DataFrame:
    """Each one's lean at its last poll, and the latest national share as seen through that lean."""
    covariance = posterior.covariance
    lean, lean_variance = posterior.mean[_FIRST_POLLSTER:], covariance.diagonal()[_FIRST_POLLSTER:]
    variance = covariance[0, 0] + 2 * covariance[0, _FIRST_POLLSTER:] + lean_variance
    finding = _with_interval(("rep_share", "low", "high"), posterior.mean[0] + lean, variance, level)
    return finding.join(_with_interval(("lean", "lean_low", "lean_high"), lean, lean_variance, level))


def _populations(posterior: Posterior, polls: pd.DataFrame, level: float) -> pd.DataFrame:
    states = slice(_FIRST_POPULATION, _FIRST_POLLSTER)
    mean, variance = posterior.mean[states], posterior.covariance.diagonal()[states]
    table = pd.DataFrame({"population": _POPULATIONS}).join(
        _with_interval(("effect", "low", "high"), mean, variance, level)
    )
    return table if (polls["population"] == UNSTATED).any() else table.head(len(POPULATIONS))
