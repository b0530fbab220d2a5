"""The commands about a store's runs: runs, diff, forget and prune."""

from __future__ import annotations

import logging
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

import click

from electorate.cluster.errors import UsageError
from electorate.cluster.logs import LogFormat, event
from electorate.jobs.cli.options import Command, format_option, location, log_format_option

if TYPE_CHECKING:
    from electorate.jobs.cli.rows import RowFormat

log = logging.getLogger(__name__)


@click.command(cls=Command)
@location("output")
@format_option
def runs(output: str, row_format: RowFormat) -> None:
    """List the runs, oldest first.

    An unfinished run is still going, or was killed. A stopped one ended early, and says why.
    """
    from electorate.cluster.store.reading import Store
    from electorate.jobs.cli.rows import print_rows

    store = Store(output)
    claims, unknown = store.claims(), (None,) * 4
    rows: list[tuple[object, ...]] = [
        (run, manifest.status, manifest.seconds, *manifest.tally().values(), manifest.plan, None)
        if manifest
        else (run, "damaged", *unknown, None, "Its manifest cannot be read.")
        for run, manifest in store.history()
    ]
    rows.reverse()
    for run in sorted(claims.keys() - {row[0] for row in rows}):
        claim = claims[run]
        # Finished runs are in the order of publishing. This one goes after the last that began before it.
        place = max((at + 1 for at, row in enumerate(rows) if str(row[0]) < run), default=0)
        rows.insert(
            place, (run, "stopped" if claim.error else "unfinished", *unknown, claim.plan, claim.error)
        )
    if not rows:
        raise UsageError(f"There are no runs in {store.url}. Check the path.")
    headers = ("run", "status", "seconds", "fitted", "reused", "failed", "plan", "error")
    print_rows(headers, rows, row_format)


@click.command(cls=Command)
@location("output")
@click.argument("first", required=False, metavar="[RUN")
@click.argument("second", required=False, metavar="RUN]")
@format_option
def diff(output: str, first: str | None, second: str | None, row_format: RowFormat) -> None:
    """Show which estimates moved between two runs, and why.

    By default, compare the last run with the one before it. With one RUN, compare that with the last.
    """
    from electorate.cluster.store.compare import changes
    from electorate.cluster.store.reading import Store
    from electorate.jobs.cli.rows import print_rows
    from electorate.jobs.cli.summary import print_notes

    store = Store(output)
    after = store.manifest(second)
    if first is None:
        earlier, found = after.previous, after.changes
    else:
        before = store.snapshot(first)
        earlier, found = before.run, changes(before, after.results())

    headers = ("estimate", "before", "after", "change")
    moves: dict[str, list[tuple[object, ...]]] = {
        change.fit: [(m.estimate, m.before, m.after, m.change) for m in change.moves] for change in found
    }
    if row_format != "table":
        rows = [
            (change.fit, *move, "; ".join(change.causes))
            for change in found
            for move in moves[change.fit] or [(None,) * len(headers)]
        ]
        print_rows(("fit", *headers, "causes"), rows, row_format)
    elif earlier is None:
        click.echo(f"Run {after.run} is the first, so there is nothing to compare it with.")
    else:
        click.echo(f"From run {earlier} to run {after.run}{':' if found else ', nothing moved.'}")
        for change in found:
            print_notes(f"\n{change.fit}", change.causes, [])
            if change.moves:
                print_rows(headers, moves[change.fit])


@click.command(cls=Command)
@location("output")
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
def forget(output: str, names: tuple[str, ...]) -> None:
    """Drop fits that have left the plan from the latest results.

    Earlier runs keep them until they are pruned.
    """
    from electorate.cluster.store.reading import Store
    from electorate.cluster.store.run import Run
    from electorate.jobs.core.settings import suggestion
    from electorate.jobs.runner.reporting import report_page

    store = Store(output)
    latest = store.snapshot()
    for name in names:
        if name not in (known := [*latest.fits, *latest.failures]):
            raise UsageError(f'{store.url} has no fit "{name}". {suggestion(name, known)}')
    run = Run(store, f"electorate forget {' '.join(names)}")
    run.publish({}, partial(report_page, store) if latest.report else None, forgotten=names)
    click.echo(f"Run {run.id} is published without {', '.join(names)}.")


@click.command(cls=Command)
@location("output")
@click.option("--keep", type=click.IntRange(min=1), metavar="N", required=True, help="Finished runs to keep.")
@click.option(
    "--abandoned-after",
    type=click.IntRange(0, 1_000_000),
    metavar="HOURS",
    default=72,
    help="The age at which an unfinished run counts as dead. [default: 72]",
)
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@log_format_option
def prune(output: str, keep: int, abandoned_after: int, dry_run: bool, log_format: LogFormat) -> None:
    """Remove old runs, and the results that only they need.

    The latest results, what unfinished runs need, and files that the store did not write all stay.
    """
    from electorate.cluster.store.prune import prune_store
    from electorate.cluster.store.reading import Store
    from electorate.jobs.core.wording import counted

    gone = prune_store(Store(output), keep, timedelta(hours=abandoned_after), dry_run)
    line = (
        f"{'Would remove' if dry_run else 'Removed'} {counted(len(gone.runs), 'run')} and "
        f"{counted(len(gone.versions), 'fit version')}, {gone.size / 1e6:,.1f} MB."
    )
    if log_format == "json":
        log.info("%s", line, extra=event("pruned", runs=gone.runs, bytes=gone.size, dry_run=dry_run))
    else:
        click.echo("\n".join([*gone.runs, *gone.versions, line] if dry_run else [line]))
