"""Compressed files and zip archives, opened within the limits on size."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from electorate.cluster.errors import InputError
from electorate.jobs.inputs.limits import check_expansion

ZIP = b"PK\x03\x04"


@contextmanager
def _damage_reported(label: str) -> Iterator[None]:
    try:
        yield
    except (
        OSError,
        EOFError,
        ValueError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"{label}: the file cannot be unpacked ({error}). Fetch it again.") from None


def decompressed(label: str, content: memoryview) -> memoryview:
    """The content of a gzip, bzip2 or xz file. Any other file comes back as it is."""
    stream: io.BufferedIOBase
    start = bytes(content[:8])
    if start.startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=io.BytesIO(content))
    elif re.match(rb"BZh\d1AY", start):
        stream = bz2.BZ2File(io.BytesIO(content))
    elif start.startswith(b"\xfd7zXZ"):
        stream = lzma.LZMAFile(io.BytesIO(content))  # noqa: SIM115
    else:
        return content
    unpacked = io.BytesIO()
    with _damage_reported(label), stream:
        while block := stream.read(2**22):
            unpacked.write(block)
            check_expansion(label, len(content), unpacked.tell())
    return unpacked.getbuffer()


@contextmanager
def opened_zip(label: str, content: bytes | memoryview) -> Iterator[zipfile.ZipFile]:
    """An archive whose stated sizes are within the limits. ZipFile reads no further than it states."""
    with _damage_reported(label), zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_expansion(label, len(content), sum(member.file_size for member in archive.infolist()))
        yield archive


def members(archive: zipfile.ZipFile) -> list[str]:
    """The files of an archive, without folders and what macOS adds."""
    return [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
