"""The bytes behind a plan's paths, on a local disk or any fsspec store."""

import glob
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import fsspec
from fsspec.implementations.local import LocalFileSystem

from electorate.cluster.errors import InputError
from electorate.cluster.redact import safe_url
from electorate.cluster.store.blobs import IN_MEMORY_BYTES, Blob
from electorate.cluster.store.files import blocks_of, filesystem_at
from electorate.cluster.store.outages import SilentError, is_transient, with_retries
from electorate.cluster.store.records import LATEST, RUN_FILE, VERSION_FILE
from electorate.jobs.inputs.limits import check_bytes, check_memory
from electorate.jobs.inputs.source import Source

Outcome = TypeVar("Outcome")

_SIDECARS = ("shx", "dbf", "prj", "cpg")
# Hidden files and folders, Office's lock files, markers such as _SUCCESS, and `prepare`'s unused rows.
_NOT_DATA = re.compile(r"^(\.|~\$|_)|\.excluded\.")
_WEB = re.compile(r"https?://")

# A host that has been waited for in vain gets one try for each file, so that it holds up a plan only once.
_silent_hosts: set[str] = set()


class Files:
    """Fetches each file once. Its label is its path from the data folder, without credentials.

    A pickled copy needs no store for what has been fetched.
    """

    def __init__(self, base: str) -> None:
        self._base = base if "://" in base else str(Path(base).expanduser().absolute())
        self._base = self._base.removesuffix("/") + "/"
        self._urls: dict[str, str] = {}
        self._contents: dict[str, Blob] = {}
        self._matches: dict[str, list[str]] = {}
        self._parts: dict[str, list[str]] = {}

    @property
    def fetched_bytes(self) -> int:
        return sum(content.size for content in self._contents.values())

    @property
    def urls(self) -> list[str]:
        return list(self._urls.values())

    def hashes(self, sources: Iterable[Source]) -> dict[str, str]:
        """SHA-256 by file, of the very bytes that later reads will parse."""
        paths = [source.path for source in sources if isinstance(source.path, str | list)]
        labels = [label for path in paths for label in self.expand(path)]
        return {part: self._blob(part).sha256 for label in labels for part in self.parts(label)}

    def expand(self, paths: str | list[str]) -> list[str]:
        """The label of each file that some paths or globs name, once each."""
        paths = [paths] if isinstance(paths, str) else paths
        for path in paths:
            if path not in self._matches:
                self._matches[path] = [self._register(url) for url in self._urls_of(path)]
        return list(dict.fromkeys(label for path in paths for label in self._matches[path]))

    def parts(self, label: str) -> list[str]:
        """The file itself and, for a shapefile, the files that belong with it."""
        url = self._urls[label]
        if not url.lower().endswith(".shp"):
            return [label]
        beside = (url[:-3] + (ending.upper() if url.endswith("SHP") else ending) for ending in _SIDECARS)
        if label not in self._parts:
            self._parts[label] = [self._register(one) for one in beside if _on_store(one, _exists)]
        return [label, *self._parts[label]]

    def content(self, label: str) -> bytes:
        check_memory(label, self._blob(label).size)
        return self._blob(label).read()

    def opened(self, label: str) -> BinaryIO:
        """The content as a seekable file, for a caller that will not hold it all."""
        return self._blob(label).opened()

    def _blob(self, label: str) -> Blob:
        if label not in self._contents:
            self._contents[label] = _on_store(self._urls[label], partial(_fetch, label))
        return self._contents[label]

    def _urls_of(self, path: str) -> list[str]:
        if path.startswith("~/"):
            path = str(Path(path).expanduser())
        folder = "" if "://" in path or Path(path).is_absolute() else self._base
        url = folder + (path if "://" in path else Path(path).as_posix())
        if _WEB.match(url) or not glob.has_magic(path) or _on_store(url, _exists):
            return [url]

        def search(store: Any, pattern: str) -> list[str]:
            found = store.glob(pattern, detail=True)
            names = [name for name in sorted(found) if found[name]["type"] != "directory"]
            start, outer = url.partition("://")[0] + "://", "".join(url.partition("::")[1:])
            names = [name for name in names if _is_data(name, pattern)]
            urls = [start + name + outer if "://" in url else name for name in names]
            if folder:  # A store has its own spelling of the folder.
                root = fsspec.url_to_fs(folder)[1].rstrip("/") + "/"
                urls = [
                    folder + name.removeprefix(root) if name.startswith(root) else one
                    for name, one in zip(names, urls, strict=True)
                ]
            return urls

        if not (urls := _on_store(glob.escape(folder) + url.removeprefix(folder), search)):
            raise InputError(f"{safe_url(url)}: no file matches. Check the pattern and --data.")
        return urls

    def _register(self, url: str) -> str:
        label = name = safe_url(url).removeprefix(safe_url(self._base)) or safe_url(url)
        # Two URLs may differ only in a query, which a label hides.
        while self._urls.setdefault(label, url) != url:
            label = f"{name} ({len(self._urls) + 1})"
        return label


def _is_data(path: str, pattern: str) -> bool:
    """Whether a glob's match is the user's own data. What the pattern spells out always is."""
    steps, spelt_out = path.split("/"), pattern.split("/")
    stored = VERSION_FILE.fullmatch("/".join(steps[-4:])) or RUN_FILE.fullmatch("/".join(steps[-3:]))
    if steps[-1] == LATEST or (stored and "fits" not in spelt_out):
        return False
    asked = list(filter(_NOT_DATA.search, spelt_out))
    return all(any(fnmatchcase(step, one) for one in asked) for step in filter(_NOT_DATA.search, steps))


def _fetch(label: str, store: Any, path: str) -> Blob:
    size = None
    # A web server may answer only the request for the content, which then shows what is wrong.
    with suppress(FileNotFoundError):
        facts = store.info(path)
        if facts["type"] == "directory":
            raise InputError(f'{label}: this is a folder. Name its files, as in "{label}/*.csv".')
        size = facts["size"]
        check_bytes(label, size or 0)
    if not isinstance(store, LocalFileSystem):
        return Blob.of(_within_limit(label, blocks_of(store, path, size)))
    if size and size > IN_MEMORY_BYTES:
        return Blob(Path(path).open("rb"))
    # fsspec cannot read a pipe.
    with Path(path).open("rb") as file:
        return Blob.of(_within_limit(label, iter(partial(file.read, 2**20), b"")))


def _within_limit(label: str, blocks: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for block in blocks:
        check_bytes(label, size := size + len(block))
        yield block


def _exists(store: Any, path: str) -> bool:
    """Unlike the store's own `exists`, this does not take an outage for absence."""
    try:
        store.info(path)
    except FileNotFoundError as error:
        if error.__cause__ and is_transient(error.__cause__):
            raise
        return False
    return True


def _on_store(url: str, action: Callable[[Any, str], Outcome]) -> Outcome:
    shown = safe_url(url)
    local = fsspec.utils.get_protocol(url) in ("file", "local")

    def attempt() -> Outcome:
        store, path = filesystem_at(url)
        try:
            return action(store, path)
        except FileNotFoundError as error:
            # fsspec says this of any failure to reach a web server.
            cause = error.__cause__
            if cause and "http" in store.protocol and getattr(cause, "status", None) != 404:
                raise cause from None
            raise InputError(f"{shown}: no such file. Check the path and --data.") from None
        except (OSError, ValueError) as error:
            if not local:
                raise
            raise InputError(f"{shown}: the file cannot be read ({error}). Check the path.") from None

    if local:
        return attempt()
    host = "/".join(shown.split("/")[:3])
    try:
        outcome = with_retries(attempt, url, 0 if host in _silent_hosts else None)
    except SilentError:
        _silent_hosts.add(host)
        raise
    _silent_hosts.discard(host)
    return outcome
