"""Read a store: its latest results, its runs and its tables."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from electorate.cluster.errors import UsageError
from electorate.cluster.store.blobs import Blob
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


class DamagedError(UsageError):
    """A file of the store is not as it was written."""


def sealed_section(section: str) -> bytes:
    """A section is drawn after its fit's manifest is written, so it carries its own checksum."""
    return f"<!-- sha256 {hashlib.sha256(section.encode()).hexdigest()} -->\n{section}".encode()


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
            raise DamagedError(
                f"{self.url}/{path} is damaged, or was not written by electorate. "
                "Move it away, or choose another folder."
            ) from None

    def document(self, kind: type[Kind], path: str) -> Kind | None:
        content = self.files.read(path)
        return None if content is None else self.decoded(kind, path, content)

    def intact(self, kind: type[Kind], path: str) -> Kind | None:
        """A document that the caller can do without: None if it is absent or damaged."""
        with suppress(DamagedError):
            return self.document(kind, path)
        return None

    def intact_manifest(self, run: str) -> Manifest | None:
        return self.intact(Manifest, f"runs/{run}/{MANIFEST}")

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
        """By id. A run that was killed just after publishing still has its claim, and counts."""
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
        return {run: claim for run in claimed if (claim := self._claim(run))}

    def _claim(self, run: str) -> Claim | None:
        try:
            return self.document(Claim, f"runs/{run}/{CLAIM}")
        except DamagedError:
            return Claim(plan="", error=f"Its {CLAIM} is damaged.")

    def history(self) -> Iterator[tuple[str, Manifest | None]]:
        """The finished runs, from the last to publish backwards, each with its manifest unless damaged.

        A manifest names the run before it, which is surer than the clocks that gave the ids.
        """
        rest, latest = self.finished_runs(), self.latest()
        previous = latest.run if latest else None
        while rest:
            run = rest.pop(rest.index(previous) if previous in rest else -1)
            manifest = self.intact_manifest(run)
            yield run, manifest
            previous = manifest.previous if manifest else None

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
        if manifest := self.document(Manifest, f"runs/{found}/{MANIFEST}"):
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

        with suppress(pa.ArrowException, OSError):
            return decoded(self.table_file(version, table).read())
        raise self._damaged(version, table)

    def table_file(self, version: Version, table: str) -> Blob:
        with suppress(OSError):
            if content := self.attachment(version, f"{table}.parquet"):
                return content
        raise self._damaged(version, table)

    def _damaged(self, version: Version, table: str) -> DamagedError:
        file = f"{self.url}/{version.folder}/{table}.parquet"
        return DamagedError(f"{file} is missing or damaged. Run its plan again, to refit it.")

    def tables(self, version: Version) -> LazyTables:
        return _StoredTables(self, version)

    def attachment(self, version: Version, file: str) -> Blob | None:
        """One of a version's files, if it is whole. Some versions have only sizes to go by."""
        content = self.files.blob(f"{version.folder}/{file}", version.sizes[file])
        whole = content.size == version.sizes[file]
        return content if whole and version.checksums.get(file) in (None, content.sha256) else None

    def section(self, version: Version) -> str | None:
        """The fit's part of the report, if it has been drawn and is whole."""
        content = self.files.read(f"{version.folder}/{SECTION}") or b""
        with suppress(UnicodeDecodeError):
            if content == sealed_section(section := content.decode().partition("\n")[2]):
                return section
            unsealed = content and not version.checksums and not content.startswith(b"<!--")
            if unsealed and b"\0" not in content:
                return content.decode()
        return None


class _StoredTables(LazyTables):
    def __init__(self, store: Store, version: Version) -> None:
        super().__init__(version.tables)
        self._store = store
        self._version = version

    def _file(self, table: str) -> Blob:
        return self._store.table_file(self._version, table)

    def _read(self, table: str) -> pa.Table:
        return self._store.arrow_table(self._version, table)
