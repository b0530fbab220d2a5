"""What the service adds to the fits: drawing, and a night with no changes."""

import tempfile
from pathlib import Path

from benchmarks.timing import DATA, cpu_seconds, print_ratio
from electorate.cluster.connect import connected
from electorate.cluster.store.reading import Store
from electorate.jobs.runner.job import run_plan
from electorate.jobs.runner.plan import read_plan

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


def main():
    plan = read_plan(str(ROOT / "jobs" / "thesis.toml"), str(DATA / "nahm"))
    with tempfile.TemporaryDirectory() as folder, connected():
        night(plan, folder)


if __name__ == "__main__":
    main()
