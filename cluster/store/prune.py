"""Remove old runs, and the versions that only they need."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from electorate.cluster.errors import UsageError
from electorate.cluster.store.files import intended_name
from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import (
    CLAIM,
    CONTENTS,
    MANIFEST,
    RUN_FILE,
    VERSION_FILE,
    Contents,
    start_of,
)


@dataclass(frozen=True)
class Pruned:
    runs: list[str]
    versions: list[str]
    size: int


def prune_store(store: Store, keep: int, abandoned_after: timedelta, dry_run: bool = False) -> Pruned:
    """Keep the latest results, the last `keep` finished runs, and unfinished runs that are not abandoned."""
    # Listed first, so that nothing written from here on is ever a candidate.
    sizes = store.files.sizes("runs") | store.files.sizes("fits")
    kept_runs, kept_versions, writing = _needed(store, keep, datetime.now(UTC) - abandoned_after)

    runs, versions = defaultdict(list), defaultdict(list)
    for path in sizes:
        if match := RUN_FILE.fullmatch(intended_name(path)):
            if match["run"] not in kept_runs:
                runs[match["run"]].append(path)
        elif match := VERSION_FILE.fullmatch(path):
            needed = match["run"] in writing or match["folder"] in kept_versions
            if not needed:
                versions[match["folder"]].append(path)

    # A run loses its claim first, so that it cannot publish. A version loses its manifest first, so that
    # it is not reused, and its contents last, so that the next prune can finish one that was killed.
    doomed = {
        f"runs/{run}": sorted(paths, key=lambda path: not path.endswith(CLAIM)) for run, paths in runs.items()
    }
    for folder, paths in versions.items():
        if ours := _written_by_store(store, folder, paths):
            doomed[folder] = sorted(
                ours, key=lambda path: (path.endswith(CONTENTS), not path.endswith(MANIFEST))
            )
    if not dry_run:
        for folder, paths in doomed.items():
            for path in paths:
                store.files.remove(path)
            store.files.remove_if_empty(folder)
    return Pruned(
        runs=sorted(runs),
        versions=sorted(doomed.keys() & versions.keys()),
        size=sum(sizes[path] for paths in doomed.values() for path in paths),
    )


def _needed(store: Store, keep: int, abandoned_before: datetime) -> tuple[set[str], set[str], set[str]]:
    """The runs to keep, the version folders to keep, and the runs that may still be writing."""
    # A run publishes before it drops its claim, so reading the claims on both sides misses no run.
    claims = store.claims()
    latest = store.latest()
    finished = store.finished_runs()
    claims |= store.claims()
    if latest is None and not claims:
        raise UsageError(f"There are no results in {store.url}, so nothing was removed. Check the path.")

    writing = {run for run in claims if start_of(run) > abandoned_before}
    runs = {*finished[-keep:], *writing, *([latest.run] if latest else [])}
    folders = {folder for run in writing for folder in claims[run].folders}
    folders |= {fit.folder for fit in latest.fits.values()} if latest else set()
    for manifest in store.manifests(runs):
        folders |= {fit.folder for fit in manifest.published.fits.values()}
        folders |= {outcome.result.folder for outcome in manifest.fits.values() if outcome.result}
    return runs, folders, writing


def _written_by_store(store: Store, folder: str, paths: Collection[str]) -> list[str]:
    contents = None
    with suppress(UsageError):
        contents = store.document(Contents, f"{folder}/{CONTENTS}")
    # A user's copy of a version still names the folder that it came from.
    if contents is None or contents.folder != folder:
        return []
    listed = {f"{folder}/{file}" for file in (*contents.files, CONTENTS)}
    return [path for path in paths if intended_name(path) in listed]
