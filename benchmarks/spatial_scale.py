"""Time and memory of the spatial model at K = 8, on simulated elections of national size and beyond.

Each case is one process that does the work of both submitter and worker, so its peak bounds either's.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from electorate.jobs.core.context import Context
from electorate.jobs.inputs.reader import Inputs
from electorate.jobs.runner.registry import MODELS
from electorate.jobs.spatial.settings import Settings
from electorate.jobs.spatial.simulate import simulated_precincts

TRUTH = np.array([np.full(8, 1 / 8), np.linspace(1.4, -1.4, 8), np.linspace(1.2, 0.7, 8)])
LIGHT = {"restarts": 10, "chains": 2, "draws": 500, "bootstrap": 20}
CASES = {
    "state": (17_500, 44, LIGHT),
    "own-midpoints": (17_500, 17_500, LIGHT),
    "nation": (175_000, 435, LIGHT),
    "nation-default": (175_000, 435, {}),
    "ten-nations": (1_750_000, 4350, LIGHT),
}


def fitted(precincts, districts, keys):
    table, context = simulated_precincts(0, districts, precincts, TRUTH), Context()
    began = time.process_time()
    result = MODELS["spatial"].fit("", Settings(precincts=table, clusters=8, **keys), Inputs(), context)
    return result, time.process_time() - began, context.timings


def measured(name):
    fitted(200, 10, LIGHT)
    result, seconds, stages = fitted(*CASES[name])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    error = np.abs(result["clusters"]["mean"] - TRUTH[1]).max()
    shares = ", ".join(f"{stage} {spent / sum(stages.values()):.0%}" for stage, spent in stages.items())
    return f"{name}: {seconds:.1f} s ({shares}); peak {peak:,.0f} MiB; means within {error:.4f} of the truth"


def main(names=tuple(CASES)):
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for line in pool.map(measured, names):
            print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
