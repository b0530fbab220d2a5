"""Estimate the pooled method's constants from past cycles."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import minimize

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


# For each constant: the unit that the search moves in, then its start and bounds in that unit.
# The likelihood is flat at a standard deviation of zero, where a search would stick.
_SEARCH = {
    "daily_drift": (0.001, 1, 0.05, 20),
    "lean_sd": (0.01, 1, 0.05, 20),
    "lean_half_life_days": (100, 1, 0.05, 100),
    "poll_noise": (0.01, 1, 0.05, 20),
    "population_sd": (0.01, 1, 0.05, 20),
    "registered_effect": (0.01, 0, -20, 20),
    "adults_effect": (0.01, 0, -20, 20),
}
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
        errors = _likeliest_errors(chosen)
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


def _likeliest_errors(filters: Sequence[PollFilter]) -> PollErrors:
    """Maximum marginal likelihood, on the polls alone."""
    units, start, *bounds = np.array(list(_SEARCH.values())).T

    def errors_at(point: Floats) -> PollErrors:
        return PollErrors(**dict(zip(_SEARCH, point * units, strict=True)))

    def cost(point: Floats) -> float:
        errors = errors_at(point)
        return -sum(poll_filter.log_likelihood(errors) for poll_filter in filters)

    best = minimize(cost, start, method="L-BFGS-B", bounds=list(zip(*bounds, strict=True)))
    return errors_at(best.x)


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
