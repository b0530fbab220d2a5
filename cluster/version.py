"""Name the project's code and libraries, so that results and workers can be matched to them."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.resources import files
from pathlib import Path

CODE = "project code"
# Libraries whose version can change a number. The second lot only read files.
_NUMERICAL = (
    "arviz-stats",
    "llvmlite",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "scikit-learn",
    "scipy",
    "statsmodels",
)
_READERS = ("geopandas", "pyogrio", "pyproj", "pyreadstat", "python-calamine", "rapidfuzz", "shapely")
_PACKAGES = ("cluster", "jobs", "kernels")
# Plans (.toml) are left out: users edit them, and a fit's settings are recorded anyway.
_SOURCE_SUFFIXES = {".css", ".html", ".js", ".json", ".py"}


def _sources(package: Path) -> Iterator[Path]:
    """Only what a wheel would hold: not editors' hidden copies, nor a folder of results or data."""
    for path in package.iterdir():
        if (path / "__init__.py").is_file():
            yield from _sources(path)
        elif path.suffix in _SOURCE_SUFFIXES and not path.name.startswith("."):
            yield path


@cache
def code_version() -> str:
    """A hash of the project's sources, the same for a checkout and for a wheel built from it.

    It is read once, so it goes on naming the code that this process runs when the files change later.
    """
    digest = hashlib.sha256()
    for package in _PACKAGES:
        folder = Path(str(files(f"electorate.{package}")))
        for name in sorted(path.relative_to(folder).as_posix() for path in _sources(folder)):
            # Git may check text out with either line ending.
            source = (folder / name).read_bytes().replace(b"\r\n", b"\n")
            digest.update(f"{package}/{name}:{len(source)}:".encode() + source)
    return digest.hexdigest()[:16]


@cache
def library_versions() -> dict[str, str]:
    """Those of the installed libraries that can change a result."""
    versions = {}
    for name in (*_NUMERICAL, *_READERS):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def installation() -> dict[str, str]:
    """What a worker must share with the submitter to give the same answers."""
    return {CODE: code_version()} | {name: library_versions().get(name, "none") for name in _NUMERICAL}
