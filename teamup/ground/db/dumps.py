"""A whole database as a zip that either database can load: a manifest, and JSON Lines for each table.

Rows are read and written through the models as the manifest's migrations left them, so a later release
loads a dump by migrating to that point first.
"""

import base64
import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from itertools import islice
from typing import Any

from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor

from teamup.ground.errors import Conflict, Invalid

FORMAT = 1
MANIFEST = "manifest.json"
BATCH = 500
# Django fills these as it migrates.
_GENERATED = ("auth_permission", "django_content_type")
_NOT_KEPT = ("teamup_worker",)


def write_dump(archive: zipfile.ZipFile, **facts: Any) -> dict[str, Any]:
    """As of one moment, while others go on writing. The caller is in the operator scope."""
    with _snapshot():
        executor = MigrationExecutor(connection)
        applied, tables = sorted(executor.loader.applied_migrations), {}
        if not applied:
            raise Conflict("There is no TeamUp database here. Check TEAMUP_HOME or DATABASE_URL.")
        for table, model in _tables(executor, applied).items():
            columns = [field.attname for field in model._meta.concrete_fields]
            rows = 0
            with archive.open(f"{table}.jsonl", "w", force_zip64=True) as file:
                for batch in row_batches(model._base_manager.all(), columns):
                    file.write("".join(f"{as_json(row)}\n" for row in batch).encode())
                    rows += len(batch)
            tables[table] = {"columns": columns, "rows": rows}
    manifest = {"format": FORMAT, **facts, "migrations": applied, "tables": tables}
    archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
    return manifest


def read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads(archive.read(MANIFEST))
    manifest["migrations"] = [tuple(key) for key in manifest["migrations"]]
    known = MigrationExecutor(connection).loader.graph.nodes
    if manifest["format"] > FORMAT or not set(manifest["migrations"]) <= set(known):
        raise Invalid("It was made by a later release. Upgrade TeamUp first.")
    return manifest


@contextmanager
def loading(archive: zipfile.ZipFile, manifest: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Loads every row or none. The block gets the models by table, and commits with the rows."""
    executor, wanted = MigrationExecutor(connection), manifest["migrations"]
    if not set(executor.loader.applied_migrations) <= set(wanted):
        raise Conflict(
            "This database was prepared by a later release than the backup's. Restore into a new one."
        )
    nodes = executor.loader.graph.node_map
    last = [key for key in wanted if not any(child.key in wanted for child in nodes[key].children)]
    executor.migrate([key for key in last if key not in executor.loader.applied_migrations])
    tables = _tables(executor, wanted)
    with transaction.atomic(), connection.cursor() as cursor:
        _be_patient(cursor)
        for table in _GENERATED:
            cursor.execute(f"DELETE FROM {table}")
        for table, told in manifest["tables"].items():
            with archive.open(f"{table}.jsonl") as file:
                if (
                    _load_table(cursor, tables[table], told["columns"], io.TextIOWrapper(file, "utf-8"))
                    != told["rows"]
                ):
                    raise Invalid(
                        f"Its table {table} does not have the {told['rows']:,} rows that it should."
                    )
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
        yield tables
    with connection.cursor() as cursor:
        for table in tables if connection.vendor == "postgresql" else ():
            cursor.execute(f'ANALYZE "{table}"')


def row_batches(rows: models.QuerySet[Any], columns: list[str]) -> Iterator[list[tuple[Any, ...]]]:
    """In order of id, with no cursor held open between batches."""
    has_files = any(isinstance(field, models.BinaryField) for field in rows.model._meta.concrete_fields)
    ordered, size = rows.order_by("pk").values_list(*columns), 10 if has_files else BATCH
    batch, place = list(ordered[:size]), columns.index(rows.model._meta.pk.attname)
    while batch:
        yield batch
        batch = list(ordered.filter(pk__gt=batch[-1][place])[:size])


def as_json(value: Any) -> str:
    def as_text(one: Any) -> str:
        if isinstance(one, bytes | memoryview):
            return base64.b64encode(one).decode()
        return one.isoformat() if isinstance(one, date) else str(one)

    return json.dumps(value, default=as_text)


def _load_table(cursor: Any, model: Any, columns: list[str], lines: Iterator[str]) -> int:
    """Past `save`, which would stamp the present time on some rows."""
    fields, count, database = [model._meta.get_field(name) for name in columns], 0, cursor.db
    names = ", ".join(f'"{field.column}"' for field in fields)
    statement = f'INSERT INTO "{model._meta.db_table}" ({names}) VALUES ({", ".join(["%s"] * len(fields))})'
    while batch := list(islice(lines, BATCH)):
        rows = (zip(fields, json.loads(line), strict=True) for line in batch)
        cursor.executemany(
            statement,
            [
                [field.get_db_prep_save(field.to_python(value), database) for field, value in row]
                for row in rows
            ],
        )
        count += len(batch)
    return count


def _tables(executor: MigrationExecutor, migrations: list[Any]) -> dict[str, Any]:
    if unknown := set(migrations) - set(executor.loader.graph.nodes):
        raise Conflict(f"A later release migrated this database ({min(unknown)[1]}). Use that release.")
    found = executor.loader.project_state(migrations).apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in found if model._meta.db_table not in _NOT_KEPT}


@contextmanager
def _snapshot() -> Iterator[None]:
    # Not Django's transaction, which on SQLite would keep every writer waiting.
    with connection.cursor() as cursor:
        cursor.execute(
            "BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        )
        try:
            _be_patient(cursor)
            yield
        finally:
            cursor.execute("COMMIT")


def _be_patient(cursor: Any) -> None:
    if connection.vendor == "postgresql":
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
