"""The blocs model against the post's method and batched NumPy, then at full size and beyond."""

import tomllib
import tracemalloc
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from scipy.sparse.linalg import eigsh

from benchmarks.timing import DATA, cpu_seconds, print_ratio
from electorate.jobs import api
from electorate.jobs.blocs.factors import Factors, static_svd
from electorate.jobs.blocs.load import load
from electorate.jobs.blocs.poisson import fit_poisson, sweeps
from electorate.jobs.blocs.settings import Settings
from electorate.jobs.blocs.simulate import simulate
from electorate.jobs.inputs.reader import Inputs

ROOT = Path(__file__).parent.parent
# The first is the bar for Philadelphia; the second is about what 100 plain sweeps reach.
DEVIANCES = (1_107_000, 1_105_370)
DIMENSIONS = 3
ONE_FIT = {"restarts": 1, "holdout": 0, "bootstrap": 0}


def dense(cells):
    """Votes and totals by precinct and candidate, and each candidate's time. A missing cell has no total."""
    place = cells.precinct * cells.candidates + cells.candidate
    votes, totals = np.zeros((2, cells.precincts, cells.candidates))
    votes.ravel()[place], totals.ravel()[place] = cells.votes, cells.totals
    return votes, totals, cells.decades[cells.period, None]


def dense_svd(votes, totals, rivals):
    """The same start as ours, the fastest dense way: from the top eigenvectors of the small Gram matrix."""
    seen = totals > 0
    values = votes + 1
    values /= totals + rivals
    np.log(values, out=values)
    values *= seen
    mean = values.sum(axis=0) / seen.sum(axis=0)
    values -= mean
    values *= seen
    squares, axes = eigsh(values.T @ values, DIMENSIONS, rng=0)
    sd = np.sqrt(squares / len(values))
    score = values @ axes / sd
    return Factors(score, np.zeros_like(score), axes * sd, mean)


def from_cells(cells, method):
    """A peer's sweeps, after its own layout and start."""
    votes, totals, time = dense(cells)
    return method(votes, totals, time, dense_svd(votes, totals, np.bincount(cells.race)[cells.race]))


def ours(cells):
    # A copy has none of the layouts that `cells` has cached.
    cells = replace(cells)
    return (sweep.factors for sweep in sweeps(cells, static_svd(cells, DIMENSIONS), dynamic=True))


def outer_rows(matrix):
    return (matrix[:, :, None] * matrix[:, None]).reshape(len(matrix), -1)


def numpy_sweeps(votes, totals, time, start):
    """Alternating Newton with no ridge, in which all the work on cells is matrix products and one exp."""
    precincts, loading, mean = np.hstack([start.score, start.trend]), start.loading, start.mean
    dimensions = loading.shape[1]
    ones, rate = np.ones((len(votes), 1)), np.empty_like(votes)

    def update_rate(left, right):
        np.multiply(np.exp(np.matmul(left, right.T, out=rate), out=rate), totals, out=rate)

    # Turns a precinct's (score, trend, 1) into a candidate's regressors (score + trend × time, 1).
    blend = np.zeros((len(mean), dimensions + 1, 2 * dimensions + 1))
    blend[:, :-1, :dimensions], blend[:, -1, -1] = np.eye(dimensions), 1
    blend[:, :-1, dimensions:-1] = time[:, :, None] * np.eye(dimensions)
    while True:
        design = np.hstack([loading, loading * time])
        full = np.column_stack([design, mean])
        update_rate(np.hstack([precincts, ones]), full)
        hessians = (rate @ outer_rows(design)).reshape(-1, 2 * dimensions, 2 * dimensions)
        precincts = precincts + np.linalg.solve(hessians, ((votes - rate) @ design)[..., None])[..., 0]
        design = np.hstack([precincts, ones])
        update_rate(design, full)
        hessians = (rate.T @ outer_rows(design)).reshape(-1, 2 * dimensions + 1, 2 * dimensions + 1)
        gradients = blend @ ((votes - rate).T @ design)[..., None]
        step = np.linalg.solve(blend @ hessians @ blend.swapaxes(1, 2), gradients)[..., 0]
        loading, mean = loading + step[:, :-1], mean + step[:, -1]
        yield Factors(precincts[:, :dimensions], precincts[:, dimensions:], loading, mean)


def glm_sweeps(votes, totals, time, start):
    """The post's method: a whole Poisson GLM for each precinct, then one for each candidate."""

    def glm(counts, exposure, design, offset):
        seen = exposure > 0
        offset = (np.log(exposure, where=seen, out=np.zeros(len(seen))) + offset)[seen]
        return sm.GLM(counts[seen], design[seen], sm.families.Poisson(), offset=offset).fit().params

    loading, mean = start.loading, start.mean
    while True:
        design = np.hstack([loading, loading * time])
        score, trend = np.hsplit(
            np.array([glm(*row, design, mean) for row in zip(votes, totals, strict=True)]), 2
        )
        designs = (sm.add_constant(score + trend * decades, prepend=False) for decades in time)
        fitted = np.array([glm(*column, 0) for column in zip(votes.T, totals.T, designs, strict=True)])
        loading, mean = fitted[:, :-1], fitted[:, -1]
        yield Factors(score, trend, loading, mean)


def time_to(deviance, cells, method):
    """The CPU time of just as many sweeps as `method(cells)` needs. Checking the deviance is not timed."""
    needed = next(n for n, factors in enumerate(method(cells), 1) if factors.deviance(cells) <= deviance)
    repeats = 1 + 60 // needed
    return cpu_seconds(lambda: list(islice(method(cells), needed)), repeats)[0], needed


def against_peers(cells):
    """Each side's time runs from the cells, through its layout and SVD start, to the deviance."""
    seconds, reached = cpu_seconds(lambda: list(islice(from_cells(cells, glm_sweeps), 3)))
    deviance = reached[-1].deviance(cells)
    own, needed = time_to(deviance, cells, ours)
    print_ratio(f"Post's method to {deviance:,.0f} ({needed} sweeps against 3)", own, seconds, target=100)

    for deviance in DEVIANCES:
        own, needed = time_to(deviance, cells, ours)
        peer, theirs = time_to(deviance, cells, partial(from_cells, method=numpy_sweeps))
        print_ratio(f"Batched NumPy to {deviance:,} ({needed} sweeps against {theirs})", own, peer, target=2)

    def converge():
        fresh = replace(cells)
        return fit_poisson(static_svd(fresh, DIMENSIONS), fresh, dynamic=True)

    seconds, end = cpu_seconds(converge, repeats=3)
    print(f"To convergence: deviance {end.deviance:,.0f} in {end.number} sweeps, {seconds:.2f} s")


def whole_fit(title, **keys):
    """Time a fit from the rows to the tables, then fit again to trace its memory, which slows it."""
    seconds, result = cpu_seconds(lambda: api.fit("blocs", **keys))
    tracemalloc.start()
    api.fit("blocs", **keys | ONE_FIT)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = result["summary"].iloc[0]
    filled = size["cells"] / size["precincts"] / size["candidates"]
    print(
        f"{title}: {size['precincts']:,} precincts, {size['candidates']:,} candidates, "
        f"{size['cells']:,} cells ({filled:.1%} of the grid); "
        f"{result.diagnostics['sweeps']:.0f} sweeps, converged {result.converged}; {seconds:.1f} s; "
        f"arrays peak at {peak / 2**20:,.0f} MiB, {peak / size['cells']:.0f} bytes a cell",
        flush=True,
    )


def main():
    selection = tomllib.loads((ROOT / "jobs" / "blocs.toml").read_text())["blocs"]["philadelphia"]["returns"]
    selection["path"] = str(DATA / selection["path"])
    against_peers(load(Settings(returns=selection), Inputs()).cells)
    whole_fit("The post's selection, one fit", returns=selection, **ONE_FIT)
    whole_fit("The post's selection, every default", returns=selection)
    whole_fit("All 3.3 million rows, one fit", returns=selection | {"where": {}}, **ONE_FIT)
    for precincts in (1_703, 17_030):
        state = simulate(precincts, years=tuple(range(2002, 2021, 2)), wide_races=2, local_offices=8)
        whole_fit("Simulated state, one fit", returns=state.returns, dimensions=2, blocs=3, **ONE_FIT)


if __name__ == "__main__":
    main()
