"""Simulated polls of a known national share."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from electorate.jobs.polls.constants import PollErrors
from electorate.jobs.polls.settings import POPULATIONS

ERRORS = PollErrors(
    daily_drift=0.0015,
    lean_sd=0.013,
    lean_half_life_days=80,
    poll_noise=0.005,
    population_sd=0.005,
    registered_effect=-0.015,
    adults_effect=-0.03,
)
_DECIDED = 0.88


def simulate_cycle(
    random: np.random.Generator,
    election_day: date,
    polls: int = 150,
    pollsters: int = 12,
    days: int = 300,
    errors: PollErrors = ERRORS,
    shared_error: float = 0.013,
) -> tuple[pd.DataFrame, float]:
    """Polls from the `days` before an election, and that election's Republican two-party share."""
    path = random.normal(0.5, 0.02) + np.cumsum(random.normal(0, errors.daily_drift, days + 1))
    lean = random.normal(0, errors.lean_sd, (days, pollsters))
    kept = 0.5 ** (1 / errors.lean_half_life_days)
    for today in range(1, days):
        lean[today] = kept * lean[today - 1] + np.sqrt(1 - kept**2) * lean[today]
    effect = np.append(0, random.normal([errors.registered_effect, errors.adults_effect], errors.effect_sds))
    # Each pollster is in the field for at most one three-day spell at a time.
    spell, pollster = np.divmod(
        np.sort(random.choice(days // 3 * pollsters, polls, replace=False)), pollsters
    )
    day = 3 * spell + 2
    population = random.choice(len(POPULATIONS), polls, p=[0.5, 0.4, 0.1])
    size = random.integers(600, 2000, polls)
    decided = random.binomial(size, _DECIDED)
    share = path[day] + lean[day, pollster] + effect[population] + random.normal(0, errors.poll_noise, polls)
    rep = random.binomial(decided, share)
    end = pd.Timestamp(election_day) - pd.to_timedelta(days - day, unit="D")
    table = pd.DataFrame(
        {
            "pollster": [f"Simulated {number + 1:02}" for number in pollster],
            "start_date": (end - pd.Timedelta(days=2)).strftime("%Y-%m-%d"),
            "end_date": end.strftime("%Y-%m-%d"),
            "sample_size": size,
            "population": np.array(POPULATIONS)[population],
            "dem": (100 * (decided - rep) / size).round(1),
            "rep": (100 * rep / size).round(1),
        }
    )
    return table, float(path[-1] + random.normal(0, shared_error))


def example() -> dict[str, dict[str, Any]]:
    election_day = date(2024, 11, 5)
    polls, _ = simulate_cycle(np.random.default_rng(2010), election_day)
    keys = {
        "polls": polls,
        "election_day": election_day.isoformat(),
        "as_of": "2024-10-15",
        "seats_held": 222,
    }
    return {"example-polls": keys}
