"""What the forecast believes before it sees a state. Effects are on the probit scale."""

# Measured on every House race from 1976 to 2004 by benchmarks/forecast_priors.py.
RUNS_AGAIN = 0.88
TELLING_MARGIN = 0.15  # a winner by much more than this was nearly always the incumbent
INCUMBENCY = 0.13
PERSISTENCE = 0.81  # the part of a personal effect that is left after two years
PERSONAL_SD = 0.20
TRANSIENT_SD = 0.094
STATE_SWING_SD = 0.036
NATIONAL_SWING_SD = 0.030  # in vote share

# Chosen, and wide enough for a state's own votes to overrule.
INCUMBENCY_SD = 0.06
CONTEST_SD = 2.0
PLACE_SD = 0.1
PLACE_SD_WITHOUT_STATEWIDE = 0.4
LOG_SPREAD_SD = 0.5
RESPONSE_PER_GAP = 0.4  # to a midpoint that moves as far as two rivals usually stand apart
LOG_RESPONSE_SD = 1.0
SLOPE_SD = 0.2
NOISE_SD = 0.1
NOISE_DEGREES = 5.0
