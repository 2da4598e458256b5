"""Notes what a transaction writes, and publishes that once it has committed.

The database backend sees every statement, so no change function has to remember to do this.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from django.apps import apps
from django.db import connection

from teamup.ground.live import bus
from teamup.ground.live.changes import Change
from teamup.ground.tenancy import current_organization, scoped_organization

_WRITE = re.compile(r'(INSERT INTO|UPDATE|DELETE FROM) "(\w+)"')
_ID_FIELDS = ("id", "work_item_id", "target_id", "parent_id", "run_id", "conversation_id")
# Past this many, as in an import, a change says only whose rows they were.
MAX_ROW_IDS = 100


@dataclass
class _Writes:
    tables: set[str] = field(default_factory=set)
    tables_with_named_rows: set[str] = field(default_factory=set)
    other_topics: set[str] = field(default_factory=set)
    team_ids: set[str] = field(default_factory=set)
    row_ids: set[str] = field(default_factory=set)
    journal_entry_ids: set[str] = field(default_factory=set)

    def as_change(self, organization_id: str) -> Change:
        has_too_many = len(self.row_ids) > MAX_ROW_IDS
        vague_tables = self.tables if has_too_many else self.tables - self.tables_with_named_rows
        return Change(
            organization_id,
            topics=frozenset(_topics()[table] for table in self.tables) | self.other_topics,
            team_ids=frozenset(self.team_ids),
            row_ids=frozenset(() if has_too_many else self.row_ids),
            vague_topics=frozenset(_topics()[table] for table in vague_tables),
            journal_entry_ids=frozenset(self.journal_entry_ids),
        )


class PublishesChanges:
    """For a database backend."""

    execute_wrappers: list[Callable[..., Any]]
    autocommit: bool

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # By the organization's id.
        self.unpublished: dict[str, _Writes] = defaultdict(_Writes)
        self.execute_wrappers.append(self._note_statement)

    def commit(self) -> None:
        super().commit()  # type: ignore[misc]
        self._publish()

    def rollback(self) -> None:
        self.unpublished.clear()
        super().rollback()  # type: ignore[misc]

    def _note_statement(
        self, execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any
    ) -> Any:
        result = execute(sql, params, many, context)
        write = _WRITE.match(sql)
        if write is None:
            return result
        found_no_row = write[1] != "INSERT INTO" and context["cursor"].rowcount == 0
        if write[2] in _topics() and not found_no_row and (organization := scoped_organization()):
            self.unpublished[str(organization.pk)].tables.add(write[2])
        if self.autocommit:
            self._publish()
        return result

    def _publish(self) -> None:
        while self.unpublished:
            organization_id, writes = self.unpublished.popitem()
            if writes.tables or writes.journal_entry_ids:
                bus.publish(writes.as_change(organization_id))


def note_topic(topic: str) -> None:
    """For a change whose table has no topic of its own. It is published with its journal entry."""
    connection.unpublished[str(current_organization().pk)].other_topics.add(topic)  # type: ignore[attr-defined]


def note_rows(rows: Iterable[Any]) -> None:
    """Call it before the statement that writes them. Only the pages that show these rows then refresh."""
    for row in rows:
        is_journal_entry = row._meta.model_name == "journalentry"
        # `vars`, because reading a deferred field would be a query.
        values = vars(row)
        if not (is_journal_entry or hasattr(row, "live_topic")) or not values.get("organization_id"):
            continue
        writes = connection.unpublished[str(row.organization_id)]  # type: ignore[attr-defined]
        if is_journal_entry:
            writes.journal_entry_ids.add(str(row.pk))
            team_id = row.team
        else:
            writes.tables_with_named_rows.add(row._meta.db_table)
            writes.row_ids.update(str(values[name]) for name in _ID_FIELDS if values.get(name))
            card = row._state.fields_cache.get("work_item")
            team_id = values.get("team_id") or (card and vars(card).get("team_id"))
        if team_id:
            writes.team_ids.add(str(team_id))


@cache
def _topics() -> dict[str, str]:
    """By table."""
    return {
        model._meta.db_table: model.live_topic for model in apps.get_models() if hasattr(model, "live_topic")
    }
