"""Gets Django and the database ready. Imported before Django is set up."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DatabaseError, OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from teamup.ground.db.connections import release_connection, role_bypasses_row_security
from teamup.ground.db.shared_clock import set_clock

logger = logging.getLogger(__name__)
_MIGRATION_LOCK = int.from_bytes(b"teamup")


def migrate() -> None:
    connect()
    with _alone():
        if _is_behind():
            print("Preparing the database…", file=sys.stderr, flush=True)
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    release_connection()


def require_migrated() -> None:
    connect()
    if _is_behind():
        raise ImproperlyConfigured("The database is not up to date. Run `teamup migrate` first.")
    release_connection()


def connect() -> None:
    django.setup()
    try:
        if connection.vendor == "postgresql":
            # Directly, because the pool would try for 30 seconds and then hide the cause.
            with _connect_directly() as session:
                _require_transactions(session)
        connection.ensure_connection()
        set_clock()
    except (OperationalError, connection.Database.OperationalError) as error:  # type: ignore[attr-defined]
        cause = str(error).partition("\n")[0]
        raise ImproperlyConfigured(
            f"The database can't be opened: {cause}. Start it, or correct DATABASE_URL or TEAMUP_HOME."
        ) from None
    except DatabaseError as error:
        raise ImproperlyConfigured(
            f"The database is damaged: {error}. Run `teamup restore` with a backup and a new TEAMUP_HOME."
        ) from None
    if role_bypasses_row_security():
        logger.warning(
            "The database role bypasses row-level security, the second wall between organizations. "
            "Connect as a plain role that owns the database."
        )


def _connect_directly() -> Any:
    return connection.Database.connect(**connection.get_connection_params(), autocommit=True)  # type: ignore[attr-defined]


def _require_transactions(session: Any) -> None:
    try:
        with session.transaction():
            session.execute("SELECT 1")
    except session.Error as error:
        if "statement pooling" not in str(error):
            raise
        raise ImproperlyConfigured(
            "The pooler in front of the database allows no transactions. Set its pool_mode to transaction."
        ) from None


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def _alone() -> Iterator[None]:
    """Two commands started together must not both migrate."""
    if connection.vendor != "postgresql":
        with FileLock(settings.TEAMUP_HOME / "migrate.lock"):
            yield
        return
    # A transaction's lock, on a connection of its own: behind a pooler, a session's lock would be left with a stranger.
    with _connect_directly() as session, session.transaction():
        session.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        session.execute("SELECT pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK])
        yield
