"""Name the project's code, so that results and workers can be matched to it."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path

_PACKAGES = ("cluster", "jobs", "kernels")
# Plans (.toml) are left out: users edit them, and a fit's settings are recorded anyway.
_SOURCE_SUFFIXES = {".css", ".html", ".json", ".py"}


def _is_source(path: Path) -> bool:
    """Editors leave hidden copies, such as .ipynb_checkpoints, that no wheel holds."""
    return path.suffix in _SOURCE_SUFFIXES and not any(part.startswith(".") for part in path.parts)


@cache
def code_version() -> str:
    """A hash of the project's sources, the same for a checkout and for a wheel built from it.

    It is read once, so it goes on naming the code that this process runs when the files change later.
    """
    digest = hashlib.sha256()
    for package in _PACKAGES:
        folder = Path(str(files(f"electorate.{package}")))
        found = (path.relative_to(folder) for path in folder.rglob("*"))
        for name in sorted(path.as_posix() for path in found if _is_source(path)):
            # Git may check text out with either line ending.
            source = (folder / name).read_bytes().replace(b"\r\n", b"\n")
            digest.update(f"{package}/{name}:{len(source)}:".encode() + source)
    return digest.hexdigest()[:16]
