"""Estimate the pooled method's constants from past cycles."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.polls.constants import FEWEST_CYCLES, Constants, PollErrors
from electorate.jobs.polls.history import History
from electorate.jobs.polls.pooled import PollFilter
from electorate.jobs.polls.screening import screened
from electorate.jobs.polls.settings import HOUSE_SEATS
from electorate.kernels.compiler import Floats

FEWEST_SEAT_CYCLES = 5
# Each constant's typical size is both its start and the unit that the optimiser moves in.
_TYPICAL = PollErrors(
    daily_drift=0.001,
    pollster_sd=0.01,
    poll_noise=0.01,
    population_sd=0.01,
    registered_effect=-0.01,
    adults_effect=-0.01,
).model_dump()
_MOST_UNITS = 20
_DECIMALS = 6


def calibrate(history: History, left_out: Iterable[int | None], seats_since: int) -> list[Constants]:
    """One set of constants for each of `left_out`, where None leaves out nothing.

    Raises:
        InputError: Too few elections remain.
    """
    filters = {
        year: PollFilter(screened(history.rows, history.settings(year), Inputs()))
        for year in history.polled_years()
    }
    by_cycles: dict[tuple[int, ...], dict[str, float]] = {}
    sets = []
    for without in left_out:
        cycles = tuple(year for year in filters if year != without)
        _require(FEWEST_CYCLES, cycles, without, "have polls. Add cycles to the polls and the results")
        if cycles not in by_cycles:
            by_cycles[cycles] = _poll_constants(
                [filters[year] for year in cycles], history.elections["rep_share"][list(cycles)].to_numpy()
            )
        elections = _seat_cycles(history.elections, without, seats_since)
        numbers = by_cycles[cycles] | _seat_constants(elections)
        sets.append(
            Constants(
                without=without,
                poll_cycles=" ".join(map(str, cycles)),
                seat_cycles=" ".join(map(str, elections.index)),
                **{name: round(float(value), _DECIMALS) for name, value in numbers.items()},
            )
        )
    return sets


def years_used(history: History, seats_since: int) -> list[int]:
    """The elections that the constants learn from, each of which needs a set that leaves it out."""
    seat_cycles = _seat_cycles(history.elections, None, seats_since).index
    return sorted({*history.polled_years(), *seat_cycles})


def _require(fewest: int, years: Sequence[int], without: int | None, what: str) -> None:
    if len(years) < fewest:
        besides = "" if without is None else f" besides {without}"
        raise InputError(f"Calibration needs {fewest} elections{besides}, but only {len(years)} {what}.")


def _poll_constants(filters: Sequence[PollFilter], results: Floats) -> dict[str, float]:
    """Maximum marginal likelihood on the polls alone; the results then show the shared error."""

    def errors_at(units: Floats) -> PollErrors:
        # The likelihood is even in each standard deviation, so the search may cross zero freely.
        sized = zip(_TYPICAL.items(), units, strict=True)
        return PollErrors(**{name: size * (abs(unit) if size > 0 else unit) for (name, size), unit in sized})

    def cost(units: Floats) -> float:
        errors = errors_at(units)
        return -sum(poll_filter(errors).log_likelihood for poll_filter in filters)

    start = np.ones(len(_TYPICAL))
    # The polls say nothing of a population that none of them sampled, so such an effect stays at zero.
    start[[size < 0 for size in _TYPICAL.values()]] = 0
    best = minimize(cost, start, method="L-BFGS-B", bounds=[(-_MOST_UNITS, _MOST_UNITS)] * len(start))
    errors = errors_at(best.x)
    misses = np.array([poll_filter(errors).share[-1] for poll_filter in filters]) - results
    return errors.model_dump() | {"shared_error": float(np.sqrt(np.mean(misses**2)))}


def _seat_cycles(elections: pd.DataFrame, without: int | None, since: int) -> pd.DataFrame:
    # An election's seats return as the seats held at the next one, so leaving it out drops both.
    dropped = [] if without is None else [without, without + 2]
    kept = elections.loc[since:].drop(index=dropped, errors="ignore").dropna(subset="seats_held")
    remedy = f"since {since} have the seats held. Give --house, or more results"
    _require(FEWEST_SEAT_CYCLES, kept.index.tolist(), without, remedy)
    return kept


def _seat_constants(elections: pd.DataFrame) -> dict[str, float]:
    seats = elections["rep_seats"].to_numpy(float)
    points = 100 * (elections["rep_share"].to_numpy(float) - 0.5)
    held = elections["seats_held"].to_numpy(float) - HOUSE_SEATS / 2
    with_held = ("even_seats", "seats_per_point", "held_weight", "seats_sd")
    vote_only = ("vote_only_even_seats", "vote_only_seats_per_point", "vote_only_seats_sd")
    return dict(zip(with_held + vote_only, _line(seats, points, held) + _line(seats, points), strict=True))


def _line(seats: Floats, *predictors: Floats) -> list[float]:
    """Least-squares coefficients, then the root mean square error on each election when it is left out."""
    design = np.column_stack([np.ones(len(seats)), *predictors])
    inverse = np.linalg.pinv(design)
    coefficients = inverse @ seats
    left_out_errors = (seats - design @ coefficients) / (1 - np.diag(design @ inverse))
    # Seats are whole numbers, so even a perfect line is off by the rounding.
    return [*coefficients, max(np.sqrt(np.mean(left_out_errors**2)), np.sqrt(1 / 12))]
