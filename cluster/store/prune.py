"""Remove old runs, and the versions that only they need."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain, islice

from electorate.cluster.errors import UsageError
from electorate.cluster.store.files import intended_name
from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import (
    CLAIM,
    CONTENTS,
    LATEST,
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
    sizes |= {path: size for path, size in store.files.sizes("", 1).items() if intended_name(path) == LATEST}
    kept_runs, kept_versions = _needed(store, keep, datetime.now(UTC) - abandoned_after)

    runs, versions = defaultdict(list), defaultdict(list)
    for path in sizes:
        if match := RUN_FILE.fullmatch(path):
            if match["run"] not in kept_runs:
                runs[match["run"]].append(path)
        elif match := VERSION_FILE.fullmatch(path):
            needed = match["run"] in kept_runs or match["folder"] in kept_versions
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
    # Half-written files go wherever they lie. One that was still being written is written again.
    parts = [path for path in sizes if intended_name(path) != path]
    if not dry_run:
        for path in parts:
            store.files.remove(path)
            store.files.remove_if_empty(path.rpartition("/")[0])
        for folder, paths in doomed.items():
            for path in paths:
                store.files.remove(path)
            store.files.remove_if_empty(folder)
    return Pruned(
        runs=sorted(runs),
        versions=sorted(doomed.keys() & versions.keys()),
        size=sum(sizes[path] for path in chain(parts, *doomed.values())),
    )


def _needed(store: Store, keep: int, abandoned_before: datetime) -> tuple[set[str], set[str]]:
    """The runs to keep with all that they wrote, and the other version folders to keep."""
    # A run publishes before it drops its claim, so reading the claims on both sides misses no run.
    claims = store.claims()
    latest = store.latest()
    finished = [run for run, _ in islice(store.history(), keep)]
    claims |= store.claims()
    if latest is None and not claims:
        raise UsageError(f"There are no results in {store.url}, so nothing was removed. Check the path.")

    writing = {run for run in claims if start_of(run) > abandoned_before}
    runs = {*finished, *writing, *([latest.run] if latest else [])}
    folders = {folder for run in writing for folder in claims[run].folders}
    folders |= {fit.folder for fit in latest.fits.values()} if latest else set()
    for manifest in filter(None, map(store.intact_manifest, runs)):
        folders |= {fit.folder for fit in manifest.published.fits.values()}
        folders |= {outcome.result.folder for outcome in manifest.fits.values() if outcome.result}
    return runs, folders


def _written_by_store(store: Store, folder: str, paths: Collection[str]) -> list[str]:
    contents = store.intact(Contents, f"{folder}/{CONTENTS}")
    # A user's copy of a version still names the folder that it came from.
    if contents is None or contents.folder != folder:
        return []
    listed = {f"{folder}/{file}" for file in (*contents.files, CONTENTS)}
    return [path for path in paths if path in listed]
