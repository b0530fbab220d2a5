"""The files of a store on S3, whose conditional write keeps runs from overwriting each other."""

import mimetypes
import os

from electorate.cluster.errors import UsageError
from electorate.cluster.store.blobs import IN_MEMORY_BYTES, Blob
from electorate.cluster.store.files import Files
from electorate.cluster.store.outages import error_code

LOCK_VARIABLE = "ELECTORATE_STORE_LOCK"
_LOST = ("PreconditionFailed", "ConditionalRequestConflict")
_UNSUPPORTED = ("NotImplemented", "InvalidArgument", "InvalidRequest", "400", "501")


class S3Files(Files):
    def __init__(self, url: str) -> None:
        super().__init__(
            url,
            skip_instance_cache=True,
            max_concurrency=1,
            # `with_retries` does the retrying, against a deadline.
            config_kwargs={"retries": {"total_max_attempts": 1}, "connect_timeout": 5, "read_timeout": 15},
        )
        self._system.retries = 1
        self._quote = '"'
        if not self._root:
            raise UsageError(f"{self.url} names no bucket. Write s3://BUCKET/FOLDER.")
        if (lock := os.environ.get(LOCK_VARIABLE, "")) not in ("", "file"):
            raise UsageError(f'{LOCK_VARIABLE} is "{lock}". Set it to "file", or unset it.')
        self._conditional = not lock

    def _put(self, target: str, content: Blob, **conditions: str) -> None:
        bucket, key, _ = self._system.split_path(target)
        kind = mimetypes.guess_type(key)[0] or "application/octet-stream"
        body = content.read() if content.size <= IN_MEMORY_BYTES else content.opened()
        self._system.call_s3("put_object", Bucket=bucket, Key=key, Body=body, ContentType=kind, **conditions)

    def _tag(self, target: str) -> str:
        return str(self._system.info(target)["ETag"]).strip('"')

    def _put_if(self, target: str, content: bytes, tag: str | None) -> bool:
        """Write if the file has this tag or, with None, is absent."""
        condition = {"IfNoneMatch": "*"} if tag is None else {"IfMatch": f"{self._quote}{tag}{self._quote}"}
        try:
            self._put(target, Blob(content), **condition)
        except OSError as error:
            if error_code(error) in _UNSUPPORTED:
                raise self._unfit("refuses") from None
            if error_code(error) in _LOST:
                return False
            raise
        return True

    def _unfit(self, verb: str) -> UsageError:
        return UsageError(
            f"{self.url} {verb} conditional writes (If-Match and If-None-Match), which keep runs from "
            f"overwriting each other. Upgrade the store, or set {LOCK_VARIABLE}=file for every job that "
            "writes to it."
        )

    def test_swap(self, path: str, content: bytes) -> None:
        target = self._full(path)

        def test() -> None:
            if not self._put_if(target, content, self._tag(target)):
                # Ceph compares the tag without taking off the quotes that HTTP requires.
                self._quote = ""
                if not self._put_if(target, content, self._tag(target)):
                    raise self._unfit("refuses")
            if self._put_if(target, content, "0" * 32) or self._put_if(target, content, None):
                raise self._unfit("ignores")

        if self._conditional:
            self._attempt(test)

    def swap(self, path: str, expected: bytes | None, content: bytes) -> bool:
        target = self._full(path)

        def conditionally() -> bool:
            if expected is None:
                return self._put_if(target, content, None)
            try:
                # The tag is read first, so that any later change fails the comparison or the write.
                tag = self._tag(target)
                return self._system.cat_file(target) == expected and self._put_if(target, content, tag)
            except FileNotFoundError:
                return False

        return self._attempt(conditionally) if self._conditional else super().swap(path, expected, content)
