"""Assemble the overview and the fits' stored sections into one self-contained page."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import Manifest, Version
from electorate.jobs.registry import MODELS
from electorate.jobs.report.settings import setting_rows
from electorate.jobs.report.templates import template
from electorate.jobs.wording import concerns, status_in

_IN_MEMORY_BYTES = 32 * 2**20


@contextmanager
def open_page(
    store: Store,
    manifest: Manifest,
    section: Callable[[Version], str | None] | None = None,
) -> Iterator[IO[bytes]]:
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
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as page:
        for piece in pieces:
            page.write(piece.encode())
        page.seek(0)
        yield page
