"""The log on stderr: a line per entry, as text or JSON, with no secret in it."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Any

from monitor.errors import RecallwatchError, printable, redact

_logger = logging.getLogger("monitor")


class _Formatter(logging.Formatter):
    def __init__(self, log_format: str) -> None:
        super().__init__()
        self._json = log_format == "json"

    def format(self, record: logging.LogRecord) -> str:
        fields = {"message": record.getMessage(), **getattr(record, "fields", {})}
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        # Redact before escaping, which could change a secret's spelling.
        fields = {name: redact(value) if isinstance(value, str) else value for name, value in fields.items()}
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        level = record.levelname.lower()
        if self._json:
            return json.dumps({"time": time, "level": level, **fields})
        message = fields.pop("message")
        pairs = (f"{name}={_quoted(value)}" for name, value in fields.items())
        return printable(" ".join((time, f"{level}:", message, *pairs)))


def _quoted(value: Any) -> str:
    is_one_word = isinstance(value, str) and value and not set(value) & set(' "=')
    return value if is_one_word else json.dumps(value, ensure_ascii=False)


def start_logging(log_format: str, level: int = logging.INFO) -> None:
    """Libraries' logs and warnings go through the same handler, so they are redacted too."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(log_format))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # a log on a full disk must not add to the trouble
    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # it warns of each tick that a long refresh skips
    _logger.setLevel(level)


def log(level: int, message: str, **fields: Any) -> None:
    _logger.log(level, "%s", message, extra={"fields": fields})


def log_fault(what: str, error: BaseException, **fields: Any) -> None:
    """A fault with a known cause gets its message. Any other is a bug, and gets its traceback."""
    if isinstance(error, RecallwatchError):
        log(logging.ERROR, f"{what}: {error}", **fields)
    else:
        _logger.error("%s: unexpected %s.", what, type(error).__name__, exc_info=error, extra={"fields": fields})
