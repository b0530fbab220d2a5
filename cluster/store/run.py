"""Write to a store: one run's versions, then its manifest, then latest.json."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress

from electorate.cluster.errors import ElectorateError, UnreachableError, UsageError
from electorate.cluster.store.blobs import Blob
from electorate.cluster.store.compare import changes
from electorate.cluster.store.merge import merged
from electorate.cluster.store.reading import Store
from electorate.cluster.store.records import (
    CLAIM,
    CONTENTS,
    LATEST,
    MANIFEST,
    REPORT,
    SECTION,
    VERSION_FILE,
    Claim,
    Contents,
    Facts,
    Manifest,
    Outcome,
    Recipe,
    Snapshot,
    Version,
    new_run_id,
    start_of,
    version_folder,
)
from electorate.cluster.store.tables import ParquetTables

# Gives the finished page of a run.
Reporter = Callable[[Manifest], Blob]


def fingerprint(recipe: Recipe) -> str:
    return hashlib.sha256(json.dumps(recipe.model_dump(mode="json")).encode()).hexdigest()


def _table_paths(folder: str, tables: Iterable[str]) -> dict[str, str]:
    return {table: f"{folder}/{table}.parquet" for table in tables}


class Run:
    """One run's writes. Readers see none of them until `publish`. `reusable` and `save` are thread-safe.

    Making one writes its claim, which also finds a store that cannot be written to before any fitting.
    """

    def __init__(self, store: Store, plan: str) -> None:
        self.store = store
        self._began = time.monotonic()
        self.before = store.latest()
        self.id = new_run_id(after=max(self.before.runs()) if self.before else None)
        self._folder = f"runs/{self.id}"
        while True:
            folders = [fit.folder for fit in self.before.fits.values()] if self.before else []
            self._claim = Claim(plan=plan, folders=folders)
            store.files.write(f"{self._folder}/{CLAIM}", self._claim.encoded())
            # Versions that are still the latest once the claim is written cannot have been pruned.
            claimed, self.before = self.before, store.latest()
            if self.before == claimed:
                break

    def reusable(self, recipe: Recipe) -> Version | None:
        """A whole result of this very recipe, from any earlier run, finished or not."""
        wanted = fingerprint(recipe)
        sizes = self.store.files.sizes(f"fits/{recipe.name}")
        folders = [
            match["folder"]
            for path in sizes
            if (match := VERSION_FILE.fullmatch(path))
            and match["file"] == MANIFEST
            and match["folder"].endswith(wanted[:16])
        ]
        for folder in sorted(folders, key=lambda name: (name in self._claim.folders, name), reverse=True):
            version = None
            with suppress(UsageError):
                version = self.store.document(Version, f"{folder}/{MANIFEST}")
            if version is None or (version.fingerprint, version.folder) != (wanted, folder):
                continue
            if all(sizes.get(f"{folder}/{file}") == size for file, size in version.sizes.items()):
                return version if folder in self._claim.folders else self._copied(version)
        return None

    def _copied(self, version: Version) -> Version | None:
        """`prune` may remove an unclaimed version at any moment, so this run takes a copy of its own."""
        contents = {}
        for file in version.sizes:
            if (content := self.store.attachment(version, file)) is None:
                return None
            contents[file] = content
        folder = self._write_files(version.name, version.fingerprint, contents)
        if section := self.store.attachment(version, SECTION):
            self.store.files.write(f"{folder}/{SECTION}", section)
        copy = version.model_copy(update={"folder": folder, "tables": _table_paths(folder, version.tables)})
        self.store.files.write(f"{folder}/{MANIFEST}", copy.encoded())
        return copy

    def _write_files(self, name: str, fingerprint: str, contents: Mapping[str, bytes | Blob]) -> str:
        folder = version_folder(name, self.id, fingerprint)
        listing = Contents(folder=folder, files=[*contents, SECTION, MANIFEST])
        for file, content in {CONTENTS: listing.encoded(), **contents}.items():
            self.store.files.write(f"{folder}/{file}", content)
        return folder

    def save(
        self,
        recipe: Recipe,
        facts: Facts,
        tables: ParquetTables,
        attachments: Mapping[str, bytes] | None = None,
    ) -> Version:
        """Store a fit's tables and any other files by name, and last its manifest."""
        digest = fingerprint(recipe)
        contents = {f"{table}.parquet": file for table, file in tables.files.items()}
        contents |= {file: Blob(content) for file, content in (attachments or {}).items()}
        folder = self._write_files(recipe.name, digest, contents)
        version = Version(
            **dict(recipe),
            **dict(facts),
            fingerprint=digest,
            fitted_by=self.id,
            folder=folder,
            tables=_table_paths(folder, tables),
            rows=tables.rows,
            sizes={file: content.size for file, content in contents.items()},
            long_tables=tables.long,
        )
        self.store.files.write(f"{folder}/{MANIFEST}", version.encoded())
        return version

    def publish(
        self,
        outcomes: Mapping[str, Outcome],
        reporter: Reporter | None = None,
        forgotten: Collection[str] = (),
    ) -> Manifest:
        """Merge the outcomes into latest.json in one step, starting over if another run gets there first."""
        files = self.store.files
        manifest = None
        while True:
            current = files.read(LATEST)
            before = None if current is None else self.store.decoded(Snapshot, LATEST, current)
            if manifest and before and self.id in before.runs():
                # The last write went through, though its answer was lost.
                break
            manifest = self._manifest(before, outcomes, forgotten, with_report=reporter is not None)
            if reporter is not None:
                files.write(f"{self._folder}/{REPORT}", reporter(manifest))
            files.write(f"{self._folder}/{MANIFEST}", manifest.encoded())
            if files.read(f"{self._folder}/{CLAIM}") is None:
                files.remove(f"{self._folder}/{MANIFEST}")
                raise UnreachableError(
                    f"Run {self.id} was pruned as abandoned before it finished, so it published nothing. "
                    "Run it again, and give prune a longer --abandoned-after."
                )
            if files.swap(LATEST, current, manifest.published.encoded()):
                break
        files.remove(f"{self._folder}/{CLAIM}")
        return manifest

    def _manifest(
        self,
        before: Snapshot | None,
        outcomes: Mapping[str, Outcome],
        forgotten: Collection[str],
        with_report: bool,
    ) -> Manifest:
        fits, failures = merged(before, self.id, outcomes, forgotten)
        manifest = Manifest(
            run=self.id,
            previous=before.run if before else None,
            status="failed" if any(outcome.status == "failed" for outcome in outcomes.values()) else "ok",
            plan=self._claim.plan,
            started=start_of(self.id),
            seconds=round(time.monotonic() - self._began, 3),
            fits=dict(outcomes),
            published=Snapshot(
                run=self.id,
                manifest=f"{self._folder}/{MANIFEST}",
                report=f"{self._folder}/{REPORT}" if with_report else None,
                fits=fits,
                failures=failures,
            ),
        )
        manifest.changes = changes(before, manifest.results()) if before else []
        return manifest

    def abandon(self, error: str) -> None:
        """Say why the run stopped, if the store allows. What it saved stays for the next run to reuse."""
        claim = Claim(plan=self._claim.plan, folders=self._claim.folders, error=error)
        with suppress(ElectorateError):
            self.store.files.write(f"{self._folder}/{CLAIM}", claim.encoded(), patience=0)
