"""The content of a file, which stays on disk where it is too large to hold."""

from __future__ import annotations

import hashlib
import io
import os
import threading
import weakref
from collections.abc import Iterable
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO, cast

from electorate.cluster.errors import InputError

IN_MEMORY_BYTES = 16 * 2**20


class Blob:
    """Bytes, or an open file that it takes over. A pickled copy holds the bytes themselves."""

    def __init__(self, content: bytes | IO[bytes]) -> None:
        self._content = content
        if isinstance(content, bytes):
            self.size = len(content)
        else:
            weakref.finalize(self, content.close)
            content.flush()
            self._written = _last_write(content)
            self.size = self._written[0]
            self._seeking = threading.Lock()

    @classmethod
    def of(cls, blocks: Iterable[bytes]) -> Blob:
        """The blocks end to end. The temporary file has no name, so even a kill leaves nothing behind."""
        held, size, rest = [], 0, iter(blocks)
        for block in rest:
            held.append(block)
            if (size := size + len(block)) > IN_MEMORY_BYTES:
                file = TemporaryFile()  # noqa: SIM115
                file.writelines(held)
                file.writelines(rest)
                return cls(file)
        return cls(b"".join(held))

    def read(self, start: int = 0, count: int | None = None) -> bytes:
        if isinstance(self._content, bytes):
            return self._content[start : None if count is None else start + count]
        with self._seeking:
            self._content.seek(start)
            block = self._content.read(self.size - start if count is None else count)
        if _last_write(self._content) != self._written:
            raise InputError(f"{self._content.name} changed while it was being read. Run the job again.")
        return block

    def opened(self) -> BinaryIO:
        """A seekable file with a position of its own."""
        if isinstance(self._content, bytes):
            return io.BytesIO(self._content)
        return io.BufferedReader(_Cursor(self), 2**20)

    @cached_property
    def sha256(self) -> str:
        return hashlib.file_digest(cast(io.BufferedReader, self.opened()), "sha256").hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        return Blob, (self.read(),)


def _last_write(file: IO[bytes]) -> tuple[int, int]:
    facts = os.fstat(file.fileno())
    return facts.st_size, facts.st_mtime_ns


class _Cursor(io.RawIOBase):
    def __init__(self, blob: Blob) -> None:
        self._blob, self._position = blob, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._blob.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        block = self._blob.read(self._position, len(buffer))
        buffer[: len(block)] = block
        self._position += len(block)
        return len(block)
