"""SQLite, with this process's writers queued on one lock.

SQLite's own busy handler sleeps and tries again, which starves some writers under load.
"""

import logging
import threading
import time
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base, operations

from teamup.ground.db.memo import RemembersLocks
from teamup.ground.db.sqlite.any_case import ignore_any_case
from teamup.ground.live.noting import PublishesChanges

ignore_any_case()

logger = logging.getLogger(__name__)
SLOW_WRITE_SECONDS = 0.25
_writers = threading.Lock()


class _Operations(operations.DatabaseOperations):
    def integer_field_range(self, internal_type: str) -> Any:
        """PostgreSQL's, so that the API is the same on both and all that is stored here can move there."""
        return self.integer_field_ranges[internal_type]


class DatabaseWrapper(RemembersLocks, PublishesChanges, base.DatabaseWrapper):
    ops_class = _Operations
    _is_writer = False
    _locked_at = 0.0

    def prepared_cursor(self) -> Any:
        """The driver keeps statements prepared by itself."""
        return self.cursor()

    def _start_transaction_under_autocommit(self) -> None:
        if not _writers.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        self._is_writer = True
        self._locked_at = time.monotonic()
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._let_next_writer_in()
            raise

    def _commit(self) -> None:
        # A commit that fails leaves the transaction open, and the rollback that follows lets go.
        super()._commit()  # type: ignore[misc]
        self._let_next_writer_in()

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._let_next_writer_in()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._let_next_writer_in()

    def _let_next_writer_in(self) -> None:
        if self._is_writer:
            self._is_writer = False
            _writers.release()
            if (seconds := time.monotonic() - self._locked_at) > SLOW_WRITE_SECONDS:
                logger.info("A transaction kept other writers waiting for %.2f s.", seconds)
