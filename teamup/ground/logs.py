"""Log lines that say which request, organization, job and run they are about. Imported by the settings."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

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
