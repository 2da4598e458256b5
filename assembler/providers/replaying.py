"""Prepares a history for the model that is about to read it, whichever models wrote it."""

import re
from dataclasses import replace

from assembler.providers.exchange import Message
from teamup.ground.journal.format import digest


def replayable(messages: list[Message], speaker: str, *, renames_every_call: bool = False) -> list[Message]:
    """The speaker's own whole turns keep their state. Other turns get call ids and names that any provider takes."""
    prepared: list[Message] = []
    ids: dict[str, str] = {}
    for message in messages:
        if message.role == "tool":
            message = replace(
                message, call_id=ids.get(message.call_id, message.call_id), name=_portable(message.name)
            )
        elif message.role == "assistant":
            state = message.state or {}
            is_own = state.get("speaker") == speaker and state["calls"] == [call.id for call in message.calls]
            keeps_ids = is_own and not renames_every_call
            ids = {
                call.id: call.id if keeps_ids else digest([len(prepared), call.id])[:9]
                for call in message.calls
            }
            calls = tuple(replace(call, id=ids[call.id], name=_portable(call.name)) for call in message.calls)
            message = replace(message, calls=calls, state=state if is_own else None)
        prepared.append(message)
    return prepared


def _portable(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) else "unknown_action"
