"""The bytes behind a plan's paths, on a local disk or any fsspec store."""

import glob
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import fsspec
from fsspec.implementations.local import LocalFileSystem

from electorate.cluster.errors import InputError, UsageError
from electorate.cluster.redact import redacted
from electorate.cluster.store.outages import patiently
from electorate.jobs.inputs.limits import check_bytes

Outcome = TypeVar("Outcome")

_SIDECARS = ("shx", "dbf", "prj", "cpg")
# Hidden files, Office's lock files and markers such as _SUCCESS.
_NOT_DATA = re.compile(r"(^|/)(\.|~\$|_)[^/]*$")
_WEB = re.compile(r"https?://")


class Files:
    """Fetches each file once. Its label is its path from the data folder, without credentials.

    A pickled copy needs no store for what has been fetched.
    """

    def __init__(self, base: str) -> None:
        self._base = base if "://" in base else str(Path(base).expanduser().absolute())
        self._base = self._base.removesuffix("/") + "/"
        self._urls: dict[str, str] = {}
        self._contents: dict[str, bytes] = {}
        self._matches: dict[str, list[str]] = {}
        self._parts: dict[str, list[str]] = {}

    @property
    def fetched_bytes(self) -> int:
        return sum(map(len, self._contents.values()))

    @property
    def urls(self) -> list[str]:
        return list(self._urls.values())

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
        def fetch(store: Any, path: str) -> bytes:
            # A web server may answer only the request for the content, which then shows what is wrong.
            with suppress(FileNotFoundError):
                facts = store.info(path)
                if facts["type"] == "directory":
                    raise InputError(f'{label}: this is a folder. Name its files, as in "{label}/*.csv".')
                check_bytes(label, facts["size"] or 0)
            # fsspec cannot read a pipe.
            content = Path(path).read_bytes() if isinstance(store, LocalFileSystem) else store.cat_file(path)
            check_bytes(label, len(content))
            return bytes(content)

        if label not in self._contents:
            self._contents[label] = _on_store(self._urls[label], fetch)
        return self._contents[label]

    def sha256(self, label: str) -> str:
        return hashlib.sha256(self.content(label)).hexdigest()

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
            urls = [start + name + outer if "://" in url else name for name in names]
            if folder:  # A store has its own spelling of the folder.
                root = fsspec.url_to_fs(folder)[1].rstrip("/") + "/"
                urls = [
                    folder + name.removeprefix(root) if name.startswith(root) else one
                    for name, one in zip(names, urls, strict=True)
                ]
            return [one for one in urls if not _NOT_DATA.search(one)]

        if not (urls := _on_store(glob.escape(folder) + url.removeprefix(folder), search)):
            raise InputError(f"{redacted(url)}: no file matches. Check the pattern and --data.")
        return urls

    def _register(self, url: str) -> str:
        label = name = redacted(url).removeprefix(redacted(self._base))
        # Two URLs may differ only in a query, which a label hides.
        while self._urls.setdefault(label, url) != url:
            label = f"{name} ({len(self._urls) + 1})"
        return label


def _exists(store: Any, path: str) -> bool:
    """Unlike the store's own `exists`, this does not take an outage for absence."""
    try:
        store.info(path)
    except FileNotFoundError:
        return False
    return True


def _on_store(url: str, action: Callable[[Any, str], Outcome]) -> Outcome:
    shown = redacted(url)
    local = fsspec.utils.get_protocol(url) in ("file", "local")

    def attempt() -> Outcome:
        try:
            # The listings cache would hide files that arrived after this process first looked.
            store, path = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ValueError, ImportError) as error:
            raise UsageError(f"{shown}: {redacted(str(error))}") from None
        try:
            return action(store, path)
        except FileNotFoundError:
            raise InputError(f"{shown}: no such file. Check the path and --data.") from None
        except (OSError, ValueError) as error:
            if not local:
                raise
            raise InputError(f"{shown}: the file cannot be read ({error}). Check the path.") from None

    return attempt() if local else patiently(attempt, shown)
