"""How far district polls miss, learnt from earlier elections.

    probit(poll) = (1 − shrinkage) × probit(result) + shifts + election + pollster + race + drift + noise

Undecided voters shrink a poll's margin, by a part that each election varies. The drift is a random walk back
from election day, so an old poll says less. The noise is on top of the sampling error.

A table of polls has `year`, `seat`, `pollster`, `end_date`, `days_left`, `left_share`, `respondents`,
`partisan` (1 for a sponsor on the left, −1 on the right) and `internal` (the same, for a campaign's own).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve, inv
from scipy.optimize import minimize
from scipy.special import ndtri

from electorate.jobs.core.intervals import normal_interval
from electorate.jobs.forecast import priors
from electorate.kernels.arrays import Floats, Integers

_SHIFT_MEAN, _SHIFT_SD = np.array(list(priors.POLL_SHIFTS.values())).T
_SD_SCALE = np.array(list(priors.POLL_SDS.values()))
_SHRINKAGE = list(priors.POLL_SHIFTS).index("poll_shrinkage")
_DRIFT_DAYS = 100


class _Election:
    """One election's polls of races at these probit `levels`.

    Attributes:
        design: (polls, shifts).
        patterns: (sds, polls, polls). The covariance that each of `priors.POLL_SDS` adds, if it is 1.
    """

    def __init__(self, polls: pd.DataFrame, levels: Floats) -> None:
        ones, days = np.ones(len(polls)), polls["days_left"].to_numpy()
        self.miss = ndtri(polls["left_share"].to_numpy()) - levels
        self.design = np.column_stack([ones, polls["partisan"], polls["internal"], -levels])
        pollster, race = (np.equal.outer(*[pd.factorize(polls[key])[0]] * 2) for key in ("pollster", "seat"))
        drift = race * np.minimum.outer(days, days) / _DRIFT_DAYS
        self.patterns = np.array(
            [np.outer(ones, ones), np.outer(levels, levels), pollster, race, drift, np.diag(ones)]
        )
        # At an even split, so that a lopsided poll earns no extra weight.
        self._sampling_variance = np.pi / 2 / polls["respondents"].to_numpy()

    def covariance(self, sds: Floats) -> Floats:
        return np.asarray(np.tensordot(sds**2, self.patterns, 1) + np.diag(self._sampling_variance))


@dataclass(frozen=True)
class PollErrors:
    """The posterior of `priors.POLL_SHIFTS`, and the estimates of `priors.POLL_SDS` with log errors."""

    shifts: Floats
    shift_covariance: Floats
    sds: Floats
    log_sd_errors: Floats

    def of(self, polls: pd.DataFrame, expected: Floats) -> tuple[Floats, Floats]:
        """How far each poll puts its race from the `expected` level, and the covariance of their errors."""
        election, kept = _Election(polls, expected), 1 - self.shifts[_SHRINKAGE]
        covariance = (
            election.covariance(self.sds) + election.design @ self.shift_covariance @ election.design.T
        )
        return (election.miss - election.design @ self.shifts) / kept, covariance / kept**2

    def parameters(self, level: float) -> pd.DataFrame:
        errors = np.sqrt(self.shift_covariance.diagonal())
        sd_bounds = np.exp(normal_interval(np.log(self.sds), self.log_sd_errors, level))
        low, high = np.hstack([normal_interval(self.shifts, errors, level), sd_bounds])
        narrowing = np.append(errors / _SHIFT_SD, self.log_sd_errors * np.sqrt(2))
        return pd.DataFrame(
            {
                "parameter": [*priors.POLL_SHIFTS, *priors.POLL_SDS],
                "value": np.append(self.shifts, self.sds),
                "low": low,
                "high": high,
                "informed": narrowing < priors.INFORMED,
            }
        )


def _posterior(elections: list[_Election], log_sds: Floats) -> tuple[float, Floats, PollErrors]:
    """The negative log posterior with the shifts integrated out, its gradient, and the estimates there."""
    sds = np.exp(log_sds)
    covariances = [election.covariance(sds) for election in elections]
    inverses = [inv(covariance, assume_a="pos", check_finite=False) for covariance in covariances]
    precision, shift = np.diag(_SHIFT_SD**-2), _SHIFT_MEAN / _SHIFT_SD**2
    for election, inverse in zip(elections, inverses, strict=True):
        precision += election.design.T @ inverse @ election.design
        shift += election.design.T @ inverse @ election.miss
    uncertainty = np.linalg.inv(precision)
    shifts = uncertainty @ shift

    # Each sd is half-normal.
    prior = (sds / _SD_SCALE) ** 2
    cost = np.linalg.slogdet(precision)[1] + np.sum(((shifts - _SHIFT_MEAN) / _SHIFT_SD) ** 2)
    cost, gradient, information = cost / 2 + np.sum(prior / 2 - log_sds), prior - 1, np.diag(2 * prior)
    for election, covariance, inverse in zip(elections, covariances, inverses, strict=True):
        residual, weighted = election.miss - election.design @ shifts, inverse @ election.design
        solved = inverse @ residual
        cost += residual @ solved / 2 + np.log(np.linalg.cholesky(covariance).diagonal()).sum()
        unexplained = inverse - weighted @ uncertainty @ weighted.T - np.outer(solved, solved)
        gradient += sds**2 * np.tensordot(election.patterns, unexplained)
        # The average information of Gilmour, Thompson and Cullis (1995).
        effects = sds[:, None] ** 2 * (election.patterns @ solved)
        information += 2 * effects @ inverse @ effects.T
    errors = np.sqrt(np.linalg.inv(information).diagonal())
    return float(cost), gradient, PollErrors(shifts, uncertainty, sds, errors)


def fit_poll_errors(past: pd.DataFrame) -> PollErrors:
    """Restricted maximum likelihood with priors, on earlier polls that each have their race's `result`.

    The forecast weighs polls by their variances alone, so their errors are taken to be normal.
    """
    elections = [_Election(polls, ndtri(polls["result"].to_numpy())) for _, polls in past.groupby("year")]
    start = np.log(_SD_SCALE)
    # Steps in units of the starting point's standard errors need half as many evaluations.
    unit = _posterior(elections, start)[2].log_sd_errors

    def cost(step: Floats) -> tuple[float, Floats]:
        value, gradient, _ = _posterior(elections, start + unit * step)
        return value, unit * gradient

    bounds = [(-5 / one, 3 / one) for one in unit]
    best = minimize(
        cost, np.zeros(len(start)), jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 0.05}
    )
    return _posterior(elections, start + unit * best.x)[2]


def poll_averages(district: Integers, values: Floats, covariance: Floats) -> tuple[Integers, Floats, Floats]:
    """The polled districts, each one's average by generalised least squares, and the averages' covariance."""
    polled, place = np.unique(district, return_inverse=True)
    membership = np.eye(len(polled))[place]
    weights = cho_solve(cho_factor(covariance, check_finite=False), membership, check_finite=False)
    error = np.linalg.inv(membership.T @ weights)
    return polled, error @ (weights.T @ values), np.asarray(error, float)
