"""A long plan of simulated elections on one worker and on two, with real processes.

`python -m benchmarks.cluster FITS` shortens the plan.
"""

import re
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from electorate.cluster.tasks import Tasks
from electorate.jobs.runner.fitter import FANNED_OUT
from electorate.jobs.spatial.simulate import simulated_precincts
from tests.cluster.processes import PROGRAMS, Processes

STATES, PRECINCTS_PER_DISTRICT = 50, 400
EMPTY_TASKS = 2000
# As in the Helm chart.
QUIET = {
    "DASK_DISTRIBUTED__ADMIN__LOW_LEVEL_LOG_LENGTH": 0,
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": False,
}


def cpu(*processes):
    return sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes)


def write_plan(folder, fits):
    """Many small states and a few large ones, with about 435 districts in all."""
    districts = 1 + np.random.default_rng(0).geometric(STATES / (435 - STATES), STATES)
    tables = []
    for fit in range(fits):
        year, state = divmod(fit, STATES)
        size = districts[state]
        table = simulated_precincts(state, size, size * PRECINCTS_PER_DISTRICT, year=year)
        table.assign(precinct=f"{state}-" + table["precinct"]).to_csv(folder / f"{fit}.csv", index=False)
        tables.append(f'[spatial.fit-{fit}]\nprecincts = "{fit}.csv"\nsimulated = true\n')
    (folder / "plan.toml").write_text("".join(tables))


def followed(job):
    """The job's CPU seconds, and its memory in MiB, by the number of fits that had ended."""
    seconds, memory = {}, {}
    while job.poll() is None:
        ended = len(re.findall(r"(?m)^\[\d+/\d+\]", job.output))
        seconds[ended] = cpu(job)
        memory[ended] = max(memory.get(ended, 0), psutil.Process(job.pid).memory_info().rss / 2**20)
        time.sleep(0.25)
    job.expect(0)
    return seconds, memory


def print_submitter(seconds, memory, fits):
    for part in (0.2, 0.5, 0.9, 1):
        peak = max(size for ended, size in memory.items() if ended <= fits * part)
        print(f"  The submitter's peak after {part:.0%} of the fits: {peak:.0f} MiB")
    # Start-up is left out, and so are the fits that fan out, which begin a few places early.
    whole = [ended for ended in seconds if 0 < ended < fits - 2 * FANNED_OUT]
    if len(whole) > 1:
        each = (seconds[whole[-1]] - seconds[whole[0]]) / (whole[-1] - whole[0])
        print(f"  Its CPU for a fit that runs whole: {1000 * each:.0f} ms")


def main(fits=300):
    with TemporaryDirectory() as folder, Processes(Path(folder)) as processes:
        write_plan(Path(folder), fits)
        scheduler = processes.scheduler(**QUIET)
        client = processes.client()

        def start(output, *options):
            command = [
                PROGRAMS / "electorate",
                "fit",
                "plan.toml",
                "--output",
                output,
                "--no-report",
                *options,
            ]
            return processes.start(*command, DASK_SCHEDULER_ADDRESS=processes.address)

        def tally():
            tasks = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
            return np.array([cpu(scheduler), cpu(*workers), tasks, time.perf_counter()])

        workers, walls = [], []
        for name in ("first", "second"):
            workers.append(processes.worker(name, **QUIET))
            start(f"warm-{name}", "--only", "fit-0").expect(0)
            before = tally()
            seconds, memory = followed(start(name))
            scheduling, working, tasks, wall = tally() - before
            walls.append(wall)
            submitting = max(seconds.values())
            print(
                f"{fits} simulated fits, workers = {len(workers)}: {wall:.1f} s, in {tasks:.0f} tasks\n"
                f"  CPU seconds: workers {working:.1f}, submitter {submitting:.1f}, "
                f"scheduler {scheduling:.1f}\n"
                f"  The scheduler's share: {scheduling / (scheduling + working):.1%} (target: under 5%)"
            )
            print_submitter(seconds, memory, fits)
        print(f"Two workers against one: {walls[0] / walls[1]:.2f} times as fast (target: 1.8)")

        began = time.perf_counter()
        assert f"{fits} reused" in start("second").expect(0)
        print(f"The same plan with no changes: {time.perf_counter() - began:.1f} s")

        before = cpu(scheduler)
        Tasks(client).map(abs, range(EMPTY_TASKS))
        print(
            f"The scheduler's CPU for an empty task: {1000 * (cpu(scheduler) - before) / EMPTY_TASKS:.2f} ms"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
