"""Assemble the overview and the fits' stored sections into one self-contained page."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from electorate.cluster.store.blobs import Blob
from electorate.cluster.store.records import Manifest, Version
from electorate.jobs.core.plan_text import inline
from electorate.jobs.core.wording import concerns, status_in
from electorate.jobs.inputs.returns.recipe import PrecinctSource
from electorate.jobs.report.templates import template

_UNSET: tuple[Any, ...] = (None, [], {})
_INPUT_DEFAULTS = {name: field.default for name, field in PrecinctSource.model_fields.items()}


def setting_rows(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each key that has a value, with a row for each of a list's tables."""
    for key, stored in settings.items():
        value = _as_planned(stored)
        if value in _UNSET:
            continue
        if isinstance(stored, list) and isinstance(stored[0], Mapping):
            yield from ((f"{key}[{place}]", _text(part)) for place, part in enumerate(value, 1))
        else:
            yield key, _text(value)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else inline(value)


def _as_planned(value: Any) -> Any:
    """The value with each input cut down to the keys that differ from their defaults."""
    if isinstance(value, list):
        return [_as_planned(part) for part in value]
    if not isinstance(value, Mapping) or "path" not in value:
        return value
    given = {
        key: _as_planned(part)
        for key, part in value.items()
        if part not in (*_UNSET, "", _INPUT_DEFAULTS.get(key))
    }
    return given["path"] if given.keys() == {"path"} else given


def page_html(
    manifest: Manifest, titles: Mapping[str, str], section: Callable[[Version], str | None]
) -> Blob:
    """The page of one run, built a section at a time. `titles` is by model."""
    results = manifest.results()
    names = list({**manifest.fits, **results.fits, **results.failures})
    unconverged = [name for name, fit in results.fits.items() if not fit.converged]
    by_gravity = dict.fromkeys([*results.failures, *unconverged, *names])
    pieces = template("page.html").generate(
        manifest=manifest,
        results=results,
        names=names,
        statuses={name: status_in(manifest, name) for name in names},
        titles=titles,
        attention={name: found for name in by_gravity if (found := list(concerns(results, name)))},
        setting_rows=setting_rows,
        section=section,
    )
    return Blob.of(piece.encode() for piece in pieces)
