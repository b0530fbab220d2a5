"""The job behind `electorate fit` and fit_all.py: read the plan, fit everything, publish."""

import logging
import signal
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory
from types import FrameType

from electorate.cluster.connect import connected
from electorate.cluster.logs import event
from electorate.cluster.redact import redacted
from electorate.cluster.store.files import files_at
from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import Manifest, Outcome, Version
from electorate.cluster.store.run import Run
from electorate.cluster.version import code_version
from electorate.jobs.core.wording import error_text
from electorate.jobs.runner.fitter import Fitter
from electorate.jobs.runner.plan import Plan, read_plan
from electorate.jobs.runner.progress import Progress
from electorate.jobs.runner.refit import Refitter, require_free_names
from electorate.jobs.runner.reporting import report_page
from electorate.jobs.runner.samples import disagreements
from electorate.jobs.runner.schedule import run_fits
from electorate.jobs.runner.starter import PLAN_FILE, starter_files

log = logging.getLogger(__name__)


@contextmanager
def example_plan() -> Iterator[Plan]:
    """The plan that `electorate init` writes, in a folder that lasts as long as the block."""
    with TemporaryDirectory(prefix="electorate-") as folder:
        files = files_at(folder)
        for path, content in starter_files().items():
            files.write(path, content)
        label = "the built-in simulated example"
        yield replace(read_plan(f"{folder}/{PLAN_FILE}"), label=label, location=label)


def run_plan(
    plan: Plan,
    store: Store,
    *,
    only: Collection[str] = (),
    seed: int = 0,
    force: bool = False,
    report: bool = True,
    progress: type[Progress] = Progress,
) -> Manifest:
    """Fit what has changed, and publish. With `only`, `force` spares the fits that those build on.

    Raises:
        UnreachableError: The cluster or the store is out of reach. Nothing was published.
    """
    chosen = plan.only(only) if only else plan
    require_free_names(store, chosen)
    run = Run(store, plan.label)
    log.info(
        "Run %s of %s, into %s.",
        *(run.id, plan.label, store.url),
        extra=event("run_started", run=run.id, fits=len(chosen.fits)),
    )
    forced = (only or plan.fits) if force else ()
    refitter = Refitter(run, plan, Fitter(list(chosen.fits), seed), code_version(), forced, draw=report)
    try:
        with connected() as client, progress(len(chosen.fits)) as shown:
            outcomes = run_fits(chosen, refitter, client, shown)
        _add_disagreements(run, plan, outcomes)
        return run.publish(outcomes, partial(report_page, store) if report else None)
    except Exception as error:
        run.abandon(error_text(error))
        raise
    except BaseException:
        log.warning(
            "Stopped, and nothing was published. The next run will reuse the fits that had finished.",
            extra=event("run_stopped", run=run.id),
        )
        run.abandon("It was told to stop.")
        raise


def _add_disagreements(run: Run, plan: Plan, outcomes: Mapping[str, Outcome]) -> None:
    """The fits that `--only` left out still count as evidence, through their published results."""
    published = run.before.fits if run.before else {}
    versions: dict[str, Version] = {
        name: fit for name, fit in published.items() if name in plan.fits and fit.code == code_version()
    }
    versions |= {name: outcome.result for name, outcome in outcomes.items() if outcome.result}
    for name, warnings in disagreements(run.store, versions).items():
        if name in outcomes and outcomes[name].result:
            outcomes[name].run_warnings += map(redacted, warnings)


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Unwind as Ctrl-C does. As a container's first process, Python would ignore the signal."""

    def stop(number: int, _: FrameType | None) -> None:
        raise SystemExit(128 + number)

    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
