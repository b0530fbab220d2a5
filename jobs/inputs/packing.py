"""Compressed files and zip archives, opened within the limits on size."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from electorate.cluster.errors import InputError
from electorate.jobs.core.wording import examples
from electorate.jobs.inputs.limits import check_expansion
from electorate.jobs.inputs.problems import damage_reported

ZIP = b"PK\x03\x04"


def decompress(label: str, file: IO[bytes], sink: IO[bytes]) -> bool:
    """Write the content of a gzip, bzip2 or xz file to `sink`, and say whether it was one."""
    stream: io.BufferedIOBase
    start, size = start_of(file), size_of(file)
    if start.startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=file, mode="rb")
    elif re.match(rb"BZh\d1AY", start):
        stream = bz2.BZ2File(file)
    elif start.startswith(b"\xfd7zXZ"):
        stream = lzma.LZMAFile(file)  # noqa: SIM115
    else:
        return False
    with damage_reported(label, "file", "unpacked"), stream:
        while block := stream.read(2**22):
            sink.write(block)
            check_expansion(label, size, sink.tell())
    return True


def decompressed(label: str, content: bytes) -> bytes:
    return sink.getvalue() if decompress(label, io.BytesIO(content), sink := io.BytesIO()) else content


def extract(label: str, file: IO[bytes], wanted: str | None, sink: IO[bytes]) -> bool:
    """Write a zip archive's chosen file to `sink`, and say whether it was an archive, and no workbook."""
    if not start_of(file).startswith(ZIP):
        return False
    with opened_zip(label, file) as archive:
        if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.intersection(archive.namelist()):
            return False
        with archive.open(chosen_part(label, members(archive), wanted)) as member:
            shutil.copyfileobj(member, sink)
    return True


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
