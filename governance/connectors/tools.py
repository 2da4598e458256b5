"""Keeps an MCP connector's actions in step with what its server offers."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from governance.actions.registry import Risk
from governance.connectors.exchange import Credentials
from governance.connectors.models import Connector, ConnectorAction
from governance.connectors.replies import without_secrets
from governance.connectors.schemas import portable_name, room_for_name
from teamup.ground.actors import Actor
from teamup.ground.db.unit_of_work import insert_later, unit_of_work
from teamup.ground.events import emit
from teamup.ground.journal.format import digest
from teamup.ground.journal.writer import record
from teamup.ground.rows import apply_later, locked, validate
from teamup.ground.text import BadJSON, check_json, shorten

Tools = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class ToolChanged:
    """A tool that was switched on is not any more, because its server changed or dropped it."""

    row: ConnectorAction


def presentable_tools(tools: Tools, credentials: Credentials) -> Tools:
    """Those that can be stored. One that can't is as good as not offered."""
    kept = {}
    for tool in tools.values():
        with suppress(BadJSON):
            check_json(tool)
            clean = without_secrets(tool, credentials.hidden)
            kept[clean["name"]] = clean
    return kept


@unit_of_work()
def take_in_tools(actor: Actor, connector: Connector, offered: Tools) -> None:
    """New tools start switched off. Changed and dropped ones are switched off."""
    connector = locked(connector)
    known = {row.tool["name"]: row for row in connector.actions.all()}
    for name, row in known.items():
        now = offered.get(name) or {"name": name, "is_dropped": True}
        if now == row.tool:
            apply_later(row, {"changed_tool": None})
        elif now != row.changed_tool:
            was_enabled = row.is_enabled
            apply_later(row, {"changed_tool": now, "is_enabled": False})
            if was_enabled:
                emit(ToolChanged(row))
            record(actor, "connector.tool_changed", connector, name=connector.name, action=row.full_name)
    taken = {row.name for row in known.values()}
    for name in [name for name in offered if name not in known]:
        row = ConnectorAction(
            connector=connector,
            name=_free_name(connector, name, taken),
            is_enabled=False,
            **tool_fields(offered[name]),
        )
        # Until an admin sets it, whatever the annotations say.
        row.risk = Risk.DESTRUCTIVE
        validate(row)
        insert_later(row)
        taken.add(row.name)


def tool_fields(tool: dict[str, Any]) -> dict[str, Any]:
    description = shorten(tool.get("description") or tool.get("title") or "", 4000)
    return {
        "tool": tool,
        "changed_tool": None,
        "description": description,
        "input_schema": tool["inputSchema"],
    }


def _free_name(connector: Connector, name: str, taken: set[str]) -> str:
    room = room_for_name(connector)
    plain = portable_name(name, room)
    return plain if plain and plain not in taken else f"{plain[: room - 7]}_{digest(name)[:6]}"
