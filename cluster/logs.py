"""Logs on standard error, as text or as one JSON object a line, always without credentials."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Any, Literal

from electorate.cluster.redact import each_text, redacted

LogFormat = Literal["text", "json"]


def event(name: str, **fields: Any) -> dict[str, Any]:
    """The `extra` of a logging call, which gives its JSON line these fields."""
    return {"event_fields": {"event": name, **fields}}


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        label = f"{record.levelname.capitalize()}: " if record.levelno >= logging.WARNING else ""
        return printable(redacted(label + super().format(record)))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "event_fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(each_text(line, redacted))


class _StandardError(logging.Handler):
    """Looks the stream up for each line, since a progress display replaces it while it runs."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            sys.stderr.write(self.format(record) + "\n")
            sys.stderr.flush()
        except Exception:
            self.handleError(record)


_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


def printable(text: str) -> str:
    """Spell out control characters, so that text from a user's file cannot drive the terminal."""
    return text.translate(_ESCAPES)


def configure_logs(log_format: LogFormat) -> None:
    """Send this process's logs and warnings, Dask's included, through one formatter."""
    handler = _StandardError(logging.INFO)
    handler.setFormatter(_Json() if log_format == "json" else _Text())
    root = logging.getLogger()
    root.handlers = [other for other in root.handlers if not isinstance(other, _StandardError)] + [handler]
    # Dask adds handlers of its own if it is imported first.
    for name in ("distributed", "distributed.client", "distributed.gc", "tornado", "tornado.application"):
        logging.getLogger(name).handlers.clear()
        logging.getLogger(name).propagate = True
    handler.addFilter(
        lambda record: record.name.startswith("electorate") or record.levelno >= logging.WARNING
    )
    logging.getLogger("electorate").setLevel(logging.INFO)
    logging.captureWarnings(True)
