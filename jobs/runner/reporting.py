"""A run's report: each model's section, the page, and a copy in a file of the user's choosing."""

import logging
import mimetypes
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from electorate.cluster.errors import UnreachableError, UsageError
from electorate.cluster.redact import safe_url
from electorate.cluster.store.blobs import Blob
from electorate.cluster.store.files import files_at
from electorate.cluster.store.outages import with_retries
from electorate.cluster.store.reading import Store, sealed_section
from electorate.cluster.store.records import SECTION, Manifest, Version
from electorate.jobs.core.result import Result, portable_result
from electorate.jobs.core.wording import error_text
from electorate.jobs.report.page import page_html
from electorate.jobs.runner.registry import MODELS

log = logging.getLogger(__name__)

_REPORT = re.compile(rb"\s*<!doctype html>.{0,1000}<title>Electorate report", re.DOTALL)


def draw_section(model: str, result: Result) -> str:
    from electorate.jobs.report.fragment import section_html

    return section_html(MODELS[model].section(result))


def report_page(
    store: Store, manifest: Manifest, section: Callable[[Version], str | None] | None = None
) -> Blob:
    """By default the page has the sections that are stored."""
    return page_html(
        manifest, {name: model.title for name, model in MODELS.items()}, section or store.section
    )


def export_report(store: Store, run: str | None, to: str) -> None:
    """Draws the sections that are missing."""
    manifest = store.manifest(run)
    folder, slash, name = to.rpartition("/")
    if not name or Path(to).is_dir():
        raise UsageError(f"--to {safe_url(to)} is a folder. Name a file, such as report.html.")
    if mimetypes.guess_type(name)[0] not in (None, "text/html"):
        raise UsageError(f"--to {safe_url(to)}: the report is an HTML page. End the name in .html.")
    target = files_at(folder + slash or ".")
    special = Path(to).exists() and not Path(to).is_file()
    if not special and (there := target.read(name)) and not _REPORT.match(there):
        raise UsageError(f"--to {safe_url(to)} exists, and is not a report. Name another file, or remove it.")
    page = report_page(store, manifest, partial(_section, store))
    if special or Path(to).is_symlink():
        # The usual write renames a new file into place, which would replace a link, pipe or device.
        with_retries(lambda: Path(to).write_bytes(page.read()), to)
    else:
        target.write(name, page)


def _section(store: Store, version: Version) -> str | None:
    if (section := store.section(version)) is not None:
        return section
    try:
        section = draw_section(version.model, portable_result(version, store.tables(version)))
    except UnreachableError:
        raise
    except Exception as error:
        log.warning("The section of %s could not be drawn (%s).", version.name, error_text(error))
        return None
    # Someone who may only read the store still gets a report.
    with suppress(UnreachableError):
        store.files.write(f"{version.folder}/{SECTION}", sealed_section(section), patience=0)
    return section
