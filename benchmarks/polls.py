"""The pooled generic-ballot model against the same model in statsmodels, SciPy and PyMC."""

import warnings
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve

from benchmarks.timing import DATA, cpu_seconds, print_ratio
from electorate.jobs.api import fit
from electorate.jobs.polls.constants import built_in, constants_for
from electorate.jobs.polls.pooled import OUTLIER_CHANCE, PollFilter
from electorate.jobs.polls.simulate import simulate_cycle
from tests.jobs.polls.reference import days, joint_normal, noise_variance

POLLS = DATA / "polls"
CYCLES = {
    "2010": ("rcp_generic_ballot_2006_2016.csv", date(2010, 11, 2)),
    "2022": ("538_generic_polllist_2022_cycle.csv", date(2022, 11, 8)),
}


def state_space(polls, errors):
    """statsmodels' filter. As in ours, a lean moves only when its pollster polls."""
    from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

    firm, day, steps = 3 + pd.factorize(polls["pollster"])[0], days(polls), np.arange(len(polls))
    states = firm.max() + 1
    design = np.zeros((1, states, len(polls)))
    design[0, 0] = design[0, firm, steps] = 1
    design[0, 1:3] = [polls["population"] == "registered", polls["population"] == "adults"]
    kept = 0.5 ** (pd.Series(day).groupby(firm).diff().fillna(0).to_numpy()[1:] / errors.lean_half_life_days)
    transition = np.repeat(np.eye(states)[:, :, None], len(polls), axis=2)
    transition[firm[1:], firm[1:], steps[:-1]] = kept
    selection = np.zeros((states, 2, len(polls)))
    selection[0, 0, :-1] = errors.daily_drift * np.sqrt(np.diff(day))
    selection[firm[1:], 1, steps[:-1]] = errors.lean_sd * np.sqrt(1 - kept**2)
    model = KalmanFilter(1, states, 2)
    model.bind(polls["rep_share"].to_numpy(copy=True))
    model["design"], model["transition"], model["selection"] = design, transition, selection
    model["state_cov"], model["obs_cov"] = np.eye(2), noise_variance(polls, errors)[None, None]
    model.initialize_known(
        np.array([0.5, errors.registered_effect, errors.adults_effect, *[0] * (states - 3)]),
        np.diag(np.square([0.1, *errors.effect_sds, *[errors.lean_sd] * (states - 3)])),
    )
    return model


def cholesky_likelihood(residual, covariance):
    factor = cho_factor(covariance, check_finite=False)
    spread = np.log(2 * np.pi) * len(residual) / 2 + np.log(factor[0].diagonal()).sum()
    return -spread - residual @ cho_solve(factor, residual, check_finite=False) / 2


def likelihoods(name, polls, errors):
    """What calibration repeats. No side is charged for its set-up.

    These peers fit only normal errors, so ours is given no chance of an outlier, which saves it no work.
    """
    ours, expected = cpu_seconds(partial(PollFilter(polls).log_likelihood, errors, outlier_chance=0), 50)
    mean, _, _, covariance = joint_normal(polls, errors)
    peers = {
        "statsmodels": state_space(polls, errors).loglike,
        "SciPy Cholesky": partial(cholesky_likelihood, polls["rep_share"].to_numpy() - mean, covariance),
    }
    for peer, likelihood in peers.items():
        seconds, value = cpu_seconds(likelihood, 10)
        np.testing.assert_allclose(value, expected, rtol=1e-6)
        print_ratio(
            f"Likelihood of {len(polls):,} polls ({name}), {peer}", 1e3 * ours, 1e3 * seconds, 2, "ms"
        )


def pymc_sampler(polls, errors):
    """A call that samples the compiled model, with non-centred paths."""
    import nutpie
    import pymc as pm

    _, _, leans, _ = joint_normal(polls, errors)
    dates, on_date = np.unique(days(polls), return_inverse=True)
    asked = pd.get_dummies(polls["population"])[["registered", "adults"]].to_numpy(float)
    with pm.Model() as model:
        steps = errors.daily_drift * np.sqrt(np.diff(dates, prepend=0)) * pm.Normal("steps", shape=len(dates))
        national = pm.Normal("start", 0.5, 0.1) + steps.cumsum()
        lean = np.linalg.cholesky(leans) @ pm.Normal("leans", shape=len(polls))
        effects = pm.Normal("effects", [errors.registered_effect, errors.adults_effect], errors.effect_sds)
        expected = national[on_date] + lean + asked @ effects
        sound = pm.Normal.dist(expected, np.sqrt(noise_variance(polls, errors)))
        log_sound = np.log1p(-OUTLIER_CHANCE) + pm.logp(sound, polls["rep_share"].to_numpy())
        pm.Potential("polls", pm.math.logaddexp(log_sound, np.log(OUTLIER_CHANCE)))
        pm.Deterministic("latest", national[-1])
    return partial(
        nutpie.sample, nutpie.compile_pymc_model(model), chains=2, cores=1, seed=0, progress_bar=False
    )


def main():
    warnings.simplefilter("ignore", FutureWarning)
    for name, (file, day) in CYCLES.items():
        whole_fit = partial(fit, "polls", polls=POLLS / file, election_day=day)
        ours, result = cpu_seconds(whole_fit, 5)
        errors = constants_for(day.year, built_in())
        likelihoods(name, result["polls"], errors)
        if name == "2010":
            peer, draws = cpu_seconds(pymc_sampler(result["polls"], errors))
            share = result["summary"]["rep_share"].item()
            np.testing.assert_allclose(draws.posterior["latest"].mean(), share, atol=0.001)
            print_ratio("File to tables (2010), PyMC with nutpie, sampling alone", ours, peer, 2)
    for count in (5_000, 50_000):
        polls, _ = simulate_cycle(np.random.default_rng(0), day, count, pollsters=300, days=700)
        seconds, _ = cpu_seconds(partial(fit, "polls", polls=polls, election_day=day), 2)
        print(f"{count:,} simulated polls by 300 pollsters, whole fit: {seconds:.2f} s")


if __name__ == "__main__":
    main()
