"""Tells a full disk from other reasons why the database refuses to write."""

import shutil
import time

from django.conf import settings
from django.db import connection

MESSAGE = "The database's disk is full, so nothing can be saved. The operator must free some space."
# SQLite needs some room for its log before it can write at all.
LEAST_FREE_BYTES = 1024 * 1024
REMEMBERED_SECONDS = 20
_noticed_at = float("-inf")


def note_failure(error: BaseException | None) -> None:
    global _noticed_at
    cause = getattr(error, "__cause__", None)
    if getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL" or getattr(cause, "sqlstate", "") == "53100":
        _noticed_at = time.monotonic()


def is_disk_full() -> bool:
    if time.monotonic() - _noticed_at < REMEMBERED_SECONDS:
        return True
    return connection.vendor == "sqlite" and shutil.disk_usage(settings.TEAMUP_HOME).free < LEAST_FREE_BYTES
