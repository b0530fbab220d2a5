"""Write to a store: one run's versions, then its manifest, then latest.json."""

from __future__ import annotations

import hashlib
import json
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress

from electorate.cluster.errors import ElectorateError, UnreachableError
from electorate.cluster.store.blobs import Blob
from electorate.cluster.store.compare import changes
from electorate.cluster.store.merge import merged
from electorate.cluster.store.ownership import is_of_plan, name_taken, shares_input
from electorate.cluster.store.reading import Store, sealed_section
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
    Published,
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

# A write that lost to another run's may be refused a moment before the winner's can be read.
_MOST_REFUSALS = 5


def fingerprint(recipe: Recipe) -> str:
    return hashlib.sha256(json.dumps(recipe.model_dump(mode="json")).encode()).hexdigest()


def _table_paths(folder: str, tables: Iterable[str]) -> dict[str, str]:
    return {table: f"{folder}/{table}.parquet" for table in tables}


class Run:
    """One run's writes. Readers see none of them until `publish`. `reusable` and `save` are thread-safe.

    Making one writes its claim, which also finds a store that cannot be published to before any fitting.
    """

    def __init__(self, store: Store, plan: str) -> None:
        self.store = store
        self._began = time.monotonic()
        self.before = store.latest()
        self.id = new_run_id()
        self._folder = f"runs/{self.id}"
        while True:
            folders = [fit.folder for fit in self.before.fits.values()] if self.before else []
            self._claim = Claim(plan=plan, folders=folders)
            store.files.write(f"{self._folder}/{CLAIM}", self._claim.encoded())
            # Versions that are still the latest once the claim is written cannot have been pruned.
            claimed, self.before = self.before, store.latest()
            if self.before == claimed:
                break
        try:
            store.files.test_swap(f"{self._folder}/{CLAIM}", self._claim.encoded())
        except ElectorateError as error:
            self.abandon(str(error))
            raise

    def note_parsing(self, what: str | None) -> None:
        """Say in the claim what this run is reading, in case that kills it. One thread at a time."""
        if self.store.files.read(path := f"{self._folder}/{CLAIM}") == self._claim.encoded():
            self._claim = self._claim.model_copy(update={"parsing": what})
            self.store.files.write(path, self._claim.encoded())

    def reusable(self, recipe: Recipe) -> Version | None:
        """A whole result of this very recipe, from any earlier run, finished or not."""
        wanted = fingerprint(recipe)
        folders = [
            match["folder"]
            for path in self.store.files.sizes(f"fits/{recipe.name}")
            if (match := VERSION_FILE.fullmatch(path))
            and match["file"] == MANIFEST
            and match["folder"].endswith(wanted[:16])
        ]
        for folder in sorted(folders, key=lambda name: (name in self._claim.folders, name), reverse=True):
            version = self.store.intact(Version, f"{folder}/{MANIFEST}")
            if version is None or (version.fingerprint, version.folder) != (wanted, folder):
                continue
            if version == version.sealed() and (contents := self._whole_files(version)) is not None:
                return version if folder in self._claim.folders else self._copied(version, contents)
        return None

    def _whole_files(self, version: Version) -> dict[str, Blob] | None:
        contents = {}
        for file in version.sizes:
            if (content := self.store.attachment(version, file)) is None:
                return None
            contents[file] = content
        return contents

    def _copied(self, version: Version, contents: Mapping[str, Blob]) -> Version:
        """`prune` may remove an unclaimed version at any moment, so this run takes a copy of its own."""
        folder = self._write_files(version.name, version.fingerprint, contents)
        if section := self.store.section(version):
            self.store.files.write(f"{folder}/{SECTION}", sealed_section(section))
        moved = {"folder": folder, "tables": _table_paths(folder, version.tables)}
        copy = version.model_copy(update=moved).sealed()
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
            checksums={file: content.sha256 for file, content in contents.items()},
            long_tables=tables.long,
        ).sealed()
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
        refusals: Counter[bytes | None] = Counter()
        while True:
            current = files.read(LATEST)
            if refusals[current] >= _MOST_REFUSALS:
                raise UnreachableError(
                    f"{self.store.url} keeps refusing to replace {LATEST}, which no other run has changed. "
                    "Nothing was published. Check that the store and any proxy honour If-Match."
                )
            time.sleep(0.2 * refusals[current])
            before = None if current is None else self.store.decoded(Snapshot, LATEST, current)
            if manifest and before and self.id in before.runs():
                # The last write went through, though its answer was lost.
                break
            manifest = self._manifest(before, outcomes, forgotten, with_report=reporter is not None)
            if reporter is not None:
                files.write(f"{self._folder}/{REPORT}", reporter(manifest))
            files.write(f"{self._folder}/{MANIFEST}", manifest.encoded())
            if files.read(f"{self._folder}/{CLAIM}") != self._claim.encoded():
                files.remove(f"{self._folder}/{MANIFEST}")
                raise UnreachableError(
                    f"Run {self.id} was pruned as abandoned before it finished, so it published nothing. "
                    "Run it again, and give prune a longer --abandoned-after."
                )
            if files.swap(LATEST, current, manifest.published.encoded()):
                break
            refusals[current] += 1
        files.remove(f"{self._folder}/{CLAIM}")
        return manifest

    def _manifest(
        self,
        before: Snapshot | None,
        outcomes: Mapping[str, Outcome],
        forgotten: Collection[str],
        with_report: bool,
    ) -> Manifest:
        earlier = self.before.runs() if self.before else []
        for name, fit in before.fits.items() if before else ():
            if name in outcomes and fit.checked_by not in earlier:
                self._require_same_fit(fit, outcomes[name])
        fits, failures = merged(before, self.id, outcomes, forgotten, earlier)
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

    def _require_same_fit(self, fit: Published, outcome: Outcome) -> None:
        """Another plan may have taken the name since this run started."""
        origin, ours = outcome.origin, outcome.result
        if fit.model != outcome.model or (
            origin
            and ours
            and not is_of_plan(self.store, fit, origin.plan, self._claim.plan)
            and not shares_input(fit, origin, ours.inputs, ours.upstream)
        ):
            raise name_taken(self.store, fit, outcome.model)

    def abandon(self, error: str) -> None:
        """Say why the run stopped, if the store allows. What it saved stays for the next run to reuse."""
        claim = Claim(plan=self._claim.plan, folders=self._claim.folders, error=error)
        with suppress(ElectorateError):
            self.store.files.write(f"{self._folder}/{CLAIM}", claim.encoded(), patience=0)
