"""Keep credentials out of manifests, logs and reports."""

import os
import re
from typing import Any

HIDDEN = "***"
_SECRET_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
# A shorter value, such as "test", would also blank out ordinary words.
_SHORTEST_SECRET = 6
# A password may hold a slash, as AWS secrets do, but "host:9000/a@b" holds no password.
_USER_IN_URL = re.compile(r"(?<=://)(?:[^\s/\"]+@|[^\s/\":]+:(?!\d*/)[^\s\"@]{1,200}@)")
_QUERY_IN_URL = re.compile(r"(://[^\s?\"]{0,2000}\?)[^\s\"'=]{0,200}=[^\s\"']*?(?=[.,:;]?(?:[\s\"']|$))")


def redacted(text: str) -> str:
    """The text without the AWS variables' values, and without any URL's user, password and query."""
    for variable in _SECRET_VARIABLES:
        if len(secret := os.environ.get(variable, "")) >= _SHORTEST_SECRET:
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", HIDDEN, text)
    return _QUERY_IN_URL.sub(rf"\1{HIDDEN}", _USER_IN_URL.sub(f"{HIDDEN}@", text))


def redacted_values(value: Any) -> Any:
    """JSON-like data with every string value redacted."""
    if isinstance(value, dict):
        return {key: redacted_values(part) for key, part in value.items()}
    if isinstance(value, list):
        return [redacted_values(part) for part in value]
    return redacted(value) if isinstance(value, str) else value
