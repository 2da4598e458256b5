"""A transaction that collects changes to rows in hand, and writes each row once, at its end.

Nothing can read a stale row because of it: before any statement that names a table, that table's changes are
written. Before a savepoint, as for an action or a plugin, all are. So a rollback to a savepoint only has to drop
what has been collected since.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from django.db import connection, transaction
from django.db.models import Model

from teamup.ground.db.row_writes import insert_rows, update_row
from teamup.ground.errors import Conflict
from teamup.ground.tenancy import database_setting


@dataclass
class _Change:
    row: Model
    # The status that the stored row must still have, if this changes it.
    if_status: str | None = None
    # A dict, to keep their order: each order has SQL of its own.
    names: dict[str, None] = field(default_factory=dict)


@dataclass
class _Table:
    new_rows: list[Model] = field(default_factory=list)
    # By the identity of the row in hand.
    changes: dict[int, _Change] = field(default_factory=dict)


class UnitOfWork:
    def __init__(self) -> None:
        self.scope = database_setting()
        # The objects that hold a lock, by its name, so that whoever asks for it again gets the same one.
        self.lock_holders: dict[str, Any] = {}
        # By the table's quoted name.
        self._unwritten: dict[str, _Table] = {}

    @contextmanager
    def holding(self, name: str, holder: Any) -> Iterator[Any]:
        self.lock_holders[name] = holder
        try:
            yield holder
        finally:
            del self.lock_holders[name]

    def table_of(self, row: Model) -> _Table:
        return self._unwritten.setdefault(f'"{row._meta.db_table}"', _Table())

    def flush(self, only_named_in: str | None = None) -> None:
        for name in list(self._unwritten):
            # Writing one table can write another first.
            if (only_named_in is None or name in only_named_in) and (
                table := self._unwritten.pop(name, None)
            ):
                insert_rows(*table.new_rows)
                for change in table.changes.values():
                    _write(change)

    def before_statement(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        if self._unwritten:
            if sql.startswith("ROLLBACK TO"):
                self._unwritten.clear()
            else:
                self.flush(None if sql.startswith("SAVEPOINT") else sql)
        return execute(sql, *rest)


_open: ContextVar[UnitOfWork | None] = ContextVar("unit_of_work", default=None)


@contextmanager
def unit_of_work(*, savepoint: bool = True) -> Iterator[UnitOfWork]:
    """Like `transaction.atomic`, and also a decorator. Inside another, its changes are written with that one's."""
    if outer := _open.get():
        if savepoint:
            with transaction.atomic():
                yield outer
        else:
            yield outer
        return
    unit = UnitOfWork()
    with transaction.atomic(), connection.execute_wrapper(unit.before_statement):
        token = _open.set(unit)
        try:
            yield unit
            if not transaction.get_rollback():
                unit.flush()
        finally:
            # Before the commit, whose hooks are no part of this.
            _open.reset(token)


def lock_holder(name: str) -> Any:
    """The object that holds this lock in the open unit of work, if one does."""
    unit = _open.get()
    return unit.lock_holders.get(name) if unit else None


def insert_later(row: Model) -> None:
    """Outside a unit of work, it is inserted now."""
    if unit := _collecting_unit():
        unit.table_of(row).new_rows.append(row)
    else:
        insert_rows(row)


def update_later(row: Model, /, **fields: Any) -> None:
    """For a row whose lock is held. It changes in hand at once. Outside a unit of work, it is written now."""
    if not fields:
        return
    unit = _collecting_unit()
    change = unit.table_of(row).changes.setdefault(id(row), _Change(row)) if unit else _Change(row)
    if "status" in fields and change.if_status is None:
        change.if_status = row.status  # type: ignore[attr-defined]
    for name, value in fields.items():
        setattr(row, name, value)
    change.names |= dict.fromkeys(fields)
    if unit is None:
        _write(change)
    elif row._state.adding:
        # Its insert is still to come, and has the change.
        del unit.table_of(row).changes[id(row)]


def _collecting_unit() -> UnitOfWork | None:
    """What belongs to another scope can't wait, since it must be written in that scope."""
    unit = _open.get()
    return unit if unit and unit.scope == database_setting() else None


def _write(change: _Change) -> None:
    if change.if_status is None:
        update_row(change.row, change.names)
    elif not update_row(change.row, change.names, status=change.if_status):
        raise Conflict(f"This {change.row._meta.verbose_name} was just changed by someone else.")
