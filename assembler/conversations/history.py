"""A conversation as a model is shown it."""

from collections.abc import Iterable
from dataclasses import replace

from assembler.conversations.models import Conversation, Item
from assembler.providers.exchange import Message, ToolCall
from teamup.ground.text import BadJSON, parse_json


def history(conversation: Conversation) -> list[Message]:
    return as_messages(conversation.items.order_by("number"))


def as_messages(items: Iterable[Item]) -> list[Message]:
    messages: list[Message] = []
    turn_id = None
    for item in items:
        data = item.data
        if item.kind == Item.Kind.MESSAGE:
            messages.append(Message(data["role"], data["text"]))
        elif item.kind == Item.Kind.RESULT:
            messages.append(
                Message(
                    "tool", data["text"], call_id=data["id"], name=data["name"], is_error=data["is_error"]
                )
            )
        else:
            said = messages.pop() if messages and item.turn_id == turn_id else Message("assistant")
            call = ToolCall(data["id"], data["name"] or "unnamed", _replayable(data["arguments"]))
            messages.append(replace(said, calls=(*said.calls, call)))
        turn_id = item.turn_id
    return messages


def _replayable(arguments: str) -> str:
    # Some servers fail a whole request whose history holds broken arguments. The call's result names the fault.
    try:
        return arguments if isinstance(parse_json(arguments), dict) else "{}"
    except BadJSON:
        return "{}"
