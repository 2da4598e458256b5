"""PostgreSQL, told the tenant scope before every statement that needs it.

The setting belongs to the session and is sent only when it differs from the last one sent. So it
also covers reads outside a transaction, lazy querysets and on_commit hooks.
"""

import re
import select
import threading
from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from django.conf import settings
from django.db.backends.postgresql import base
from psycopg.pq import TransactionStatus

from teamup.ground import tenancy
from teamup.ground.db.memo import RemembersLocks
from teamup.ground.db.shares import take_share


class _NumberedCursor(psycopg.RawCursor):
    """psycopg remembers only short statements, and would parse the placeholders of the rest on every run."""

    def execute(self, query: Any, params: Any = None, **options: Any) -> Any:
        return super().execute(_numbered(query), params, **options)


@lru_cache(maxsize=2048)
def _numbered(sql: str) -> bytes:
    numbers = count(1)
    return re.sub("%[s%]", lambda found: "%" if found[0] == "%%" else f"${next(numbers)}", sql).encode()


class DatabaseWrapper(RemembersLocks, base.DatabaseWrapper):
    _share: threading.Semaphore | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._execute_in_scope)

    def prepared_cursor(self) -> Any:
        """It sends parameters apart from the SQL, so the server plans a statement that comes again only once."""
        self.close_if_health_check_failed()
        self.ensure_connection()
        with self.wrap_database_errors:
            return self._prepare_cursor(_NumberedCursor(self.connection))  # type: ignore[attr-defined]

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        self._share = take_share()
        try:
            session = super().get_new_connection(conn_params)
            while self.pool and _was_hung_up_on(session):
                session.close()
                self.pool.putconn(session)
                session = super().get_new_connection(conn_params)
        except BaseException:
            self._give_share_back()
            raise
        return session

    def _give_share_back(self) -> None:
        if self._share:
            self._share.release()
            self._share = None

    def _configure_connection(self, connection: Any) -> Any:
        connection.prepare_threshold, connection.prepared_max = 1, 500
        # Otherwise a process that freezes in a transaction would keep its row locks for good.
        patience = f"{max(settings.TEAMUP_LEASE_SECONDS * 2, 10)}s"
        connection.execute(
            "SELECT set_config('idle_in_transaction_session_timeout', %s, false), set_config('jit', 'off', false)",
            [patience],
        )
        return super()._configure_connection(connection)  # type: ignore[misc]

    def _execute_in_scope(self, execute: Callable[..., Any], *statement: Any) -> Any:
        # Remembered on psycopg's connection, because that is what the pool hands from thread to thread.
        session, wanted = self.connection, tenancy.database_setting()
        aborted = session.pgconn.transaction_status == TransactionStatus.INERROR
        if getattr(session, "tenant_setting", None) != wanted and not aborted:
            with self.wrap_database_errors:
                session.execute("SELECT set_config('teamup.tenant', %s, false)", [wanted])
            session.tenant_setting = wanted
        return execute(*statement)

    def _forget_scope(self) -> None:
        """A rollback also undoes the setting."""
        if self.connection is not None:
            self.connection.tenant_setting = None

    def _commit(self) -> None:
        # PostgreSQL answers the commit of an aborted transaction by rolling back.
        if self.connection and self.connection.pgconn.transaction_status == TransactionStatus.INERROR:
            self._forget_scope()
        super()._commit()  # type: ignore[misc]

    def _rollback(self) -> None:
        self._forget_scope()
        super()._rollback()  # type: ignore[misc]

    def _savepoint_rollback(self, sid: str) -> None:
        super()._savepoint_rollback(sid)  # type: ignore[misc]
        self._forget_scope()

    def _close(self) -> None:
        if self.connection and self.connection.pgconn.transaction_status != TransactionStatus.IDLE:
            self._forget_scope()
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._give_share_back()


def _was_hung_up_on(session: Any) -> bool:
    """An idle connection has nothing to read unless the server has gone. This costs no round trip."""
    poll = select.poll()
    poll.register(session.fileno(), select.POLLIN)
    return bool(poll.poll(0))
