"""Whole-file reads and writes under one URL, each all or nothing, on a local disk, S3 or any fsspec store."""

from __future__ import annotations

import os
import random
import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import fsspec

from electorate.cluster.errors import UsageError
from electorate.cluster.redact import library_message, safe_url
from electorate.cluster.store.blobs import IN_MEMORY_BYTES, Blob
from electorate.cluster.store.outages import FIRST_PATIENCE_SECONDS, error_code, with_retries

Outcome = TypeVar("Outcome")

_UNFINISHED_WRITE = re.compile(r"\.[0-9a-f]{32}\.part$")
_CONNECT_SECONDS, _SILENT_SECONDS = 15, 60
# A lock is held for one read and one write, so one that stays this long is a dead run's.
DEAD_LOCK_SECONDS = 300


def intended_name(path: str) -> str:
    """The path itself or, for what a killed local write left behind, the path that it was meant for."""
    return _UNFINISHED_WRITE.sub("", path)


def filesystem_at(url: str, **options: Any) -> tuple[Any, str]:
    """An fsspec filesystem, and the URL's path in it. Raises UsageError."""
    if re.search(r"https?://", url):
        from aiohttp import ClientTimeout

        # By default aiohttp ignores the proxy variables, and ends a download after five minutes.
        timeout = ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS, sock_read=_SILENT_SECONDS)
        web = {"client_kwargs": {"trust_env": True, "timeout": timeout}}
        options |= {scheme: web for scheme in ("http", "https") if f"{scheme}://" in url}
    try:
        # The listings cache would hide what others have written since this process first looked.
        system, path = fsspec.url_to_fs(url, use_listings_cache=False, **options)
    except (ValueError, ImportError) as error:
        raise UsageError(f"{safe_url(url)}: {library_message(error, url)}") from None
    return system, path


def blocks_of(system: Any, path: str, size: int | None) -> Iterator[bytes]:
    """A file's content, in one request if its size is known to be small."""
    if size is not None and size <= IN_MEMORY_BYTES:
        yield bytes(system.cat_file(path))
        return
    # Not every web server can send a range of bytes.
    options = {"block_size": 0} if "http" in system.protocol else {"cache_type": "none"}
    with system.open(path, **options) as file:
        while block := file.read(IN_MEMORY_BYTES):
            yield block


class Files:
    """Paths are relative to the URL. Every failure is an UnreachableError that names the cause."""

    def __init__(self, url: str, **options: Any) -> None:
        self.url = safe_url(url).rstrip("/")
        self._full_url = url
        self._answered = False
        self._system, root = filesystem_at(url, **options)
        self._root = root.rstrip("/")

    def _attempt(self, action: Callable[[], Outcome], patience: int | None = None) -> Outcome:
        outcome = with_retries(action, self._full_url, patience if self._answered else FIRST_PATIENCE_SECONDS)
        self._answered = True
        return outcome

    def _full(self, path: str) -> str:
        return f"{self._root}/{path}"

    def read(self, path: str) -> bytes | None:
        """The file's content, or None if there is no such file."""

        def fetch() -> bytes | None:
            try:
                return bytes(self._system.cat_file(self._full(path)))
            except FileNotFoundError as error:
                if error_code(error) == "NoSuchBucket":
                    raise
                return None

        return self._attempt(fetch)

    def blob(self, path: str, size: int) -> Blob:
        """The content of a file that may be too large to hold, and should have this size. Empty if absent."""

        def fetch() -> Blob:
            with suppress(FileNotFoundError):
                return Blob.of(blocks_of(self._system, self._full(path), size))
            return Blob(b"")

        return self._attempt(fetch)

    def sizes(self, folder: str, depth: int | None = None) -> dict[str, int]:
        """The bytes in each file under a folder, by default at any depth."""
        found = self._attempt(lambda: self._find(self._full(folder), maxdepth=depth))
        return {name.removeprefix(f"{self._root}/"): facts.get("size", 0) for name, facts in found.items()}

    def _find(self, target: str, **options: Any) -> dict[str, dict[str, Any]]:
        return dict(self._system.find(target, detail=True, **options))

    def write(self, path: str, content: bytes | Blob, patience: int | None = None) -> None:
        blob = Blob(content) if isinstance(content, bytes) else content
        self._attempt(lambda: self._put(self._full(path), blob), patience)

    def _put(self, target: str, content: Blob) -> None:
        self._system.makedirs(target.rpartition("/")[0], exist_ok=True)
        self._system.pipe_file(target, content.read())

    def swap(self, path: str, expected: bytes | None, content: bytes) -> bool:
        """Write only if the file still holds `expected`, None meaning that it is absent."""
        with self._locked(f".{path}.lock"):
            if unchanged := self.read(path) == expected:
                self.write(path, content)
            return unchanged

    def test_swap(self, path: str, content: bytes) -> None:
        """Raise UsageError if `swap` cannot be trusted. The file must already hold this content."""

    @contextmanager
    def _locked(self, name: str) -> Iterator[None]:
        """Whoever writes a marker, and then sees no other, holds the lock."""
        marker = f"{name}/{uuid.uuid4().hex}"
        first_seen: dict[str, float] = {}
        try:
            while True:
                self.write(marker, b"")
                if not (others := self.sizes(name).keys() - {marker}):
                    break
                self.remove(marker)
                marker = f"{name}/{uuid.uuid4().hex}"
                for other in others:
                    if time.monotonic() - first_seen.setdefault(other, time.monotonic()) > DEAD_LOCK_SECONDS:
                        self.remove(other)
                time.sleep(random.random())
            yield
        finally:
            self.remove(marker)

    def remove(self, path: str) -> None:
        def delete() -> None:
            with suppress(FileNotFoundError):
                self._system.rm_file(self._full(path))

        self._attempt(delete)

    def remove_if_empty(self, folder: str) -> None:
        """Object stores have no folders, so there is nothing to do on them."""


class LocalFiles(Files):
    def _find(self, target: str, **options: Any) -> dict[str, dict[str, Any]]:
        def unless_absent(error: OSError) -> None:
            # fsspec would skip a folder that it cannot read, and `prune` would miss the claim in it.
            if not isinstance(error, FileNotFoundError):
                raise error

        return super()._find(target, on_error=unless_absent, **options)

    def _put(self, target: str, content: Blob) -> None:
        part = Path(f"{target}.{uuid.uuid4().hex}.part")
        part.parent.mkdir(parents=True, exist_ok=True)
        try:
            with part.open("wb") as file:
                shutil.copyfileobj(content.opened(), file)
                file.flush()
                # Otherwise a power cut could keep latest.json and lose the tables that it names.
                os.fsync(file.fileno())
            try:
                part.replace(target)
            except FileNotFoundError:
                # `prune` took the part for a dead writer's.
                self._put(target, content)
        finally:
            part.unlink(missing_ok=True)

    @contextmanager
    def _locked(self, name: str) -> Iterator[None]:
        """The system frees this lock when its holder dies."""
        import locket  # type: ignore[import-untyped]

        lock = locket.lock_file(self._full(name))
        self._attempt(lock.acquire)
        try:
            yield
        finally:
            lock.release()

    def remove_if_empty(self, folder: str) -> None:
        with suppress(OSError):
            Path(self._full(folder)).rmdir()


def files_at(url: str) -> Files:
    protocol = fsspec.utils.get_protocol(url)
    if protocol in ("s3", "s3a"):
        from electorate.cluster.store.s3 import S3Files

        return S3Files(url)
    return LocalFiles(url) if protocol in ("file", "local") else Files(url)
