"""Assemble the overview and the fits' stored sections into one self-contained page."""

from collections.abc import Callable

from electorate.cluster.store.blobs import Blob
from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import Manifest, Version
from electorate.jobs.registry import MODELS
from electorate.jobs.report.settings import setting_rows
from electorate.jobs.report.templates import template
from electorate.jobs.wording import concerns, status_in


def report_page(
    store: Store,
    manifest: Manifest,
    section: Callable[[Version], str | None] | None = None,
) -> Blob:
    """The page of one run, built a section at a time. By default it has the sections that are stored."""
    results = manifest.results()
    names = list({**manifest.fits, **results.fits, **results.failures})
    unconverged = [name for name, fit in results.fits.items() if not fit.converged]
    by_gravity = dict.fromkeys([*results.failures, *unconverged, *names])
    pieces = template("page.html").generate(
        manifest=manifest,
        results=results,
        names=names,
        statuses={name: status_in(manifest, name) for name in names},
        titles={name: model.title for name, model in MODELS.items()},
        attention={name: found for name in by_gravity if (found := list(concerns(results, name)))},
        setting_rows=setting_rows,
        section=section or store.section,
    )
    return Blob.of(piece.encode() for piece in pieces)
