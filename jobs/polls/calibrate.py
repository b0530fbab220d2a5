"""Estimate the pooled method's constants from past cycles."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import softmax

from electorate.cluster.errors import InputError
from electorate.jobs.polls.constants import (
    FEWEST_CYCLES,
    Constants,
    PollErrors,
    SeatsCurve,
    built_in,
    constants_for,
)
from electorate.jobs.polls.history import PastCycles
from electorate.jobs.polls.pooled import PollFilter
from electorate.jobs.polls.settings import HOUSE_SEATS
from electorate.kernels.arrays import Floats

_FEWEST_ELECTIONS = 5
# Maximum likelihood puts a standard deviation at zero where polls are few. So each of these has a log-normal
# prior, which vanishes there: this is its median, and its logarithm has an sd of 1.
_PRIOR_MEDIANS = {"daily_drift": 0.001, "lean_sd": 0.01, "lean_half_life_days": 100, "poll_noise": 0.01}
_POPULATION_SD_MEDIAN = 0.01
_LOG_BOUNDS = (-4, 2.9)
# With this prior, a cycle's population effects come from its own polls alone.
_VAGUE_EFFECTS = {"population_sd": 0.1, "registered_effect": 0, "adults_effect": 0}
_DECIMALS = 6


def calibrate(history: PastCycles, left_out: Iterable[int | None]) -> list[Constants]:
    """One set of constants for each of `left_out`, where None leaves out nothing.

    Where enough elections came before the one left out, the polls of later ones are left out too.

    Raises:
        InputError: Too few elections remain.
    """
    filters = {year: PollFilter(history.polls(history.settings(year))) for year in history.polled_years()}

    @cache
    def poll_constants(cycles: tuple[int, ...]) -> dict[str, object]:
        chosen = [filters[year] for year in cycles]
        errors = estimate_errors(chosen)
        forecasts = [poll_filter(errors).share[-1] for poll_filter in chosen]
        misses = forecasts - history.elections["rep_share"][list(cycles)].to_numpy()
        shared_error = np.sqrt(np.mean(misses**2))
        return {**dict(errors), "shared_error": shared_error, "poll_cycles": " ".join(map(str, cycles))}

    sets = []
    for without in left_out:
        others = tuple(year for year in filters if year != without)
        earlier = tuple(year for year in others if without is None or year < without)
        cycles = earlier if len(earlier) > FEWEST_CYCLES else others
        _require_elections(FEWEST_CYCLES, len(cycles), without, "have polls. Add cycles to both files")
        values = {**dict(_seats_curve(history, without)), **poll_constants(cycles), "without": without}
        rounded = {
            name: round(value, _DECIMALS) for name, value in values.items() if isinstance(value, float)
        }
        sets.append(Constants.model_validate(values | rounded))
    return sets


def years_used(history: PastCycles) -> list[int]:
    """The elections that the constants learn from, each of which needs a set that leaves it out."""
    return sorted({*history.polled_years(), *map(int, _seats_curve(history, None).seat_cycles.split())})


def _seats_curve(history: PastCycles, without: int | None) -> SeatsCurve:
    if history.seats_since is None:
        return constants_for(without, built_in())
    return fit_seats_curve(history.elections.loc[history.seats_since :], without)


def estimate_errors(filters: Sequence[PollFilter]) -> PollErrors:
    """From the polls alone. Each poll informs drift, leans and noise, which get their posterior mode."""
    medians = np.array(list(_PRIOR_MEDIANS.values()))

    def errors_at(log_ratios: Floats) -> PollErrors:
        values = dict(zip(_PRIOR_MEDIANS, medians * np.exp(log_ratios), strict=True))
        return PollErrors(**values, **_VAGUE_EFFECTS)

    def cost(log_ratios: Floats) -> float:
        errors = errors_at(log_ratios)
        return float(log_ratios @ log_ratios / 2 - sum(one.log_likelihood(errors) for one in filters))

    best = minimize(cost, np.zeros(len(medians)), method="L-BFGS-B", bounds=[_LOG_BOUNDS] * len(medians))
    errors = errors_at(best.x)
    effects, covariances = zip(*(one(errors).effects() for one in filters), strict=True)
    return PollErrors(**dict(errors) | pool_effects(np.array(effects), np.array(covariances)))


def pool_effects(effects: Floats, covariances: Floats) -> dict[str, float]:
    """A random-effects meta-analysis of the cycles' effects of registered voters and of adults.

    A cycle shows each effect just once, which is too seldom to plug in an estimate. So the means, under a
    flat prior, are integrated out exactly, and the sd between cycles on a grid.

    Args:
        effects: (cycles, 2)
        covariances: (cycles, 2, 2) Of their errors.
    """
    log_ratios = np.linspace(*_LOG_BOUNDS, 70)
    between = (_POPULATION_SD_MEDIAN * np.exp(log_ratios)) ** 2
    precisions = np.linalg.inv(covariances + between[:, None, None, None] * np.eye(2))
    mean_covariances = np.linalg.inv(precisions.sum(axis=1))
    means = np.einsum("gij,gcjk,ck->gi", mean_covariances, precisions, effects)
    residuals = effects - means[:, None]
    restricted_deviance = (
        np.einsum("gci,gcij,gcj->g", residuals, precisions, residuals)
        - np.linalg.slogdet(precisions).logabsdet.sum(axis=1)
        - np.linalg.slogdet(mean_covariances).logabsdet
    )
    weights = softmax(-(restricted_deviance + log_ratios**2) / 2)
    mean = weights @ means
    error = np.sqrt(weights @ (mean_covariances.diagonal(axis1=1, axis2=2) + (means - mean) ** 2))
    return {
        "population_sd": np.sqrt(weights @ between),
        "registered_effect": mean[0],
        "adults_effect": mean[1],
        "registered_se": error[0],
        "adults_se": error[1],
    }


def _require_elections(fewest: int, found: int, without: int | None, what: str) -> None:
    if found < fewest:
        besides = "" if without is None else f" besides {without}"
        raise InputError(f"Calibration needs {fewest} elections{besides}, but only {found} {what}.")


def fit_seats_curve(elections: pd.DataFrame, without: int | None) -> SeatsCurve:
    """From `rep_share`, `rep_seats` and `seats_held`, indexed by year."""
    # An election's seats return as the seats held at the next one, so leaving it out drops both.
    dropped = [] if without is None else [without, without + 2]
    kept = elections.drop(index=dropped, errors="ignore").dropna(subset="seats_held")
    remedy = "have the seats held. Give a longer --house file, or an earlier --seats-since"
    _require_elections(_FEWEST_ELECTIONS, len(kept), without, remedy)
    points, held = 100 * (kept["rep_share"] - 0.5), kept["seats_held"] - HOUSE_SEATS / 2
    with_held = ("even_seats", "seats_per_point", "held_weight", "seats_sd")
    vote_only = ("vote_only_even_seats", "vote_only_seats_per_point", "vote_only_seats_sd")
    numbers = _line(kept["rep_seats"], points, held) + _line(kept["rep_seats"], points)
    return SeatsCurve(
        seat_cycles=" ".join(map(str, kept.index)), **dict(zip(with_held + vote_only, numbers, strict=True))
    )


def _line(seats: "pd.Series[float]", *predictors: "pd.Series[float]") -> list[float]:
    """Least-squares coefficients, then the root mean square error on each election when it is left out."""
    design = np.column_stack([np.ones(len(seats)), *predictors])
    inverse = np.linalg.pinv(design)
    coefficients = inverse @ seats.to_numpy(float)
    left_out_errors = (seats - design @ coefficients) / (1 - np.diag(design @ inverse))
    # Seats are whole numbers, so even a perfect line is off by the rounding.
    return [*coefficients, np.sqrt(max(np.mean(left_out_errors**2), 1 / 12))]
