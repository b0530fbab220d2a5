"""Assemble the overview and the fits' stored sections into one self-contained page."""

import gzip
import hashlib
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from electorate.cluster.store.blobs import Blob
from electorate.cluster.store.records import Change, Manifest, Version
from electorate.jobs.core.plan_text import inline
from electorate.jobs.core.verdicts import Verdict, doubts, remarks, verdict
from electorate.jobs.core.wording import cell_text
from electorate.jobs.inputs.returns.recipe import PrecinctSource
from electorate.jobs.report.blocks import Format, Table
from electorate.jobs.report.tables import table_parts
from electorate.jobs.report.templates import data_url, template

# What the page's first sentence says of one fit, and of several.
_OVERALL = {
    Verdict.FAILED: ("failed", "failed"),
    Verdict.UNRELIABLE: ("cannot be relied on", "cannot be relied on"),
    Verdict.STALE: ("is out of date", "are out of date"),
    Verdict.CAUTION: ("needs caution", "need caution"),
    Verdict.PASSED: ("passed its checks", "passed their checks"),
}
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


def _overall(by_verdict: Mapping[Verdict, list[str]]) -> str:
    total = sum(map(len, by_verdict.values()))
    if not total:
        return "There are no fits."
    parts = [(len(names), _OVERALL[grade][len(names) > 1]) for grade, names in by_verdict.items()]
    if len(parts) == 1:
        return f"{'The one fit' if total == 1 else f'All {total:,} fits'} {parts[0][1]}."
    *first, last = (f"{count:,} {words}" for count, words in parts)
    return f"Of {total:,} fits, {', '.join(first)} and {last}."


def _moves(changes: Sequence[Change]) -> dict[str, Any] | None:
    rows = [
        (change.fit, move.estimate, move.before, move.after, move.change)
        for change in changes
        for move in change.moves
    ]
    if not rows:
        return None
    frame = pd.DataFrame(rows, columns=["Fit", "Estimate", "Before", "Now", "Change"])
    formats: dict[str, Format] = dict.fromkeys(["Before", "Now"], partial(cell_text, digits=4))
    formats["Change"] = lambda change: f"{'+' * (change > 0)}{cell_text(change, 2)}"
    return table_parts(
        Table("Estimates that moved", frame.astype(dict.fromkeys(formats, float)), "", formats)
    )


@cache
def _scripts() -> dict[str, str]:
    """DataTables comes from the bundle that ITables installs. The page's policy lets only ours run."""
    from itables import options

    script = Path(__file__).with_name("page.js").read_text("utf-8")
    library = gzip.compress(Path(options.dt_bundle).read_bytes(), 6, mtime=0)
    return {
        "script": script,
        "script_hash": f"sha256-{b64encode(hashlib.sha256(script.encode()).digest()).decode()}",
        "library": data_url("application/gzip", library),
    }


def page_html(
    manifest: Manifest, titles: Mapping[str, str], section: Callable[[Version], str | None]
) -> Blob:
    """The page of one run, built a section at a time. `titles` is by model."""
    results = manifest.results()
    names = list({**manifest.fits, **results.fits, **results.failures})
    verdicts = {name: verdict(results, name) for name in names}
    groups = {grade: [name for name in names if verdicts[name] is grade] for grade in Verdict}
    by_verdict = {grade: group for grade, group in groups.items() if group}
    causes = defaultdict(list)
    for change in manifest.changes:
        causes["; ".join(change.causes)].append(change.fit)
    pieces = template("page.html").generate(
        manifest=manifest,
        results=results,
        names=names,
        titles=titles,
        overall=_overall(by_verdict),
        verdicts=verdicts,
        by_verdict=by_verdict,
        attention={
            name: found for name in chain(*by_verdict.values()) if (found := list(doubts(results, name)))
        },
        remarks={name: remarks(results, name) for name in names},
        causes=causes,
        moves=_moves(manifest.changes),
        setting_rows=setting_rows,
        section=section,
        **_scripts(),
    )
    return Blob.of(piece.encode() for piece in pieces)
