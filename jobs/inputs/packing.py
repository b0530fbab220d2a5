"""Compressed files and zip archives, opened within the limits on size."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.limits import check_expansion
from electorate.jobs.inputs.problems import damage_reported, examples

ZIP = b"PK\x03\x04"


def decompressed(label: str, content: bytes) -> bytes:
    """The content of a gzip, bzip2 or xz file. Any other file comes back as it is."""
    stream: io.BufferedIOBase
    if content.startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=io.BytesIO(content))
    elif re.match(rb"BZh\d1AY", content):
        stream = bz2.BZ2File(io.BytesIO(content))
    elif content.startswith(b"\xfd7zXZ"):
        stream = lzma.LZMAFile(io.BytesIO(content))  # noqa: SIM115
    else:
        return content
    unpacked = io.BytesIO()
    with damage_reported(label, "file", "unpacked"), stream:
        while block := stream.read(2**22):
            unpacked.write(block)
            check_expansion(label, len(content), unpacked.tell())
    return unpacked.getvalue()


@contextmanager
def opened_zip(label: str, content: bytes) -> Iterator[zipfile.ZipFile]:
    """An archive whose stated sizes are within the limits. ZipFile reads no further than it states."""
    with damage_reported(label, "file", "unpacked"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_expansion(label, len(content), sum(member.file_size for member in archive.infolist()))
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
