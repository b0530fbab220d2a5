import pytest

from electorate.jobs.swing.simulate import VOTES, simulate


@pytest.fixture
def quick():
    """The keys of a small fit with cheap learners."""
    panel, predictors = simulate(respondents=900, predictors=7)
    return {
        "survey": panel,
        "votes": VOTES,
        "predictors": predictors,
        "learners": ["probit", "interaction_network"],
        "folds": 3,
        "repeats": 1,
        "permutations": 2,
        "bootstrap": 40,
        "gam_knots": [4],
        "gam_ridge": [1],
    }
