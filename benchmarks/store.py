"""What the service adds to the fits: drawing, a night with no changes, and memory over a long plan."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil

from benchmarks.timing import cpu_seconds, print_ratio
from electorate.cluster.connect import connected
from electorate.cluster.store.reading import Store
from electorate.jobs.plan import PlannedFit, read_plan
from electorate.jobs.running.job import run_plan

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("ELECTORATE_DATA", ROOT.parent / "shared" / "data"))
CHEAP = {"clusters": 2, "chains": 2, "restarts": 1, "draws": 20, "bootstrap": 0}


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


def long_plan(plan, folder, counts=(30, 300)):
    """The same election under many names, with a search too small to trust: only the runner is measured."""
    fit = next(iter(plan.fits.values()))
    settings = fit.model.settings(precincts=fit.settings.precincts, **CHEAP)
    for count in counts:
        fits = {f"fit-{number}": PlannedFit(f"fit-{number}", fit.model, settings) for number in range(count)}
        long, store = replace(plan, fits=fits), Store(f"{folder}/long-{count}")
        fitting, manifest = cpu_seconds(lambda long=long, store=store: run_plan(long, store, report=False))
        assert manifest.status == "ok"
        memory = psutil.Process().memory_info().rss / 2**20
        unchanged, _ = cpu_seconds(lambda long=long, store=store: run_plan(long, store, report=False))
        print(f"{count} fits: {fitting:.1f} s, then {memory:.0f} MiB resident; {unchanged:.2f} s unchanged")


def main():
    plan = read_plan(str(ROOT / "jobs" / "thesis.toml"), str(DATA / "nahm"))
    with tempfile.TemporaryDirectory() as folder, connected():
        night(plan, folder)
        long_plan(plan, folder)


if __name__ == "__main__":
    main()
