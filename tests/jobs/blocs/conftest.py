import pytest

from electorate.jobs import api
from electorate.jobs.blocs.simulate import simulate


@pytest.fixture(scope="session")
def planted():
    return simulate()


@pytest.fixture(scope="session")
def fit():
    """One fit of the planted map's shape, with no refits unless they are asked for."""

    def run(returns, **keys):
        quick = {"dimensions": 2, "blocs": 3, "restarts": 1, "holdout": 0, "bootstrap": 0}
        return api.fit("blocs", returns=returns, **quick | keys)

    return run


@pytest.fixture(scope="session")
def full(planted, fit):
    return fit(planted.returns, restarts=3, holdout=0.1, bootstrap=20)
