"""PostgreSQL, told the tenant scope in every transaction, and with every statement outside one.

So the scope also covers lazy querysets and on_commit hooks, and a transaction pooler can't mix up two tenants.
"""

import re
import select
import threading
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import count
from typing import Any

import psycopg
from django.conf import settings
from django.db.backends.postgresql import base
from psycopg.pq import TransactionStatus

from teamup.ground import tenancy
from teamup.ground.db.memo import RemembersLocks
from teamup.ground.db.postgresql.session import Session
from teamup.ground.db.shares import take_share
from teamup.ground.live.noting import PublishesChanges

# Others, such as VACUUM, read no tenant's rows, and some of them can't run in a pipeline.
_USES_ROWS = re.compile(r"[\s(]*(SELECT|INSERT|UPDATE|DELETE|WITH|EXPLAIN|TABLE|MERGE)", re.IGNORECASE)


class _NumberedCursor(psycopg.RawCursor):
    """psycopg remembers only short statements, and would parse the placeholders of the rest on every run."""

    def execute(self, query: Any, params: Any = None, **options: Any) -> Any:
        return super().execute(_numbered(query), params, **options)


@lru_cache(maxsize=2048)
def _numbered(sql: str) -> bytes:
    numbers = count(1)
    return re.sub("%[s%]", lambda found: "%" if found[0] == "%%" else f"${next(numbers)}", sql).encode()


class DatabaseWrapper(RemembersLocks, PublishesChanges, base.DatabaseWrapper):
    _share: threading.Semaphore | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._execute_in_scope)
        if pool := self.settings_dict["OPTIONS"].get("pool"):
            pool["connection_class"] = Session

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
        if isinstance(connection, Session):
            connection.find_out_whether_pooled()
        return super()._configure_connection(connection)  # type: ignore[misc]

    def _execute_in_scope(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        session = self.connection
        if not isinstance(session, Session):
            # Django's own connection, for making a test database.
            return execute(sql, *rest)
        tenant = tenancy.database_setting()
        status = session.pgconn.transaction_status
        with self.wrap_database_errors:
            if status == TransactionStatus.IDLE and not session.autocommit:
                session.begin(tenant, idle_seconds=max(settings.TEAMUP_LEASE_SECONDS * 2, 10))
            elif status == TransactionStatus.IDLE:
                # This statement may be a BEGIN of its caller's own.
                session.tenant_setting = None
                if _USES_ROWS.match(sql):
                    return session.execute_alone(tenant, partial(execute, sql, *rest))
            elif status == TransactionStatus.INTRANS and session.tenant_setting != tenant:
                session.change_tenant(tenant)
        return execute(sql, *rest)

    def _savepoint_rollback(self, sid: str) -> None:
        super()._savepoint_rollback(sid)  # type: ignore[misc]
        # It may have undone the setting.
        self.connection.tenant_setting = None

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._give_share_back()


def _was_hung_up_on(session: Any) -> bool:
    """An idle connection has nothing to read unless the server has gone. This costs no round trip."""
    poll = select.poll()
    poll.register(session.fileno(), select.POLLIN)
    return bool(poll.poll(0))
