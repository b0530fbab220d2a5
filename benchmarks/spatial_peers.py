"""The spatial model as a careful user of SciPy and PyMC would write it, with log Φ once per midpoint."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, log_softmax

from tests.jobs.spatial.reference import log_prior


def objective_and_gradient(point, election):
    """Minus the log-posterior over softmax scores, intercepts and log slopes."""
    weight_scores, intercept, log_slope = point.reshape(3, -1)
    log_weight, slope = log_softmax(weight_scores), np.exp(log_slope)
    z = intercept[:, None] + slope[:, None] * election.midpoint
    log_left, log_right, log_bell = log_ndtr(z), log_ndtr(-z), -z * z / 2 - np.log(2 * np.pi) / 2
    scores = np.repeat(log_left, election.sizes, axis=1) * election.left_votes
    scores += np.repeat(log_right, election.sizes, axis=1) * election.right_votes + log_weight[:, None]
    peak = scores.max(axis=0)
    # The floor keeps exp out of its slow path for underflow.
    chance = np.exp(np.maximum(scores - peak, -500))
    total = chance.sum(axis=0)
    chance /= total
    mean = -intercept / slope
    pull = election.by_race(chance * election.left_votes) * np.exp(log_bell - log_left)
    pull -= election.by_race(chance * election.right_votes) * np.exp(log_bell - log_right)
    gradient = [
        chance.sum(axis=1) - len(total) * np.exp(log_weight),
        pull.sum(axis=1) + mean / slope / 100,
        slope * (pull @ election.midpoint) + mean**2 / 100 + 4 - 2 * slope**2,
    ]
    return -(peak.sum() + np.log(total).sum() + log_prior(mean, 1 / slope)), -np.concatenate(gradient)


def lbfgs(mixture, election):
    start = np.concatenate([mixture[0], mixture[1], np.log(mixture[2])])
    with np.errstate(all="ignore"):
        return -minimize(objective_and_gradient, start, (election,), "L-BFGS-B", jac=True).fun


def compiled_nutpie(election, mode):
    """In the coordinates where the posterior is nearly Gaussian, which suit NUTS best too."""
    import nutpie
    import pymc as pm
    import pytensor.tensor as pt
    from pymc.distributions.dist_math import normal_lcdf

    clusters = (len(mode) + 1) // 3
    race = np.repeat(np.arange(len(election.sizes)), election.sizes)
    with pm.Model() as model:
        point = pm.Flat("point", shape=3 * clusters - 1)
        log_weight = pt.special.log_softmax(pt.concatenate([[0.0], point[: clusters - 1]]), axis=0)
        intercept, slope = point[clusters - 1 : 2 * clusters - 1], point[2 * clusters - 1 :]
        z = intercept + slope * election.midpoint[:, None]
        scores = (
            log_weight
            + election.left_votes[:, None] * normal_lcdf(0, 1, z)[race]
            + election.right_votes[:, None] * normal_lcdf(0, 1, -z)[race]
        )
        prior_and_jacobian = (log_weight - (intercept / slope) ** 2 / 200 - slope**2).sum()
        pm.Potential("posterior", pm.math.logsumexp(scores, axis=1).sum() + prior_and_jacobian)
    return nutpie.compile_pymc_model(model, initial_points={"point": mode}, jitter_rvs=set())


def nutpie_draws(compiled, draws):
    """(chains, draws, dimensions), with low-rank adaptation. One long chain pays for warm-up only once."""
    import nutpie

    trace = nutpie.sample(
        compiled,
        draws=draws,
        tune=300,
        chains=1,
        cores=1,
        seed=0,
        progress_bar=False,
        low_rank_modified_mass_matrix=True,
    )
    return trace.posterior["point"].to_numpy()
