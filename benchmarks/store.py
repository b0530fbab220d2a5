"""What the service adds to the fits: drawing, a night with no changes, and memory over a long plan."""

import resource
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.timing import DATA, cpu_seconds, print_ratio
from electorate.cluster.connect import connected
from electorate.cluster.store.reading import Store
from electorate.jobs.inputs.precincts import read_precincts
from electorate.jobs.plan import PlannedFit, read_plan
from electorate.jobs.registry import Model
from electorate.jobs.result import Result
from electorate.jobs.running.job import run_plan

ROOT = Path(__file__).parent.parent


def night(plan, folder):
    store = Store(f"{folder}/night")
    # Compiling and importing are start-up, so one fit goes first, untimed.
    run_plan(plan, Store(f"{folder}/warm"), only=list(plan.fits)[:1])
    fitting, _ = cpu_seconds(lambda: run_plan(plan, store, report=False))
    drawing, _ = cpu_seconds(lambda: run_plan(plan, store))
    unchanged, manifest = cpu_seconds(lambda: run_plan(plan, store), repeats=3)
    assert manifest.tally()["reused"] == len(plan.fits)
    print_ratio("Drawing the report (ours) against the fits", drawing, fitting, target=1)
    print_ratio("A night with no changes (ours) against a full run", unchanged, fitting + drawing, target=10)


def _rows(_, table):
    return len(table)


class Echo(Model):
    """Reads an election, sends it to the workers and stores it, fitting nothing."""

    def fit(self, name, settings, inputs, context):
        table = read_precincts(inputs, settings.precincts)
        context.tasks.map(_rows, range(5), 1, context.tasks.share(table))
        return Result({"precincts": table})


def long_plan(plan, folder, counts=(30, 300)):
    settings = plan.fits["tx-2008"].settings
    for count in counts:
        names = (f"fit-{number}" for number in range(count))
        long = replace(
            plan, fits={name: PlannedFit(name, Echo("spatial", "Echo"), settings) for name in names}
        )
        run = partial(run_plan, long, Store(f"{folder}/long-{count}"), report=False)
        first, manifest = cpu_seconds(run)
        assert manifest.tally()["fitted"] == count
        unchanged, _ = cpu_seconds(run)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{count} fits: {first:.1f} s, then {unchanged:.2f} s unchanged; peak {peak:.0f} MiB", flush=True
        )


def main():
    plan = read_plan(str(ROOT / "jobs" / "thesis.toml"), str(DATA / "nahm"))
    with tempfile.TemporaryDirectory() as folder, connected():
        # First, while the peak memory is still its own.
        long_plan(plan, folder)
        night(plan, folder)


if __name__ == "__main__":
    main()
