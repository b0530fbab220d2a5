"""The commands that start from a plan: init, check and fit."""

from __future__ import annotations

import shlex
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from electorate.cluster.errors import InputError, UsageError
from electorate.cluster.logs import LogFormat
from electorate.jobs.cli.options import Command, data_option, location, log_format_option, only_option
from electorate.jobs.runner.registry import MODELS

if TYPE_CHECKING:
    from electorate.cluster.store.reading import Store


@click.command(cls=Command)
@location("folder", metavar="DIR")
@click.option(
    "--model", "models", type=click.Choice(list(MODELS)), multiple=True, help="Just this model. Repeatable."
)
@click.argument("returns", nargs=-1, metavar="[--from RETURNS...]")
@click.option("--from", "own", is_flag=True, help="Fit these files of returns, not simulated ones.")
def init(folder: str, models: tuple[str, ...], returns: tuple[str, ...], own: bool) -> None:
    """Write a commented plan, for your returns or with simulated inputs."""
    if own != bool(returns):
        raise UsageError("Name the returns after --from, as in: electorate init DIR --from returns.csv")

    from electorate.cluster.store.files import files_at
    from electorate.jobs.runner.starter import PLAN_FILE, returns_plan, starter_files

    target = files_at(folder)
    chosen = [MODELS[name] for name in dict.fromkeys(models)]
    text, problems = returns_plan(returns, chosen) if own else (b"", [])
    files = {PLAN_FILE: text} if own else starter_files(chosen)
    for path, content in files.items():
        if target.read(path) not in (None, content):
            raise UsageError(
                f"{target.url}/{path} exists already, so nothing was written. Choose another DIR."
            )
    for path, content in files.items():
        target.write(path, content)
    plan = shlex.quote(f"{target.url}/{PLAN_FILE}")
    if problems:
        raise InputError(
            "\n".join([*problems, f"Wrote {plan}. Settle this in its `returns` before you fit it."])
        )
    click.echo(
        f"Wrote {plan}{'' if own else ' and its simulated inputs'}. Next:\n\n    electorate fit {plan}"
    )


@click.command(cls=Command)
@location("plan")
@data_option
@only_option
def check(plan: str, data: str | None, only: tuple[str, ...]) -> None:
    """Read and check every input of PLAN; fit nothing.

    The exit status is 1 if any input cannot be used, and 2 if the plan is wrong.
    """
    from electorate.jobs.cli.summary import print_notes
    from electorate.jobs.core.wording import counted
    from electorate.jobs.runner.check import check_plan
    from electorate.jobs.runner.plan import read_plan

    whole = read_plan(plan, data)
    checks = check_plan(whole.only(only) if only else whole)
    for name, checked in checks.items():
        unused = [f"{counted(rows, 'row')} excluded: {reason}" for reason, rows in checked.excluded.items()]
        errors = [] if checked.error is None else [checked.error]
        print_notes(
            f"{name}: {'FAILED' if errors else 'ok'}", [*checked.notes, *unused], [*errors, *checked.warnings]
        )
    failed = sum(checked.error is not None for checked in checks.values())
    warnings = sum(len(checked.warnings) for checked in checks.values())
    click.echo(f"\n{counted(len(checks), 'fit')} checked: {failed} failed, {counted(warnings, 'warning')}.")
    sys.exit(1 if failed else 0)


@click.command(cls=Command)
@location("plan", required=False)
@data_option
@location("--output", metavar="URL", default="results", show_default=True, help="The result store.")
@only_option
@click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), metavar="N", default=0, help="Seeds every fit. [default: 0]"
)
@click.option("--force", is_flag=True, help="Refit even what has not changed.")
@click.option("--no-report", is_flag=True, help="Draw nothing. `electorate report` can do it later.")
@log_format_option
def fit(
    plan: str | None,
    data: str | None,
    output: str,
    only: tuple[str, ...],
    seed: int,
    force: bool,
    no_report: bool,
    log_format: LogFormat,
) -> None:
    """Fit what has changed in PLAN, and publish the results.

    With no PLAN, fit a simulated example of every model. The work runs on the cluster of dask-submit,
    else on that at DASK_SCHEDULER_ADDRESS, else on this machine's cores.

    The exit status is 0 when every fit finished, 1 when some fit failed (the others are published),
    2 for a bad call or plan, and 3 when the cluster or the store is out of reach.
    """
    if plan is None and data is not None:
        raise UsageError("--data needs a PLAN. Without one, the job fits its own simulated example.")

    from electorate.cluster.store.reading import Store
    from electorate.jobs.cli.progress import ProgressBars
    from electorate.jobs.cli.summary import log_summary, print_summary
    from electorate.jobs.runner.job import example_plan, exit_on_sigterm, run_plan
    from electorate.jobs.runner.plan import read_plan
    from electorate.jobs.runner.progress import Progress

    store = Store(output)
    if plan is None and click.get_current_context().get_parameter_source("output") is ParameterSource.DEFAULT:
        _require_no_real_results(store)
    as_text = log_format == "text"
    planned = example_plan() if plan is None else nullcontext(read_plan(plan, data))
    with exit_on_sigterm(), planned as chosen:
        manifest = run_plan(
            chosen,
            store,
            only=only,
            seed=seed,
            force=force,
            report=not no_report,
            progress=ProgressBars if as_text and sys.stderr.isatty() else Progress,
        )
    (print_summary if as_text else log_summary)(manifest, manifest.results(), store.url)
    sys.exit(0 if manifest.status == "ok" else 1)


def _require_no_real_results(store: Store) -> None:
    """A forgotten PLAN must not put the simulated example among real results."""
    latest = store.latest()
    if latest and not all(fit.simulated for fit in latest.fits.values()):
        raise UsageError(
            f"No PLAN was given, and {store.url} holds fits of real data. Name the plan, or give the "
            "simulated example an --output of its own."
        )
