"""The JSON files of a store, and the names of its folders."""

from __future__ import annotations

import hashlib
import math
import re
import secrets
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, StringConstraints

from electorate.cluster.redact import each_text, redacted, safe_url

FORMAT = 1

LATEST, MANIFEST, REPORT = "latest.json", "manifest.json", "report.html"
CLAIM, CONTENTS, SECTION = "unfinished.json", "contents.json", "section.html"

NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,98}[A-Za-z0-9])?"
RUN_ID = r"\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{6}"
RUN_FILE = re.compile(rf"runs/(?P<run>{RUN_ID})/(?P<file>{MANIFEST}|{REPORT}|{CLAIM})")
VERSION_FILE = re.compile(rf"(?P<folder>fits/{NAME}/(?P<run>{RUN_ID})-[0-9a-f]{{16}})/(?P<file>[^/]+)")

Status = Literal["fitted", "reused", "failed"]
RunId = Annotated[str, StringConstraints(pattern=f"^{RUN_ID}$")]
Text = Annotated[str, AfterValidator(redacted)]
# JSON has no NaN or infinity.
Number = Annotated[float | None, AfterValidator(lambda x: x if x is not None and math.isfinite(x) else None)]


def _without_secrets(settings: dict[str, Any]) -> Any:
    return each_text(settings, lambda text: redacted(safe_url(text)))


def start_of(run: str) -> datetime:
    return datetime.strptime(run.partition("-")[0], "%Y%m%dT%H%M%S.%f%z")


def new_run_id() -> str:
    """The starting time by this machine's clock, which may be wrong."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%dT%H%M%S}.{now.microsecond // 1000:03d}Z-{secrets.token_hex(3)}"


def version_folder(name: str, run: str, fingerprint: str) -> str:
    return f"fits/{name}/{run}-{fingerprint[:16]}"


class Record(BaseModel):
    def encoded(self) -> bytes:
        return self.model_dump_json(indent=1).encode()


class Document(Record):
    """A record that has a file to itself."""

    format: int = FORMAT


class InputFile(Record):
    path: Text
    sha256: str


class Recipe(Record):
    """All that decides a fit's tables. `upstream` has the fingerprints of the fits that it builds on.

    `settings` are for reading. `settings_sha256` also covers what they hide as a possible secret.
    """

    name: str
    model: str
    settings: Annotated[dict[str, Any], AfterValidator(_without_secrets)]
    settings_sha256: str = ""
    inputs: list[InputFile]
    seed: int
    code: str
    libraries: dict[str, str] = {}
    upstream: dict[str, str]


class Facts(Record):
    """What a fit says about itself. `remarks` are those of the warnings that do not put it in doubt."""

    simulated: bool = False
    converged: bool = True
    findings: list[Text] = []
    warnings: list[Text] = []
    remarks: list[Text] = []
    estimates: dict[str, Number] = {}
    diagnostics: dict[str, Number] = {}
    timings: dict[str, float] = {}


class Version(Facts, Recipe, Document):
    """A fit's manifest.json: one complete result, which never changes. Paths start at the store's root."""

    fingerprint: str
    fitted_by: RunId
    folder: str
    tables: dict[str, str]
    rows: dict[str, int]
    sizes: dict[str, int]
    checksums: dict[str, str] = {}
    long_tables: list[str] = []
    manifest_checksum: str = ""

    def sealed(self) -> Version:
        content = self.model_dump_json(exclude={"manifest_checksum"}).encode()
        return self.model_copy(update={"manifest_checksum": hashlib.sha256(content).hexdigest()})


class Origin(Record):
    """Where a fit's plan and inputs lie, in full. It tells apart two plans' fits of one name."""

    plan: Text
    inputs: list[Text]


class Published(Version):
    """A version in latest.json. `checked_by` is the last run that fitted or reused it."""

    checked_by: RunId
    origin: Origin | None = None
    stale: bool = False
    stale_reason: Text | None = None
    run_warnings: list[Text] = []


class Failure(Record):
    model: str
    run: RunId
    error: Text


class Snapshot(Document):
    """latest.json. A fit that has never finished is in `failures` alone."""

    run: RunId
    manifest: str
    report: str | None
    fits: dict[str, Published]
    failures: dict[str, Failure]

    def runs(self) -> list[str]:
        checks = [fit.checked_by for fit in self.fits.values()]
        return [self.run, *checks, *(failure.run for failure in self.failures.values())]


class Outcome(Record):
    """What one run did with one fit. `run_warnings` are those that the fit cannot raise itself."""

    model: str
    status: Status
    seconds: float
    error: Text | None = None
    run_warnings: list[Text] = []
    origin: Origin | None = None
    result: Version | None = None

    def published(self, run: str) -> Published:
        version = dict(self.result or {})
        return Published(**version, checked_by=run, origin=self.origin, run_warnings=self.run_warnings)

    def failure(self, run: str) -> Failure:
        return Failure(model=self.model, run=run, error=self.error or "")


class Move(Record):
    """An estimate's two values. None means that one side lacks it."""

    estimate: str
    before: float | None
    after: float | None

    @property
    def change(self) -> float | None:
        return None if self.before is None or self.after is None else self.after - self.before


class Change(Record):
    fit: str
    causes: list[str]
    moves: list[Move]


class Manifest(Document):
    """A run's manifest.json. `published` is latest.json as it left it; `changes` are since `previous`."""

    run: RunId
    previous: RunId | None
    status: Literal["ok", "failed"]
    plan: Text
    started: datetime
    seconds: float
    fits: dict[str, Outcome]
    changes: list[Change] = []
    published: Snapshot

    def tally(self) -> dict[str, int]:
        statuses = [outcome.status for outcome in self.fits.values()]
        return {status: statuses.count(status) for status in get_args(Status)}

    def results(self) -> Snapshot:
        """The run's own results, even where a later run overtook them, and the other fits as they stood."""
        fits, failures = dict(self.published.fits), dict(self.published.failures)
        for name, outcome in self.fits.items():
            if outcome.result is None:
                failures[name] = outcome.failure(self.run)
            elif fits[name].checked_by != self.run or name in failures:
                fits[name] = outcome.published(self.run)
                failures.pop(name, None)
        return self.published.model_copy(update={"fits": fits, "failures": failures})


class Claim(Document):
    """Marks a run as unfinished, and keeps `prune` from the versions that it may reuse."""

    plan: Text
    folders: list[str] = []
    parsing: str | None = None
    error: Text | None = None


class Contents(Document):
    """Written before a version's tables, so that `prune` knows the store's files even after a crash."""

    folder: str
    files: list[str]
