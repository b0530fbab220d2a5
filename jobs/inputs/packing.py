"""Compressed files and zip archives, opened within the limits on size."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples
from electorate.jobs.inputs.limits import check_expansion
from electorate.jobs.inputs.problems import damage_reported

ZIP = b"PK\x03\x04"
# Makes an empty file to unpack into.
Scratch = Callable[[], IO[bytes]]

_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
# What publishers pack beside a table.
_NO_TABLE = r"\.(r|rmd|py|ipynb|do|md|pdf|docx?|html?)$|(^|/)(readme|licen[cs]e|codebook)[^/]*$"
_BLOCK = 2**22
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def decompressed(label: str, file: IO[bytes], scratch: Scratch = io.BytesIO) -> IO[bytes]:
    """The content of a gzip, bzip2 or xz file, or any other file itself."""
    start, size = start_of(file), size_of(file)
    opener = next((opener for magic, opener in _OPENERS.items() if re.match(magic, start)), None)
    if opener is None:
        return file
    plain = scratch()
    with damage_reported(label, "file", "unpacked"), opener(file) as stream:
        while block := stream.read(_BLOCK):
            plain.write(block)
            check_expansion(label, size, plain.tell())
    return plain


def extracted(label: str, file: IO[bytes], wanted: str | None, scratch: Scratch) -> IO[bytes] | None:
    """The chosen file of a zip archive, or None if this is a workbook or no archive."""
    if not start_of(file).startswith(ZIP):
        return None
    with opened_zip(label, file) as archive:
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            return None
        parts = members(archive)
        if wanted is None:
            parts = [part for part in parts if not re.search(_NO_TABLE, part, re.I)] or parts
        with archive.open(chosen_part(label, parts, wanted)) as member:
            shutil.copyfileobj(member, copy := scratch(), _BLOCK)
    return copy


def content_of(file: IO[bytes]) -> bytes:
    """All of a file. Reading one that is in memory would copy it."""
    file.seek(0)
    return file.getvalue() if isinstance(file, io.BytesIO) else file.read()


def start_of(file: IO[bytes]) -> bytes:
    """The bytes that show a file's kind. The file is left rewound."""
    file.seek(0)
    start = file.read(1000)
    file.seek(0)
    return start


def size_of(file: IO[bytes]) -> int:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return size


@contextmanager
def opened_zip(label: str, file: IO[bytes]) -> Iterator[zipfile.ZipFile]:
    """An archive whose stated sizes are within the limits. ZipFile reads no further than it states."""
    with damage_reported(label, "file", "unpacked"), zipfile.ZipFile(file) as archive:
        check_expansion(label, size_of(file), sum(member.file_size for member in archive.infolist()))
        yield archive


def members(archive: zipfile.ZipFile) -> list[str]:
    """The files of an archive, without folders and what macOS adds."""
    return [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]


def chosen_part(label: str, parts: list[str], wanted: str | None) -> str:
    """The one file of an archive, or sheet of a workbook, that the `sheet` key means."""
    fitting = [part for part in parts if wanted is None or part.strip().lower() == wanted.strip().lower()]
    if len(fitting) != 1:
        raise InputError(
            f'{label}: it holds {examples(parts, 12) or "nothing"}. Choose one with sheet = "NAME".'
        )
    return fitting[0]
