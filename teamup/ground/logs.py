"""Log lines that say which request, organization, job and run they are about. Imported by the settings."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from logging.handlers import WatchedFileHandler

from django.db import OperationalError

from teamup.ground.tenancy import scoped_organization

_ids: ContextVar[dict[str, str | None] | None] = ContextVar("log_ids", default=None)


@contextmanager
def logged_with(**ids: str | None) -> Iterator[None]:
    token = _ids.set({**(_ids.get() or {}), **ids})
    try:
        yield
    finally:
        _ids.reset(token)


def log_with(**ids: str | None) -> None:
    """Adds to the ids of the request or the job that is under way."""
    if (known := _ids.get()) is not None:
        known.update(ids)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        organization = scoped_organization()
        ids = {**(_ids.get() or {}), **({"organization": str(organization.pk)} if organization else {})}
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            **{f"{name}_id": value for name, value in ids.items() if value},
        }
        return json.dumps(
            line | ({"traceback": self.formatException(record.exc_info)} if record.exc_info else {})
        )


class OutageRepeats(logging.Filter):
    """While the database is away or its disk is full, everything fails alike. That gets one line a minute."""

    QUIET_SECONDS = 60

    def __init__(self) -> None:
        super().__init__()
        # By the cause: when it was last logged, and how often it has come since.
        self._seen: dict[str, tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        # Each handler asks, and all must get the same answer.
        if not hasattr(record, "is_repeat"):
            record.is_repeat = self._is_repeat(record)
        return not record.is_repeat  # type: ignore[attr-defined]

    def _is_repeat(self, record: logging.LogRecord) -> bool:
        error = record.exc_info[1] if record.exc_info else None
        if not isinstance(error, OperationalError):
            return False
        cause = str(error).partition("\n")[0]
        logged_at, repeats = self._seen.get(cause, (0.0, 0))
        if record.created - logged_at < self.QUIET_SECONDS:
            self._seen[cause] = (logged_at, repeats + 1)
            return True
        self._seen[cause] = (record.created, 0)
        since = f" ({repeats:,} more times since this was last logged)" if repeats else ""
        record.msg = f"{record.getMessage()} The database said: {cause}{since}"
        record.args = None
        record.exc_info = None
        return False


class LogFile(WatchedFileHandler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            super().emit(record)

    def handleError(self, record: logging.LogRecord) -> None:
        """On a full disk, Python would print a traceback for every line that is lost."""
        if not isinstance(sys.exception(), OSError):
            super().handleError(record)
