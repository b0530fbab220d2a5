"""Wait out a store's outage, and explain the failures that waiting cannot mend."""

import errno
import logging
import os
from collections.abc import Callable
from typing import Any, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_delay, wait_random_exponential

from electorate.cluster.errors import ElectorateError, UnreachableError, UsageError
from electorate.cluster.redact import library_message, safe_url

Outcome = TypeVar("Outcome")

log = logging.getLogger(__name__)

PATIENCE_VARIABLE = "ELECTORATE_STORE_TIMEOUT"
PATIENCE_SECONDS = 120
# Before the first answer there is no work to lose, and a mistyped endpoint is likelier than an outage.
FIRST_PATIENCE_SECONDS = 15

_BAD_KEYS = "the credentials were refused. Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
_FULL = "there is no space left. Free some, for example with `electorate prune`."
_NOT_WRITABLE = "permission was denied. Choose a folder that you may read and write."
_CAUSES: dict[str | int | None, str] = {
    "NoSuchBucket": "the bucket does not exist. Create it, or correct the URL.",
    "InvalidAccessKeyId": _BAD_KEYS,
    "SignatureDoesNotMatch": _BAD_KEYS,
    "ExpiredToken": "the credentials have expired. Renew them.",
    "AccessDenied": "access was denied. The credentials must allow listing, reading, writing and deleting.",
    "403": "access was denied. Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and what they allow.",
    "NoCredentialsError": "there are no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
    "XMinioStorageFull": _FULL,
    "XMinioAdminBucketQuotaExceeded": _FULL,
    "QuotaExceeded": _FULL,
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _FULL,
    errno.EFBIG: _FULL,
    errno.EACCES: _NOT_WRITABLE,
    errno.EROFS: _NOT_WRITABLE,
}
_WRONG_PATHS = (errno.ENOTDIR, errno.EEXIST, errno.EISDIR, errno.ENAMETOOLONG)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


class SilentError(UnreachableError):
    """The store gave no answer."""


def _s3_response(error: BaseException) -> dict[str, Any]:
    """s3fs raises an OSError whose cause holds the server's answer."""
    response = getattr(error.__cause__ or error, "response", None)
    return response if isinstance(response, dict) else {}


def error_code(error: BaseException) -> str | int | None:
    """S3's name for the error, else the system's number for it, else the name of its class."""
    if code := _s3_response(error).get("Error", {}).get("Code"):
        return str(code)
    return error.errno if isinstance(error, OSError) else type(error).__name__


def is_transient(error: BaseException) -> bool:
    if isinstance(error, ElectorateError) or error_code(error) in _CAUSES:
        return False
    if status := _s3_response(error).get("ResponseMetadata", {}).get("HTTPStatusCode"):
        return status in _PASSING_STATUSES or error_code(error) == "RequestTimeout"

    from aiohttp import ClientConnectionError, ClientPayloadError, ClientResponseError
    from botocore import exceptions

    if isinstance(error, ClientResponseError):
        return error.status in _PASSING_STATUSES
    lost = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)
    return isinstance(
        error, (*lost, ClientConnectionError, ClientPayloadError, ConnectionError, TimeoutError)
    )


def _patience(at_most: int | None) -> int:
    text = os.environ.get(PATIENCE_VARIABLE, "").strip() or str(PATIENCE_SECONDS)
    if not text.isdecimal():
        raise UsageError(f'{PATIENCE_VARIABLE} is "{text}". Give a whole number of seconds, or unset it.')
    return int(text) if at_most is None else min(int(text), at_most)


def with_retries(action: Callable[[], Outcome], url: str, at_most_seconds: int | None = None) -> Outcome:
    """Repeat an action that is safe to repeat, until the store answers or the time is up.

    Raises:
        UnreachableError: The store stayed silent, or refused.
        UsageError: A local path names a file where a folder belongs, or the reverse.
    """
    seconds, label = _patience(at_most_seconds), safe_url(url)

    def announce(state: RetryCallState) -> None:
        if state.attempt_number == 1:
            log.warning("%s is not answering. Trying again for %d s.", label, seconds)

    retrying = Retrying(
        retry=retry_if_exception(is_transient),
        stop=stop_after_delay(seconds),
        wait=wait_random_exponential(0.2, max=2),
        before_sleep=announce,
        reraise=True,
    )
    try:
        return retrying(action)
    except ElectorateError:
        raise
    except Exception as error:
        message = library_message(error, url)
        if is_transient(error):
            raise SilentError(
                f"Cannot use {label}: no answer for {seconds} s ({message}). "
                "Check the address (for S3, AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL) and the network."
            ) from None
        if error_code(error) in _WRONG_PATHS:
            raise UsageError(f"Cannot use {label}: {message}. Check the path.") from None
        raise UnreachableError(f"Cannot use {label}: {_CAUSES.get(error_code(error), message)}") from None
