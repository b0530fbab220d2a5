"""The spatial model against NumPy, SciPy and PyMC with nutpie, on Texas 2008 at K = 4."""

import time
from functools import partial
from timeit import timeit

import numpy as np
from scipy.optimize import minimize

from benchmarks import spatial_peers
from benchmarks.timing import DATA, cpu_seconds, print_ratio
from electorate.jobs.core.context import Context, random_stream
from electorate.jobs.core.sampling import diagnosed, sample_posterior
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.spatial.election import ElectionArrays
from electorate.jobs.spatial.load import load
from electorate.jobs.spatial.mixture import from_powell, to_parameters, to_powell, to_sampler
from electorate.jobs.spatial.search import random_starts
from electorate.jobs.spatial.settings import Settings
from electorate.jobs.spatial.solve import free_parameters, solve
from electorate.kernels.powell import maximise
from electorate.kernels.spatial_density import log_posterior
from electorate.kernels.target import log_densities
from tests.jobs.spatial import reference

CLUSTERS, WANTED_ESS = 4, 4000
# The thesis's recipe, as `recipe = "thesis"` runs it: 10 chains of 10,000 steps.
THESIS_STEPS = 100_000


def house_file(state, year):
    return DATA / f"nahm/{state}_data/{state}_{year}/precline_{state}_house_{year}.csv"


def house_election(state, year):
    settings = Settings(precincts=house_file(state, year))
    return settings, ElectionArrays.of(load(settings, Inputs()).precincts)


def per_call(*timed):
    """The least µs for each (function, calls). They take turns, so a busy spell slows them alike."""
    turns = [
        [1e6 * timeit(function, timer=time.process_time, number=calls) / calls for function, calls in timed]
        for _ in range(50)
    ]
    return np.min(turns, axis=0)


def main():
    settings, election = house_election("tx", 2008)
    ours, solution = cpu_seconds(lambda: solve(Context(), settings, election, CLUSTERS, "k4"), repeats=3)
    best = solution.best
    columns = (election.left_votes, election.right_votes, np.repeat(election.midpoint, election.sizes))
    starts = [
        random_starts(random_stream(0, "k4-restart", index), election, 1, CLUSTERS)[0] for index in range(200)
    ]

    parameters = to_parameters(best.mixture)
    target, mode = election.anchored(best.mixture), to_sampler(best.mixture)
    compiled_call = partial(log_densities, target, mode[None])
    plain_call = partial(reference.log_posterior, *columns, *parameters)
    log_jacobian = np.log(parameters[0] * parameters[2] ** 4).sum()
    assert np.isclose(compiled_call()[0] - log_jacobian, plain_call(), rtol=1e-7)
    kernel, plain = per_call((compiled_call, 200), (plain_call, 5))
    print_ratio("The chains' log-posterior, called from Python", kernel, plain, 100, "µs")

    sampling, sample = cpu_seconds(
        lambda: sample_posterior(
            Context(), "k4", target, mode, free_parameters, settings.chains, settings.draws
        ),
        3,
    )
    compiling, compiled = cpu_seconds(lambda: spatial_peers.compiled_nutpie(election, mode))
    nuts, points = cpu_seconds(lambda: spatial_peers.nutpie_draws(compiled, draws=4000))
    peer = diagnosed(free_parameters(points))
    gap = np.abs(peer.parameters.mean(axis=(0, 1)) - sample.parameters.mean(axis=(0, 1)))
    assert (gap < 0.2 * sample.parameters.std(axis=(0, 1))).all(), "the samplers disagree"
    speed, peer_speed = sample.ess.min() / sampling, peer.ess.min() / nuts
    print(f"Effective draws per CPU-second: ours {speed:,.0f}, nutpie {peer_speed:,.0f}")
    print_ratio(
        "Sampling, per effective draw",
        1e3 / speed,
        1e3 / peer_speed,
        25,
        "ms",
    )

    searching, reached = cpu_seconds(lambda: max(spatial_peers.lbfgs(start, election) for start in starts))
    print(
        f"Peer: L-BFGS {searching:.1f} s, {best.log_posterior - reached:.2f} short; build {compiling:.1f} s"
    )
    for ess in (solution.sample.ess.min(), WANTED_ESS):
        pipeline = searching + compiling + ess / peer_speed
        print_ratio(f"Search and sampling, the peer stopping at ESS {ess:,.0f}", ours, pipeline, 50)

    objective = election.powell_target
    own, _ = cpu_seconds(
        lambda: [maximise(objective, to_powell(start), np.eye(3 * CLUSTERS)) for start in starts], 2
    )

    def scipy_powell(function, count):
        with np.errstate(all="ignore"):
            return [minimize(function, to_powell(start), method="Powell") for start in starts[:count]]

    wrapped, _ = cpu_seconds(
        lambda: scipy_powell(lambda x: -log_posterior(election.votes, from_powell(x)), 20)
    )
    print_ratio(
        "200 Powell starts, against SciPy's on our log-posterior, scaled up from 20", own, 10 * wrapped
    )

    few, _ = cpu_seconds(
        lambda: scipy_powell(lambda x: -reference.log_posterior(*columns, *to_parameters(from_powell(x))), 10)
    )
    print_ratio(
        "The thesis's recipe in NumPy, scaled up from 10 starts", ours, 20 * few + THESIS_STEPS * plain / 1e6
    )


if __name__ == "__main__":
    main()
