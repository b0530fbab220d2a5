"""What spatial fits are held to: the log-posterior in plain NumPy and SciPy, and the best known modes."""

import json
from pathlib import Path

import numpy as np
from scipy.special import log_ndtr, logsumexp

# By election and K: the best of our own searches so far. A higher log-posterior should replace its entry.
BEST_KNOWN_MODES = json.loads(Path(__file__).with_name("best_known_modes.json").read_text())


def log_prior(mean, sd):
    normal = -(mean**2) / 200 - np.log(10 * np.sqrt(2 * np.pi))
    inverse_gamma = -2 * np.log(sd**2) - 1 / sd**2
    return np.sum(normal + inverse_gamma, axis=-1)


def scores(left_votes, right_votes, midpoint, weight, mean, sd):
    """The log chance that each precinct is in each cluster and votes as it did: (clusters, precincts)."""
    z = (midpoint - mean[:, None]) / sd[:, None]
    return np.log(weight)[:, None] + left_votes * log_ndtr(z) + right_votes * log_ndtr(-z)


def log_posterior(left_votes, right_votes, midpoint, weight, mean, sd):
    return logsumexp(scores(left_votes, right_votes, midpoint, weight, mean, sd), axis=0).sum() + log_prior(
        mean, sd
    )


def as_mixture(weight, mean, sd):
    """The same parameters in the kernels' coordinates."""
    return np.array([np.log(weight / weight.sum()), -mean / sd, 1 / sd])
