"""Keep credentials out of manifests, logs and reports."""

import os
import re
from collections.abc import Callable
from typing import Any

HIDDEN = "***"
_SECRET_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
# A shorter value, such as "test", would also blank out ordinary words.
_SHORTEST_SECRET = 6
# The parts of RFC 3986. `urlsplit` refuses some of the URLs that people type, and alters others.
_AUTHORITY = re.compile(r"[^/?#]*")
_HOST = re.compile(r"(\[[^\]]*\]|[^:@]*)(:\d+)?")


def safe_url(url: str) -> str:
    """The only form in which a URL is shown or stored: without its user, password, query and fragment."""
    scheme, marker, rest = url.partition("://")
    if not marker:
        return url
    is_web = scheme.strip().lower().endswith(("http", "https"))
    # fsspec chains URLs, as in zip://a.csv::https://host/b.zip.
    if not is_web and (chain := re.fullmatch(r"(.*?)::([\w:+]+://.*)", rest, re.DOTALL)):
        return f"{safe_url(f'{scheme}://{chain[1]}')}::{safe_url(chain[2])}"
    user = ""
    # A password may hold "/" or "@", as AWS secrets do, but "host:9000/a@b" holds no password.
    while "@" in rest and not _HOST.fullmatch(_AUTHORITY.findall(rest)[0]):
        user, rest = f"{HIDDEN}@", rest.partition("@")[2]
    # Off the web, "?" is a glob's wildcard and "#" may be part of a name.
    if query := re.search(r"[?#]" if is_web else r"\?(?=.*=)", rest, re.DOTALL):
        rest = rest[: query.end()] + HIDDEN
    return f"{scheme}://{user}{rest}"


def library_message(error: BaseException, url: str) -> str:
    """What a library says of a URL, or only the error's class where its words might repeat a secret."""
    if isinstance(status := getattr(error, "status", None), int) and status >= 400:
        return f"HTTP status {status}"
    words = "" if "://" in str(error) or safe_url(url) != url else str(error)
    return f"{type(error).__name__}: {words}".removesuffix(": ")


def redacted(text: str) -> str:
    """The text without the values of the AWS variables."""
    for variable in _SECRET_VARIABLES:
        if len(secret := os.environ.get(variable, "")) >= _SHORTEST_SECRET:
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", HIDDEN, text)
    return text


def each_text(value: Any, change: Callable[[str], str]) -> Any:
    """JSON-like data with every string value changed."""
    if isinstance(value, dict):
        return {key: each_text(part, change) for key, part in value.items()}
    if isinstance(value, list):
        return [each_text(part, change) for part in value]
    return change(value) if isinstance(value, str) else value
