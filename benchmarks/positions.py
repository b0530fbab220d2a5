"""The positions sampler against nutpie on the same model, and its cost for each cell at national size.

Both get the pilot's variances and mixture, start from its state, and are judged by the same quantities: each
district's median and lean, and the variance between precincts. Compiling is not counted.
"""

import resource
import sys

import numpy as np

import electorate
from benchmarks.timing import DATA, cpu_seconds, print_ratio
from electorate.jobs.core.context import Context
from electorate.jobs.core.sampling import diagnosed
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.positions.districts import districts_of, summaries
from electorate.jobs.positions.leans import sample_leans
from electorate.jobs.positions.load import load
from electorate.jobs.positions.panel import panel_of
from electorate.jobs.positions.pilot import run_pilots
from electorate.jobs.positions.settings import Settings
from electorate.jobs.positions.simulate import example
from electorate.kernels.positions import LOADING_SD, averaged, variances

OHIO = {
    "path": str(DATA / "ballots/2022-oh-local-precinct-general.zip"),
    "where": {
        "office": [
            *("US SENATE", "GOVERNOR", "ATTORNEY GENERAL", "SECRETARY OF STATE", "AUDITOR OF STATE"),
            *("TREASURER OF STATE", "US HOUSE", "STATE HOUSE", "STATE SENATE"),
        ]
    },
}


def compiled_nutpie(pilot):
    """With one year, each precinct's own position and cluster are integrated out, which helps NUTS."""
    import nutpie
    import pymc as pm

    cells, prior, state = pilot.cells, pilot.prior, pilot.state
    variance, closeness = variances(cells, prior)
    precinct = np.repeat(np.arange(len(closeness)), np.diff(cells.starts))
    weight, mean, sd = prior.mixture
    with pm.Model() as model:
        levels = pm.Normal("levels", cells.level_mean, cells.level_sd)
        loadings = pm.Normal("loadings", 1, LOADING_SD, shape=len(state.loadings))
        voted = pm.Flat("voted", shape=len(closeness))
        spread = np.sqrt(sd[:, None] ** 2 + 1 / closeness)
        gaps = (voted - levels[cells.region.astype(int)] - mean[:, None]) / spread
        pm.Potential(
            "mixture", pm.math.log((weight[:, None] / spread * pm.math.exp(-0.5 * gaps**2)).sum(axis=0)).sum()
        )
        residual = (
            cells.probit
            - levels[cells.level.astype(int)]
            + loadings[cells.contest.astype(int)] * voted[precinct]
        )
        log_kernel = pm.math.log(1 + residual**2 / (prior.degrees * variance))
        pm.Potential("votes", -(prior.degrees + 1) / 2 * log_kernel.sum())
    start = {name: getattr(state, name) for name in ("levels", "loadings", "voted")}
    return nutpie.compile_pymc_model(model, initial_points=start, jitter_rvs=set())


def against_nutpie(draws=600):
    import nutpie

    [returns] = load(Settings(returns=OHIO), Inputs()).values()
    panel = panel_of(returns.votes)
    [pilot], _ = run_pilots(Context(), [panel], 4, 200)
    rows, voters = summaries(districts_of(panel, {}), pilot.positions), panel.voters[0]
    sample_leans(Context(), [panel], [pilot], [rows], 2, 20)
    ours, [leans] = cpu_seconds(lambda: sample_leans(Context(), [panel], [pilot], [rows], 10, 300))
    our_draws = np.hstack([leans.draws, leans.between])
    our_ess = diagnosed(our_draws.reshape(10, 300, -1)).ess

    compiled = compiled_nutpie(pilot)
    options = {"draws": draws, "tune": 300, "chains": 1, "cores": 1, "seed": 0, "progress_bar": False}
    peer, trace = cpu_seconds(lambda: nutpie.sample(compiled, save_warmup=False, **options))
    names = ("levels", "loadings", "voted")
    peer_draws = []
    for values in zip(*(trace.posterior[name].to_numpy()[0] for name in names), strict=True):
        seen = averaged(pilot.cells, pilot.state._replace(**dict(zip(names, values, strict=True))))
        peer_draws.append([*(rows @ seen.ravel()), np.cov(seen[0], aweights=voters, ddof=0)])
    peer_draws = np.array(peer_draws)
    peer_ess = diagnosed(peer_draws[None]).ess
    gap = np.abs(our_draws.mean(axis=0) - peer_draws.mean(axis=0)) / our_draws.std(axis=0)
    print(
        f"Ohio 2022, {len(pilot.cells.probit):,} cells. Means differ by at most {gap.max():.2f} sd, and sds "
        f"by a median factor of {np.median(our_draws.std(axis=0) / peer_draws.std(axis=0)):.3f}. CPU: ours "
        f"{ours:.1f} s, nutpie {peer:.1f} s."
    )
    for name, pick in (("worst", np.min), ("median", np.median)):
        print_ratio(
            f"CPU for an effective draw, {name} quantity", ours / pick(our_ess), peer / pick(peer_ess), 50
        )


def national():
    electorate.fit("positions", **example()["example-positions"])
    costs = []
    for name, returns in (("Ohio", OHIO), ("National", str(DATA / "national/*.csv.gz"))):
        seconds, result = cpu_seconds(lambda returns=returns: electorate.fit("positions", returns=returns))
        summary = result["summary"].iloc[0]
        costs.append(seconds / summary.cells)
        print(
            f"{name}: {summary.precincts:,} precincts, {summary.cells:,} cells, {seconds:.0f} CPU s, R-hat "
            f"{summary.max_rhat:.4f}, peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} "
            "GiB",
            flush=True,
        )
    print(f"Time for each cell, national over Ohio: {costs[1] / costs[0]:.2f} (target 1.5 at most)")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("against_nutpie", "national"):
        globals()[part]()
