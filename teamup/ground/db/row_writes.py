"""Inserts and updates of rows in hand, from SQL that was written once. They send no signals."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from functools import lru_cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model

from teamup.ground.db import compiling
from teamup.ground.db.compiling import Slot, Statement
from teamup.ground.db.prepared import MAX_LISTED
from teamup.ground.live.noting import note_rows
from teamup.ground.models import TenantModel
from teamup.ground.models.tenant import check_writes
from teamup.ground.tenancy import in_operator_scope


def insert_rows(*rows: Model) -> None:
    """All of one model."""
    if not rows:
        return
    model: Any = type(rows[0])
    if len(rows) > MAX_LISTED:
        model._default_manager.bulk_create(rows, batch_size=500)
        return
    _before_writing(rows, None)
    columns = model._meta.concrete_fields
    _insert(model, len(rows)).execute([value for row in rows for value in _values(row, columns)])
    for row in rows:
        row._state.adding = False
        row._state.db = DEFAULT_DB_ALIAS


def update_row(row: Model, names: Collection[str], **expected: Any) -> bool:
    """Saves these fields. False if the row is gone, or no longer has the values that are expected of it."""
    model: Any = type(row)
    columns = tuple(map(model._meta.get_field, names))
    _before_writing([row], names)
    condition = {"pk": row.pk, **expected}
    if in_operator_scope():
        values = {column.attname: getattr(row, column.attname) for column in columns}
        return bool(model._default_manager.filter(**condition).update(**values))
    statement = _update(model, columns, tuple(condition))
    return bool(statement.execute([*_values(row, columns), *map(compiling.as_parameter, condition.values())]))


def update_if(row: Model, values: Mapping[str, Any], **expected: Any) -> bool:
    """Whether the stored row was as expected. Only then does it change, there and in hand."""
    changed = copy(row)
    for name, value in values.items():
        setattr(changed, name, value)
    if not update_row(changed, values, **expected):
        return False
    for name, value in values.items():
        setattr(row, name, value)
    return True


def _before_writing(rows: Sequence[Any], only: Collection[str] | None) -> None:
    if isinstance(rows[0], TenantModel):
        check_writes(rows, only)
        note_rows(rows)


def _values(row: Model, columns: Sequence[Any]) -> list[Any]:
    connection = connections[DEFAULT_DB_ALIAS]
    return [column.get_db_prep_save(getattr(row, column.attname), connection) for column in columns]


@lru_cache(maxsize=512)
def _insert(model: Any, count: int) -> Statement:
    return compiling.insert(model, count)


@lru_cache(maxsize=1024)
def _update(model: Any, columns: tuple[Any, ...], condition: tuple[str, ...]) -> Statement:
    values = {column.name: Slot(place) for place, column in enumerate(columns)}
    where = {name: Slot(len(columns) + place) for place, name in enumerate(condition)}
    with compiling.for_any_tenant():
        return compiling.update(model._default_manager.filter(**where), values)
