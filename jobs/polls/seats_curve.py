"""Republican seats as a straight line in the national vote and the seats held."""

import numpy as np
import pandas as pd

from electorate.jobs.polls.constants import SeatsCurve, require_elections
from electorate.jobs.polls.settings import HOUSE_SEATS

_FEWEST_ELECTIONS = 5


def fit_seats_curve(elections: pd.DataFrame, without: int | None) -> SeatsCurve:
    """From `rep_share`, `rep_seats` and `seats_held`, indexed by year."""
    # An election's seats return as the seats held at the next one, so leaving it out drops both.
    dropped = [] if without is None else [without, without + 2]
    kept = elections.drop(index=dropped, errors="ignore").dropna(subset="seats_held")
    remedy = "have the seats held. Give a longer --house file, or an earlier --seats-since"
    require_elections(_FEWEST_ELECTIONS, len(kept), without, remedy)
    points, held = 100 * (kept["rep_share"] - 0.5), kept["seats_held"] - HOUSE_SEATS / 2
    with_held = ("even_seats", "seats_per_point", "held_weight", "seats_sd")
    vote_only = ("vote_only_even_seats", "vote_only_seats_per_point", "vote_only_seats_sd")
    numbers = _line(kept["rep_seats"], points, held) + _line(kept["rep_seats"], points)
    return SeatsCurve(
        seat_cycles=" ".join(map(str, kept.index)), **dict(zip(with_held + vote_only, numbers, strict=True))
    )


def seats_line(curve: SeatsCurve, seats_held: int | None) -> tuple[float, float, float]:
    """Seats at an even vote, seats for each further point, and the scatter about that line."""
    if seats_held is None:
        return curve.vote_only_even_seats, curve.vote_only_seats_per_point, curve.vote_only_seats_sd
    even_seats = curve.even_seats + curve.held_weight * (seats_held - HOUSE_SEATS / 2)
    return even_seats, curve.seats_per_point, curve.seats_sd


def _line(seats: "pd.Series[float]", *predictors: "pd.Series[float]") -> list[float]:
    """Least-squares coefficients, then the root mean square error on each election when it is left out."""
    design = np.column_stack([np.ones(len(seats)), *predictors])
    inverse = np.linalg.pinv(design)
    coefficients = inverse @ seats.to_numpy(float)
    left_out_errors = (seats - design @ coefficients) / (1 - np.diag(design @ inverse))
    # Seats are whole numbers, so even a perfect line is off by the rounding.
    return [*coefficients, np.sqrt(max(np.mean(left_out_errors**2), 1 / 12))]
