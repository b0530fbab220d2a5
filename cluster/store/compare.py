"""What moved between two sets of results, and why."""

import json
from collections.abc import Iterator
from typing import Any

from electorate.cluster.store.records import Change, Move, Published, Snapshot


def changes(before: Snapshot, after: Snapshot) -> list[Change]:
    """One entry for each fit that differs."""
    found = []
    for name in {**after.fits, **before.fits}:
        old, new = before.fits.get(name), after.fits.get(name)
        if old is None or new is None:
            found.append(Change(fit=name, causes=["it is new" if old is None else "it is gone"], moves=[]))
            continue
        moves = [
            Move(estimate=estimate, before=old.estimates.get(estimate), after=new.estimates.get(estimate))
            for estimate in {**new.estimates, **old.estimates}
            if old.estimates.get(estimate) != new.estimates.get(estimate)
        ]
        causes = list(_causes(old, new))
        if causes or moves:
            found.append(
                Change(fit=name, causes=causes or ["it was refitted from the same recipe"], moves=moves)
            )
    return found


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _causes(old: Published, new: Published) -> Iterator[str]:
    old_paths, new_paths = ({file.path for file in fit.inputs} for fit in (old, new))
    for file in new.inputs:
        if file not in old.inputs:
            yield f"input {file.path} {'changed' if file.path in old_paths else 'was added'}"
    for path in sorted(old_paths - new_paths):
        yield f"input {path} was dropped"
    if old.model != new.model:
        yield f"the model went from {old.model} to {new.model}"
    else:
        yield from _changed_settings(old.settings, new.settings, old.code != new.code)
        alike = (old.settings, old_paths) == (new.settings, new_paths)
        if alike and old.settings_sha256 not in ("", new.settings_sha256):
            yield "a setting changed in a part that is hidden, such as a URL's query"
    if old.seed != new.seed:
        yield f"the seed went from {old.seed} to {new.seed}"
    if old.code != new.code:
        yield "the code changed"
    for library, version in new.libraries.items():
        if old.libraries.get(library, version) != version:
            yield f"{library} went from {old.libraries[library]} to {version}"
    for name, fingerprint in new.upstream.items():
        if old.upstream.get(name, fingerprint) != fingerprint:
            yield f'"{name}", which it builds on, changed'
    if old.stale != new.stale:
        yield "it became stale" if new.stale else "it is no longer stale"


def _changed_settings(
    old: dict[str, Any], new: dict[str, Any], upgraded: bool, prefix: str = ""
) -> Iterator[str]:
    for key in {**new, **old}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _changed_settings(before, after, upgraded, f"{prefix}{key}.")
        elif upgraded and key not in old and not after:
            continue  # A new release's new key, which the plan leaves unset.
        elif before != after:
            yield f"{prefix}{key} went from {_shown(before)} to {_shown(after)}"
