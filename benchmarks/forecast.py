"""The forecast's race model against the same model in PyMC, and whole fits of growing size."""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import DATA, cpu_seconds, print_ratio
from electorate.jobs.api import fit
from electorate.jobs.core.context import Context
from electorate.jobs.forecast import priors
from electorate.jobs.forecast.leans import fit_leans
from electorate.jobs.forecast.load import load
from electorate.jobs.forecast.posterior import KEPT, draw_effects, sample_points
from electorate.jobs.forecast.races import LOG_SCALE_SD, race_model
from electorate.jobs.forecast.simulate import simulate_state
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.runner.plan import read_plan

PLAN = Path(__file__).parent.parent / "jobs/forecast.toml"


def pymc_sampler(model):
    """A call that samples the compiled model, non-centred, with transient effects integrated out."""
    import nutpie
    import pymc as pm

    races, contests = model.in_contest.shape
    with pm.Model() as peer:
        scales = pm.LogNormal("scales", np.log(model.typical_scales), LOG_SCALE_SD)
        level = (
            pm.Normal("contest_effect", 0, priors.CONTEST_SD, shape=contests)[model.in_contest.argmax(axis=1)]
            + scales[0] * model.midpoint
            + pm.Normal("incumbency", priors.INCUMBENCY, priors.INCUMBENCY_SD) * model.incumbent
            + scales[1] * (model.place_loading.toarray() @ pm.Normal("place", shape=races))
            + scales[2] * (model.personal_loading.toarray() @ pm.Normal("personal", shape=races))
        )
        pm.Normal(
            "level", level, pm.math.sqrt(scales[3] ** 2 + model.sampling_variance), observed=model.level
        )
    return partial(
        nutpie.sample, nutpie.compile_pymc_model(peer), chains=2, cores=1, seed=0, progress_bar=False
    )


def sample(model):
    points, ess = sample_points(Context(), model)
    return draw_effects(np.random.default_rng(0), model, points, 4000), ess


def against_pymc():
    from arviz_stats.base import array_stats

    plan = read_plan(str(PLAN), str(DATA))
    history = load(plan.fits["tx-2010"].settings, Inputs(plan.base)).history
    model = race_model(history, fit_leans(history, 4))
    ours, (effects, ess) = cpu_seconds(partial(sample, model), 3)
    compiling, sampler = cpu_seconds(partial(pymc_sampler, model))
    peer, trace = cpu_seconds(sampler)
    draws = np.log(trace.posterior["scales"].to_numpy())
    np.testing.assert_allclose(np.log(effects.scales).mean(axis=0), draws.mean(axis=(0, 1)), atol=0.15)
    peer_ess = array_stats.ess(np.moveaxis(draws, -1, 0), method="bulk").min()
    # Only the points that are kept reach the forecast.
    our_ess = min(ess, KEPT)
    print(f"Texas before 2010: ours {ours:.2f} s; nutpie {peer:.2f} s, after {compiling:.0f} s to compile")
    print_ratio("Per 100 effective draws, sampling alone", 100 * ours / our_ess, 100 * peer / peer_ess, 2)


def main():
    against_pymc()
    for districts, precincts in ((30, 15_000), (435, 175_000)):
        state = simulate_state(np.random.default_rng(0), districts=districts, precincts=precincts)
        seconds, result = cpu_seconds(
            partial(fit, "forecast", past=state.past(2024), next=state.ballot(2024))
        )
        print(
            f"{precincts:,} simulated precincts in {districts} districts, six contests: {seconds:.1f} s, "
            f"effective sample size {result.diagnostics['min_ess']:.0f}"
        )


if __name__ == "__main__":
    main()
