import pandas as pd
import pytest

from electorate.jobs.api import fit
from electorate.jobs.polls.simulate import example

POLL = {
    "pollster": "Acme",
    "start_date": None,
    "end_date": "2026-10-01",
    "sample_size": 1000,
    "population": "lv",
    "dem": 45,
    "rep": 44,
}


@pytest.fixture
def fit_rows():
    """Fit polls that are each given by how they differ from a plain one."""

    def run(*rows, **keys):
        polls = pd.DataFrame([POLL | row for row in rows])
        return fit("polls", **{"polls": polls, "election_day": "2026-11-03", "as_of": "2026-11-02"} | keys)

    return run


@pytest.fixture
def simulated():
    """The example's plan keys."""
    return example()["example-polls"]
