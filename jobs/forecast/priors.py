"""What the forecast believes before it sees the user's elections. Effects are on the probit scale."""

from typing import NamedTuple


class Normal(NamedTuple):
    mean: float
    sd: float


# Measured on every House race from 1976 to 2004 by benchmarks/forecast_priors.py.
RUNS_AGAIN = 0.88
TELLING_MARGIN = 0.15  # a winner by much more than this was nearly always the incumbent
INCUMBENCY = 0.13
INCUMBENCY_STEP_SD = 0.040  # from one election to the next
PERSISTENCE = 0.81  # the part of a personal effect that is left after two years
PERSONAL_SD = 0.20
TRANSIENT_SD = 0.094
STATE_SWING_SD = 0.036
NATIONAL_SWING_SD = 0.030  # in vote share
DEGREES = 7  # of the Student t that every error follows
MEAN_SEAT_SD = 0.0063  # in vote share: how far the mean seat's swing strays from the nation's

RESIDUAL_SD = (PERSONAL_SD**2 + TRANSIENT_SD**2) ** 0.5
CARRY = PERSISTENCE * (PERSONAL_SD / RESIDUAL_SD) ** 2

# Chosen, and wide enough for a state's own votes to overrule.
SLOPES = {
    "lean": Normal(1.0, 0.2),
    "incumbency": Normal(INCUMBENCY, 0.06),
    "challenged": Normal(0.0, 0.06),
    "carry": Normal(CARRY, 0.15),
    "open_carry": Normal(0.25, 0.15),
    "stale_carry": Normal(0.0, 0.15),
    "open_lean": Normal(0.0, 0.1),
    "first_term_incumbency": Normal(0.0, 0.06),
    "first_term_carry": Normal(0.0, 0.15),
    "incumbency_trend": Normal(0.0, 0.03),
    "lean_trend": Normal(0.0, 0.03),
}
CONTEST_SD = 2.0
SIMILAR_SD = 0.02
# About the spread of each trait among House districts, so that their slopes can share that sd.
TRAIT_UNITS = {"lean": 0.4, "carried": 0.1, "closeness": 0.35, "trend": 0.1, "turnout": 0.2}
NOISE_PRIOR_RACES = 10.0
RECENT_RACES = 300
# With no statewide contest, a race's residual holds its district's whole lean, which stays.
_LEAN_VARIANCE = TRAIT_UNITS["lean"] ** 2
CARRIES_WITHOUT_STATEWIDE = {
    name: Normal((_LEAN_VARIANCE + kept * RESIDUAL_SD**2) / (_LEAN_VARIANCE + RESIDUAL_SD**2), sd)
    for name, kept, sd in (("carry", CARRY, 0.05), ("open_carry", 0.0, 0.1))
}
# The votes would then credit incumbents with the lean that elected them.
INCUMBENCY_WITHOUT_STATEWIDE = Normal(INCUMBENCY, 0.01)
RESPONSE_PER_GAP = 0.4  # to a midpoint that moves as far as two rivals usually stand apart

# The errors of district polls. Chosen.
POLL_SHIFTS = {
    "poll_lean": Normal(0.0, 0.03),
    "partisan_shift": Normal(0.04, 0.04),
    "internal_shift": Normal(0.0, 0.03),
    "poll_shrinkage": Normal(0.1, 0.1),
}
POLL_SDS = {
    "poll_election_sd": 0.04,
    "poll_slope_sd": 0.1,
    "pollster_sd": 0.03,
    "poll_race_sd": 0.06,
    "poll_drift_sd": 0.06,
    "poll_noise_sd": 0.05,
}
# The part of the generic ballot's error that district polls repeat, beside their own.
SHARED_POLL_ERROR = 0.5

# A posterior that is not this much narrower than its prior mostly repeats it.
INFORMED = 0.7
