"""Wall-clock time of each interface on the simulated examples, against importing the main libraries."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from electorate.jobs.runner.registry import MODELS

PROGRAMS = Path(sys.executable).parent
FIT_ALL = Path(__file__).resolve().parent.parent / "jobs" / "fit_all.py"
TINY = "restarts = 2\nchains = 2\ndraws = 500\nbootstrap = 0\nclusters = 2\n"
IMPORTS = "import dask.distributed, numba, pandas"
# What any spatial fit must do before it can start: load ArviZ, and have Numba set itself up.
LIBRARIES = f"{IMPORTS}, arviz_stats.base; numba.core.registry.cpu_target.target_context.refresh()"
THROUGH_API = """
import sys, time
from electorate.jobs import api
from electorate.jobs.runner.registry import MODELS
results = {}
for model in MODELS.values():
    for name, keys in model.example().items():
        for _ in range(2):
            began = time.perf_counter()
            results[name] = api.fit(model.name, upstream=results, **keys)
        print(f"api.fit of {name}, a second call in the process: {time.perf_counter() - began:.2f} s")
"""
COMMANDS = (
    "--help",
    "init again",
    "check plan.toml",
    "fit plan.toml --force",
    "fit plan.toml",
    "show results",
    "show results tiny clusters",
    "runs results",
    "diff results",
    "report results",
    "prune results --keep 1",
)


def run(folder, program, *arguments, **options):
    environment = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/kernels"}
    # An installed package has its bytecode on disk, as the libraries do.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    subprocess.run([PROGRAMS / program, *arguments], cwd=folder, env=environment, check=True, **options)


def seconds(folder, *command, repeats=3):
    spent = []
    for _ in range(repeats):
        began = time.perf_counter()
        run(folder, *command, capture_output=True)
        spent.append(time.perf_counter() - began)
    return min(spent)


def main():
    with TemporaryDirectory() as folder:
        seconds(folder, "electorate", "init", ".", repeats=1)
        submit = ("dask-submit", FIT_ALL, "--force", "--no-report")
        for model in MODELS:
            fit = (*submit, "plan.toml", "--only", f"example-{model}")
            cold, warm = seconds(folder, *fit, repeats=1), seconds(folder, *fit, repeats=2)
            print(f"dask-submit of the {model} example: {cold:.1f} s at first, then {warm:.2f} s", flush=True)
        run(folder, "python", "-c", THROUGH_API)

        Path(folder, "tiny.toml").write_text(
            f'[spatial.tiny]\nprecincts = "data/example-spatial/precincts.csv"\n{TINY}'
        )
        imports = seconds(folder, "python", "-c", IMPORTS, repeats=5)
        libraries = seconds(folder, "python", "-c", LIBRARIES, repeats=5)
        tiny = seconds(folder, *submit, "tiny.toml", repeats=5)
        print(f"Importing dask.distributed, numba and pandas: {imports:.2f} s")
        print(f"With ArviZ and Numba's set-up: {libraries:.2f} s, {libraries / imports:.2f} times")
        print(f"A tiny spatial fit: {tiny:.2f} s, {tiny / imports:.2f} times")
        for command in COMMANDS:
            print(
                f"electorate {command}: {seconds(folder, 'electorate', *command.split()):.2f} s", flush=True
            )


if __name__ == "__main__":
    main()
