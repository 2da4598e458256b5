"""An admin defines a connector's actions, and sets their risks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from django.db import transaction
from django.db.models import QuerySet

from governance.connectors import paths
from governance.connectors.models import Connector, ConnectorAction
from governance.connectors.schemas import check_schema, room_for_name
from governance.connectors.tools import tool_fields
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict, Invalid
from teamup.ground.events import emit
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.rows import apply, locked, save_valid
from teamup.teams.changes import update_seat
from teamup.teams.models import Seat

_SET_BY_ADMINS = ("risk", "is_enabled", "is_repeatable")


@dataclass(frozen=True)
class ActionSettled:
    """An admin has seen how its tool changed, or has deleted it."""

    actor: Actor
    row: ConnectorAction


class ActionFields(TypedDict, total=False):
    name: str
    method: str
    path: str
    description: str
    input_schema: dict[str, Any]
    risk: str
    is_enabled: bool
    is_repeatable: bool
    # Of the change that the admin saw.
    change_hash: str


def visible_connector_actions(actor: Actor) -> QuerySet[ConnectorAction]:
    actor.require(Role.ADMIN)
    return ConnectorAction.objects.select_related("connector")


@transaction.atomic
def set_actions(
    *, actor: Actor, connector: Connector, actions: Sequence[ActionFields], keep_others: bool = False
) -> None:
    """Each is found by its name. Of an HTTP connector's actions, those that are left out are deleted."""
    names = [fields.get("name", "") for fields in actions]
    for place, fields in enumerate(actions):
        try:
            if names[place] in names[:place]:
                raise Invalid.field("name", "Two actions have this name.")
            set_action(actor=actor, connector=connector, **fields)
        except Invalid as refusal:
            raise Invalid.of(
                {f"actions.{place}.{name}": notes for name, notes in refusal.fields.items()}
            ) from None
    if connector.kind == Connector.Kind.HTTP and not keep_others:
        for row in connector.actions.exclude(name__in=names):
            delete_action(actor=actor, row=row)


@transaction.atomic
def set_action(*, actor: Actor, connector: Connector, **fields: Unpack[ActionFields]) -> ConnectorAction:
    actor.require(Role.ADMIN)
    connector, name = locked(connector), fields.get("name", "")
    row = connector.actions.filter(name=name).first()
    values: dict[str, Any] = {key: value for key, value in fields.items() if key in _SET_BY_ADMINS}
    if connector.kind == Connector.Kind.HTTP:
        row = row or ConnectorAction(connector=connector, name=name)
        values |= _http_fields(row, fields)
    elif row is None:
        raise Invalid.field("name", f"{connector.name} offers no such action.")
    elif row.tool:
        values |= _tool_fields(actor, row, fields)
    if row._state.adding:
        row = save_valid(ConnectorAction(connector=connector, name=name, **values))
    elif not apply(row, values):
        return row
    facts = {key: getattr(row, key) for key in (*_SET_BY_ADMINS, "method", "path")}
    record(actor, "connector.action_set", connector, action=row.full_name, **facts)
    return row


@transaction.atomic
def delete_action(*, actor: Actor, row: ConnectorAction) -> None:
    """Seats lose it, so that a later action of the same name is nobody's by accident."""
    actor.require(Role.ADMIN)
    for seat in Seat.objects.exclude(filler="").order_by("pk"):
        if row.full_name in seat.actions:
            update_seat(
                actor=actor, seat=seat, actions=[name for name in seat.actions if name != row.full_name]
            )
    emit(ActionSettled(actor, row))
    record(actor, "connector.action_deleted", row.connector, action=row.full_name)
    row.delete()


@transaction.atomic
def leave_switched_off(*, actor: Actor, row: ConnectorAction) -> None:
    actor.require(Role.ADMIN)
    emit(ActionSettled(actor, row))
    record(actor, "connector.change_seen", row.connector, action=row.full_name)


def _http_fields(row: ConnectorAction, fields: ActionFields) -> dict[str, Any]:
    room = room_for_name(row.connector)
    if not re.fullmatch(rf"[A-Za-z0-9_-]{{1,{room}}}", row.name):
        raise Invalid.field("name", f"Use up to {room} letters, digits, hyphens and underscores.")
    method, path = fields.get("method", row.method).upper(), fields.get("path", row.path).strip()
    if method not in ConnectorAction.METHODS:
        raise Invalid.field("method", f"Use one of: {', '.join(ConnectorAction.METHODS)}.")
    paths.check_path(path, "path")
    schema = fields.get("input_schema", row.input_schema) or {"type": "object"}
    check_schema(schema, "input_schema")
    if unnamed := [name for name in paths.places(path) if name not in schema.get("properties", {})]:
        needed = [name for name in unnamed if name in paths.places(path.partition("?")[0])]
        schema = schema | {
            "properties": {name: {"type": ["string", "integer"]} for name in unnamed}
            | schema.get("properties", {}),
            "required": list(dict.fromkeys([*needed, *schema.get("required", ())])),
        }
    return {
        "method": method,
        "path": path,
        "input_schema": schema,
        "description": fields.get("description", row.description),
    }


def _tool_fields(actor: Actor, row: ConnectorAction, fields: ActionFields) -> dict[str, Any]:
    if not fields.get("is_enabled") or row.is_enabled:
        return {}
    tool = row.changed_tool or row.tool
    if tool.get("is_dropped"):
        raise Invalid.field("is_enabled", "Its server no longer offers this tool.")
    if fields.get("change_hash", "") != row.change_hash:
        raise Conflict(
            f"{row.name} has changed on its server. Read the difference first.", code="tool_changed"
        )
    check_schema(tool["inputSchema"], "is_enabled")
    emit(ActionSettled(actor, row))
    return tool_fields(tool)
