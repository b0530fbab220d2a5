"""Write to a store: one run's versions, then its manifest, then latest.json."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from typing import IO, TYPE_CHECKING

from electorate.cluster.errors import ElectorateError, UnreachableError, UsageError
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

if TYPE_CHECKING:
    import pandas as pd

# Opens the finished page of a run.
Reporter = Callable[[Manifest], AbstractContextManager[IO[bytes]]]


def fingerprint(recipe: Recipe) -> str:
    return hashlib.sha256(json.dumps(recipe.model_dump(mode="json")).encode()).hexdigest()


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
            if all(sizes.get(path) == version.sizes[table] for table, path in version.tables.items()):
                return version if folder in self._claim.folders else self._copied(version)
        return None

    def _copied(self, version: Version) -> Version | None:
        """`prune` may remove an unclaimed version at any moment, so this run takes a copy of its own."""
        folder = self._begin_version(version.name, version.fingerprint, list(version.tables))
        tables = {table: f"{folder}/{table}.parquet" for table in version.tables}
        for table, path in version.tables.items():
            if (content := self.store.files.read(path)) is None:
                return None
            self.store.files.write(tables[table], content)
        if section := self.store.section(version):
            self.store.files.write(f"{folder}/{SECTION}", section.encode())
        copy = version.model_copy(update={"folder": folder, "tables": tables})
        self.store.files.write(f"{folder}/{MANIFEST}", copy.encoded())
        return copy

    def _begin_version(self, name: str, fingerprint: str, tables: list[str]) -> str:
        folder = version_folder(name, self.id, fingerprint)
        files = [MANIFEST, SECTION, *(f"{table}.parquet" for table in tables)]
        self.store.files.write(f"{folder}/{CONTENTS}", Contents(folder=folder, files=files).encoded())
        return folder

    def save(self, recipe: Recipe, facts: Facts, tables: Mapping[str, pd.DataFrame]) -> Version:
        """Store a fit's tables, and last its manifest."""
        digest = fingerprint(recipe)
        folder = self._begin_version(recipe.name, digest, list(tables))
        paths = {table: f"{folder}/{table}.parquet" for table in tables}
        sizes = {}
        for table, frame in tables.items():
            content = frame.to_parquet(index=False, compression="zstd")
            self.store.files.write(paths[table], content)
            sizes[table] = len(content)
        version = Version(
            **dict(recipe),
            **dict(facts),
            fingerprint=digest,
            fitted_by=self.id,
            folder=folder,
            tables=paths,
            rows={table: len(frame) for table, frame in tables.items()},
            sizes=sizes,
        )
        self.store.files.write(f"{folder}/{MANIFEST}", version.encoded())
        return version

    def publish(self, outcomes: Mapping[str, Outcome], reporter: Reporter | None = None) -> Manifest:
        """Merge the outcomes into latest.json in one step, starting over if another run gets there first."""
        files = self.store.files
        manifest = None
        while True:
            current = files.read(LATEST)
            before = None if current is None else self.store.decoded(Snapshot, LATEST, current)
            if manifest and before and self.id in before.runs():
                # The last write went through, though its answer was lost.
                break
            manifest = self._manifest(before, outcomes, with_report=reporter is not None)
            if reporter is not None:
                with reporter(manifest) as page:
                    files.write(f"{self._folder}/{REPORT}", page)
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
        self, before: Snapshot | None, outcomes: Mapping[str, Outcome], with_report: bool
    ) -> Manifest:
        fits, failures = merged(before, self.id, outcomes)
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
