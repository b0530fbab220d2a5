"""Wall-clock time of each command on the simulated examples, against importing the main libraries."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from electorate.jobs.registry import MODELS

PROGRAMS = Path(sys.executable).parent
FIT_ALL = Path(__file__).resolve().parent.parent / "jobs" / "fit_all.py"
TINY = "restarts = 2\nchains = 2\ndraws = 500\nbootstrap = 0\nclusters = 2\n"


def seconds(folder, program, *arguments, repeats=3):
    environment = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/kernels"}
    spent = []
    for _ in range(repeats):
        began = time.perf_counter()
        subprocess.run(
            [PROGRAMS / program, *arguments], cwd=folder, env=environment, capture_output=True, check=True
        )
        spent.append(time.perf_counter() - began)
    return min(spent)


def main():
    with TemporaryDirectory() as folder:
        imports = seconds(folder, "python", "-c", "import dask.distributed, numba, pandas", repeats=5)
        print(f"Importing dask.distributed, numba and pandas: {imports:.2f} s")
        seconds(folder, "electorate", "init", ".", repeats=1)
        for model in MODELS:
            fit = (
                "dask-submit",
                FIT_ALL,
                "plan.toml",
                "--only",
                f"example-{model}",
                "--force",
                "--no-report",
            )
            cold, warm = seconds(folder, *fit, repeats=1), seconds(folder, *fit, repeats=2)
            print(
                f"The {model} example: {cold:.1f} s at first, then {warm:.2f} s, {warm / imports:.2f} times",
                flush=True,
            )
        Path(folder, "tiny.toml").write_text(
            f'[spatial.tiny]\nprecincts = "data/example-spatial/precincts.csv"\n{TINY}'
        )
        tiny = seconds(folder, "dask-submit", FIT_ALL, "tiny.toml", "--force", "--no-report")
        print(f"A tiny spatial fit: {tiny:.2f} s, {tiny / imports:.2f} times (target: at most 1.5)")
        for command in (
            "--help",
            "check plan.toml",
            "show results",
            "show results tiny clusters",
            "runs results",
            "report results",
        ):
            print(
                f"electorate {command}: {seconds(folder, 'electorate', *command.split()):.2f} s", flush=True
            )


if __name__ == "__main__":
    main()
