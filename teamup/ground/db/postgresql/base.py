"""PostgreSQL, told the tenant scope before every statement that needs it.

The setting belongs to the session and is sent only when it differs from the last one sent. So it
also covers reads outside a transaction, lazy querysets and on_commit hooks.
"""

from collections.abc import Callable
from typing import Any

from django.db.backends.postgresql import base
from psycopg.pq import TransactionStatus

from teamup.ground import tenancy


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._execute_in_scope)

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
        super()._close()  # type: ignore[misc]
