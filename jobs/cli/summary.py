"""What a run found, and what needs attention."""

import logging
from collections.abc import Iterable

import click

from electorate.cluster.logs import event, printable
from electorate.cluster.redact import redacted
from electorate.cluster.store.records import Manifest, Snapshot
from electorate.jobs.cli.rows import print_rows
from electorate.jobs.core.verdicts import doubts, labels, remarks, verdict

log = logging.getLogger(__name__)


def print_notes(title: str, findings: Iterable[str], warnings: Iterable[str]) -> None:
    click.secho(title, bold=True)
    for finding in findings:
        click.echo(printable(redacted(f"  {finding}")))
    for warning in warnings:
        click.secho(printable(redacted(f"  ! {warning}")).replace("\n", "\n    "), fg="yellow")


def _concerns(results: Snapshot, name: str) -> list[str]:
    return [*doubts(results, name), *remarks(results, name)]


def print_findings(results: Snapshot, name: str) -> None:
    fit = results.fits.get(name)
    title = ", ".join([fit.model, *labels(fit)] if fit else [results.failures[name].model])
    title = f"{name} ({title}): {verdict(results, name).label}"
    print_notes(title, fit.findings if fit else [], _concerns(results, name))
    click.echo()


def _closing_line(manifest: Manifest, url: str) -> str:
    tally = ", ".join(f"{count} {status}" for status, count in manifest.tally().items() if count)
    return f"{tally} in {manifest.seconds:.1f} s. Run {manifest.run} is published in {url}."


def print_summary(manifest: Manifest, results: Snapshot, url: str) -> None:
    rows = []
    for name, outcome in manifest.fits.items():
        print_findings(results, name)
        fit = results.fits.get(name)
        warnings = len(fit.warnings) + len(fit.run_warnings) if fit else 0
        rows.append(
            (
                name,
                outcome.model,
                outcome.status,
                f"{outcome.seconds:.1f} s",
                verdict(results, name).label,
                warnings,
                labels(fit) if fit else [],
            )
        )
    print_rows(("fit", "model", "status", "time", "verdict", "warnings", "notes"), rows)
    click.echo(f"\n{_closing_line(manifest, url)}")
    if results.report:
        click.echo(f"Report: {url}/{results.report}")


def log_summary(manifest: Manifest, results: Snapshot, url: str) -> None:
    """The same facts as events, for a job whose whole output must be JSON."""
    for name in manifest.fits:
        for finding in results.fits[name].findings if name in results.fits else []:
            log.info("%s", finding, extra=event("finding", fit=name, labels=labels(results.fits[name])))
        for concern in _concerns(results, name):
            log.warning("%s", concern, extra=event("fit_warning", fit=name))
    fields = event(
        "run_finished",
        run=manifest.run,
        status=manifest.status,
        seconds=manifest.seconds,
        report=results.report and f"{url}/{results.report}",
        **manifest.tally(),
    )
    log.info("%s", _closing_line(manifest, url), extra=fields)
