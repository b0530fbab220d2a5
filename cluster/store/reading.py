"""Read a store: its latest results, its runs and its tables."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from electorate.cluster.errors import UsageError
from electorate.cluster.store.files import files_at
from electorate.cluster.store.records import (
    CLAIM,
    FORMAT,
    LATEST,
    MANIFEST,
    RUN_FILE,
    SECTION,
    Claim,
    Document,
    Manifest,
    Snapshot,
    Version,
)
from electorate.cluster.store.tables import LazyTables, decoded

if TYPE_CHECKING:
    import pyarrow as pa

Kind = TypeVar("Kind", bound=Document)


class Store:
    """The results under one URL. Any call raises UnreachableError if the store cannot be used."""

    def __init__(self, url: str) -> None:
        self.files = files_at(url)
        self.url = self.files.url

    def decoded(self, kind: type[Kind], path: str, content: bytes) -> Kind:
        try:
            fields = json.loads(content)
            if fields["format"] > FORMAT:
                raise UsageError(
                    f"{self.url} is in format {fields['format']}, and this program reads up to {FORMAT}. "
                    "Upgrade electorate."
                )
            return kind.model_validate(fields)
        except (ValueError, KeyError, TypeError):
            raise UsageError(
                f"{self.url}/{path} is damaged, or was not written by electorate. "
                "Move it away, or choose another folder."
            ) from None

    def document(self, kind: type[Kind], path: str) -> Kind | None:
        content = self.files.read(path)
        return None if content is None else self.decoded(kind, path, content)

    def latest(self) -> Snapshot | None:
        return self.document(Snapshot, LATEST)

    def run_files(self) -> dict[str, set[str]]:
        """Each run's id, oldest first, with the names of its files."""
        runs: dict[str, set[str]] = {}
        for path in sorted(self.files.sizes("runs")):
            if match := RUN_FILE.fullmatch(path):
                runs.setdefault(match["run"], set()).add(match["file"])
        return runs

    def finished_runs(self) -> list[str]:
        """Oldest first. A run that was killed just after publishing still has its claim, and counts."""
        latest = self.latest()
        published = latest.runs() if latest else []
        return [
            run
            for run, files in self.run_files().items()
            if MANIFEST in files and (CLAIM not in files or run in published)
        ]

    def claims(self) -> dict[str, Claim]:
        """The runs that are still going, or were stopped."""
        claimed = [run for run, files in self.run_files().items() if CLAIM in files]
        return {run: claim for run in claimed if (claim := self.document(Claim, f"runs/{run}/{CLAIM}"))}

    def manifests(self, runs: Iterable[str]) -> Iterator[Manifest]:
        """Those that are still there, since `prune` may be at work."""
        return filter(None, (self.document(Manifest, f"runs/{run}/{MANIFEST}") for run in runs))

    def manifest(self, run: str | None = None) -> Manifest:
        """A finished run, by its id or the start or end of it; by default the last to publish."""
        if run is None:
            found = self.snapshot().run
        else:
            matches = [
                known for known in self.finished_runs() if known.startswith(run) or known.endswith(run)
            ]
            if len(matches) != 1:
                raise UsageError(
                    f'{len(matches) or "No"} finished runs in {self.url} match "{run}". '
                    "`electorate runs` lists them."
                )
            found = matches[0]
        for manifest in self.manifests([found]):
            return manifest
        raise UsageError(f"The manifest of run {found} is missing from {self.url}.")

    def snapshot(self, run: str | None = None) -> Snapshot:
        """The latest results, or those of one run."""
        if run is None:
            if latest := self.latest():
                return latest
            raise UsageError(f"There are no results in {self.url}: it has no {LATEST}. Check the path.")
        return self.manifest(run).results()

    def arrow_table(self, version: Version, table: str) -> pa.Table:
        import pyarrow as pa

        path = version.tables[table]
        try:
            return decoded(self.files.read(path) or b"")
        except (pa.ArrowException, OSError):
            raise UsageError(f"{self.url}/{path} is missing or damaged. Refit with --force.") from None

    def tables(self, version: Version) -> LazyTables:
        return _StoredTables(self, version)

    def attachment(self, version: Version, file: str) -> bytes | None:
        return self.files.read(f"{version.folder}/{file}")

    def section(self, version: Version) -> str | None:
        """The fit's part of the report, if it has been drawn."""
        content = self.attachment(version, SECTION)
        return None if content is None else content.decode()


class _StoredTables(LazyTables):
    def __init__(self, store: Store, version: Version) -> None:
        super().__init__(version.tables)
        self._store = store
        self._version = version

    def _read(self, table: str) -> pa.Table:
        return self._store.arrow_table(self._version, table)
