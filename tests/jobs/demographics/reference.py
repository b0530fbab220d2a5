"""True answers and plan keys that the tests share with the benchmark."""

import tomllib

import numpy as np
from scipy.special import expit, logit

from tests.conftest import ROOT

PLAN = ROOT / "jobs/demographics.toml"


def planned(name, data):
    """The keys of one fit in jobs/demographics.toml, with its paths under `data`."""
    keys = tomllib.loads(PLAN.read_text())["demographics"][name]
    return {
        key: {**value, "path": data / value["path"]} if isinstance(value, dict) else value
        for key, value in keys.items()
    }


def mean_support(support, local_lean):
    """Each group's true support in `simulate`: its mean over the units' leans, by quadrature."""
    leans, weights = np.polynomial.hermite_e.hermegauss(15)
    return np.average(expit(logit(list(support)) + local_lean * leans[:, None]), axis=0, weights=weights)
