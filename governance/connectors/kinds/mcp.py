"""The tools of an MCP server, over streamable HTTP or, where an operator defines it, stdio."""

import json
from dataclasses import replace
from typing import Any

import rfc8785

from governance.actions.registry import Arguments
from governance.connectors.exchange import ConnectorKind, Delivery, Ending, Outcome, Outgoing
from governance.connectors.models import Connector, ConnectorAction
from governance.connectors.tools import presentable_tools, take_in_tools
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid


class Mcp(ConnectorKind):
    def prepare(self, connector: Connector) -> None:
        if not connector.command:
            super().prepare(connector)
        elif connector.url or connector.auth == Connector.Auth.OAUTH:
            raise Invalid.field("command", "A server that is started by a command has no URL, and no OAuth.")

    def target(self, row: ConnectorAction, arguments: Arguments) -> str:
        return f"{row.tool['name']} at {row.connector.address}"

    def send(self, delivery: Delivery) -> Outcome:
        from governance.connectors.mcp_link import Link, LinkFailed

        connector, tool, has_started = delivery.connector, delivery.row.tool, False
        try:
            with Link(connector, delivery.credentials, delivery.idempotency_key) as link:
                offered = presentable_tools(link.tools(), delivery.credentials)
                if offered.get(tool["name"]) != tool:
                    take_in_tools(Actor.system(), connector, offered)
                    return Outcome(
                        Ending.REFUSED, "The server has changed or dropped this tool, so it was switched off."
                    )
                call = rfc8785.dumps({"name": tool["name"], "arguments": delivery.arguments})
                delivery.start(Outgoing("STDIO" if connector.command else "POST", connector.address, call))
                has_started = True
                return _outcome(link.call(tool["name"], delivery.arguments))
        except LinkFailed as failure:
            is_certain = has_started or failure.outcome.ending != Ending.UNKNOWN
            return failure.outcome if is_certain else replace(failure.outcome, ending=Ending.UNREACHED)


def _outcome(reply: dict[str, Any]) -> Outcome:
    text = "\n".join(map(_text_of, reply.get("content", ())))
    result = {"content": text or json.dumps(reply.get("structuredContent", ""), ensure_ascii=False)}
    body = json.dumps(reply).encode()
    if reply.get("isError"):
        return Outcome(Ending.UNKNOWN, "The tool reported an error.", result, body=body)
    return Outcome(
        Ending.SUCCEEDED,
        "The tool reported success.",
        result,
        body=body,
        structured=reply.get("structuredContent"),
    )


def _text_of(block: dict[str, Any]) -> str:
    part = block.get("resource") or block
    return part.get("text") or f"[{part.get('uri') or part.get('mimeType') or block['type']}, not shown]"
