from django.db import connection


def release_connection() -> None:
    """Give the pooled connection back before a slow call, so that waiting holds none."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()


def role_bypasses_row_security() -> bool:
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user")
        return bool(cursor.fetchone()[0])
