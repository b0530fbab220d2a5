"""Default spatial fits at K = 8, with their bootstrap, by this checkout and by another.

    git worktree add ../release b01c428
    python -m benchmarks.spatial_release ../release                  # the thesis's six elections
    python -m benchmarks.spatial_release ../release nation           # 175,000 simulated precincts

Each fit has a process of its own, and follows a tiny one that pays for imports and compiling.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.spatial import house_file
from benchmarks.spatial_scale import CASES, TRUTH
from benchmarks.timing import print_ratio
from electorate.jobs.spatial.simulate import simulated_precincts
from tests.jobs.spatial.reference import BEST_KNOWN_MODES

FIT = """
import sys, time
from electorate.jobs.api import fit
from electorate.jobs.spatial.simulate import simulated_precincts
fit("spatial", precincts=simulated_precincts(0), restarts=2, chains=2, draws=50, bootstrap=20)
began = time.process_time()
summary = fit("spatial", precincts=sys.argv[1], clusters=8)["summary"]
print(summary.assign(seconds=time.process_time() - began).iloc[0].to_json())
"""


def fitted_by(checkout, precincts):
    """The fit's summary, with its CPU seconds."""
    environment = os.environ | {"PYTHONPATH": str(Path(checkout, ".ci/typing")), "OMP_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output([sys.executable, "-c", FIT, precincts], env=environment))


def precincts_file(name, folder):
    if name in BEST_KNOWN_MODES:
        return house_file(*name.split("_"))
    precincts, districts, _ = CASES[name]
    path = Path(folder, f"{name}.parquet")
    simulated_precincts(0, districts, precincts, TRUTH).to_parquet(path)
    return path


def main(other, *names):
    with TemporaryDirectory() as folder:
        for name in names or BEST_KNOWN_MODES:
            precincts = precincts_file(name, folder)
            ours, theirs = (fitted_by(checkout, precincts) for checkout in (Path(__file__).parents[1], other))
            print_ratio(name, ours["seconds"], theirs["seconds"], 3)
            for figure in ("log_posterior", "held_out_log_likelihood", "min_ess", "max_rhat"):
                print(f"  {figure}: ours {ours[figure]:,.3f}, theirs {theirs[figure]:,.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
