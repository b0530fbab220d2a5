"""What the scheduler costs, for each task and as a share of a plan of simulated fits, with real processes."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from electorate.cluster.tasks import Tasks
from electorate.jobs.spatial.simulate import simulated_precincts
from tests.cluster.processes import PROGRAMS, Processes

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
    for fit in range(fits):
        simulated_precincts(fit, districts=9, precincts=3500).to_csv(folder / f"{fit}.csv", index=False)
    tables = [f'[spatial.state-{fit}]\nprecincts = "{fit}.csv"\nsimulated = true\n' for fit in range(fits)]
    (folder / "plan.toml").write_text("".join(tables))


def main(fits=4):
    with TemporaryDirectory() as folder, Processes(Path(folder)) as processes:
        write_plan(Path(folder), fits)
        scheduler = processes.scheduler(**QUIET)
        client = processes.client()

        def fit(*options):
            command = [PROGRAMS / "electorate", "fit", "plan.toml", "--force", "--no-report", *options]
            processes.start(*command, DASK_SCHEDULER_ADDRESS=processes.address).expect(0)

        def tasks_done():
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        workers, seconds = [], []
        for name in ("first", "second"):
            workers.append(processes.worker(name, **QUIET))
            fit("--only", "state-0")
            before = cpu(scheduler), cpu(*workers), tasks_done(), time.perf_counter()
            fit()
            after = cpu(scheduler), cpu(*workers), tasks_done(), time.perf_counter()
            scheduling, working, tasks, wall = (end - start for start, end in zip(before, after, strict=True))
            seconds.append(wall)
            share = scheduling / (scheduling + working)
            print(
                f"{fits} simulated fits with workers = {len(workers)}: {wall:.1f} s; {tasks} tasks of "
                f"{1000 * working / tasks:.0f} ms; the scheduler took {share:.1%} "
                "of the cluster's CPU (target: under 5%)"
            )
        print(f"Two workers against one: {seconds[0] / seconds[1]:.2f} times as fast (target: 1.8)")

        before = cpu(scheduler)
        Tasks(client).map(abs, range(EMPTY_TASKS))
        print(f"The scheduler's CPU for a task: {1000 * (cpu(scheduler) - before) / EMPTY_TASKS:.2f} ms")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
