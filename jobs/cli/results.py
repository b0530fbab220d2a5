"""The commands that read results: show and report."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import click

from electorate.cluster.errors import UsageError
from electorate.cluster.redact import safe_url
from electorate.jobs.cli.options import Command, format_option, location, run_option

if TYPE_CHECKING:
    from electorate.cluster.store.reading import Store
    from electorate.cluster.store.records import Published, Snapshot
    from electorate.jobs.cli.rows import RowFormat

log = logging.getLogger(__name__)


@click.command(cls=Command)
@location("output")
@click.argument("name", required=False)
@click.argument("table", required=False)
@run_option
@format_option
@click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Only the first N rows of TABLE.")
def show(
    output: str,
    name: str | None,
    table: str | None,
    run: str | None,
    row_format: RowFormat,
    limit: int | None,
) -> None:
    """List the fits or one fit's tables, or print a table."""
    from electorate.cluster.store.reading import Store
    from electorate.jobs.core.settings import suggestion
    from electorate.jobs.core.verdicts import why_absent

    store = Store(output)
    results = store.snapshot(run)
    if name is None:
        _list_fits(results, row_format)
    elif name not in results.fits:
        raise UsageError(why_absent(store.url, results, name))
    elif table is None:
        _list_tables(results, name, row_format)
    elif table not in results.fits[name].tables:
        raise UsageError(f'"{name}" has no table "{table}". {suggestion(table, results.fits[name].tables)}')
    else:
        _print_table(store, results.fits[name], table, row_format, limit)


def _list_fits(results: Snapshot, row_format: RowFormat) -> None:
    from electorate.cluster.store.records import start_of
    from electorate.jobs.cli.rows import print_rows
    from electorate.jobs.cli.summary import print_findings

    rows: list[tuple[object, ...]] = []
    for name in results.fits | results.failures:
        if row_format == "table":
            print_findings(results, name)
        if fit := results.fits.get(name):
            status = "stale" if fit.stale else "current"
            rows.append((name, fit.model, status, fit.converged, fit.simulated, start_of(fit.fitted_by)))
        else:
            rows.append((name, results.failures[name].model, "failed", None, None, None))
    print_rows(("fit", "model", "status", "converged", "simulated", "fitted_utc"), rows, row_format)


def _list_tables(results: Snapshot, name: str, row_format: RowFormat) -> None:
    from electorate.jobs.cli.rows import print_rows
    from electorate.jobs.cli.summary import print_findings

    fit = results.fits[name]
    if row_format == "table":
        print_findings(results, name)
        for header, numbers in (("estimate", fit.estimates), ("diagnostic", fit.diagnostics)):
            if numbers:
                print_rows((header, "value"), numbers.items())
                click.echo()
    rows = [(table, fit.rows[table], path) for table, path in fit.tables.items()]
    print_rows(("table", "rows", "file"), rows, row_format)


def _print_table(store: Store, fit: Published, table: str, row_format: RowFormat, limit: int | None) -> None:
    from electorate.jobs.cli.rows import print_rows
    from electorate.jobs.core.verdicts import labels

    stored = store.arrow_table(fit, table).slice(0, limit)
    if marks := labels(fit):
        log.warning("%s is marked: %s.", fit.name, ", ".join(marks))
    batches = stored.to_batches(max_chunksize=10_000)
    rows = (
        row
        for batch in batches
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
    )
    print_rows(stored.column_names, rows, row_format)


@click.command(cls=Command)
@location("output")
@location("--to", metavar="FILE", default="report.html", show_default=True, help="The page to write.")
@run_option
def report(output: str, to: str, run: str | None) -> None:
    """Write the results as one self-contained HTML page."""
    from electorate.cluster.store.reading import Store
    from electorate.jobs.runner.reporting import export_report

    export_report(Store(output), run, to)
    log.info("Wrote %s", safe_url(to))
