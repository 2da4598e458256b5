"""The database's clock, which every host shares. Leases, due times and heartbeats go by it.

By its own clock, a worker that is ahead would take the jobs that others are still doing.
"""

import threading
import time
from contextlib import suppress
from datetime import datetime, timedelta

from django.db import DatabaseError, connection
from django.utils import timezone

from teamup.ground.db.connections import release_connection

SET_EVERY_SECONDS = 5
# A slower answer says too little about when it was true.
SLOWEST_READING_SECONDS = 0.5
# What the database's clock read, and the monotonic clock with it. Changing the host's time moves neither.
_reading: tuple[datetime, float] | None = None


def database_now() -> datetime:
    if _reading is None:
        # SQLite has only this host's clock.
        return timezone.now()
    moment, read_at = _reading
    return moment + timedelta(seconds=time.monotonic() - read_at)


def set_clock() -> None:
    global _reading
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        asked_at = time.monotonic()
        cursor.execute("SELECT clock_timestamp()")
        answered_at = time.monotonic()
        if _reading is None or answered_at - asked_at < SLOWEST_READING_SECONDS:
            _reading = (cursor.fetchone()[0], answered_at)


def keep_clock_set() -> None:
    def set_for_ever() -> None:
        while True:
            time.sleep(SET_EVERY_SECONDS)
            with suppress(DatabaseError):
                set_clock()
            release_connection()

    if connection.vendor == "postgresql":
        threading.Thread(target=set_for_ever, name="clock", daemon=True).start()
