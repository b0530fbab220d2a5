import numpy as np
import pytest

from electorate.jobs import api
from electorate.jobs.forecast.simulate import simulate_state


@pytest.fixture(scope="session")
def state():
    return simulate_state(np.random.default_rng(1), (2020, 2022, 2024), districts=12, precincts=480)


@pytest.fixture(scope="session")
def forecast(state):
    """Forecast the state's 2024, with any keys replaced."""

    def run(**keys):
        given = {"past": state.past(2024), "next": state.ballot(2024), "swing": 0.0, "draws": 1000}
        return api.fit("forecast", **(given | keys))

    return run


@pytest.fixture(scope="session")
def usual(forecast):
    return forecast()
