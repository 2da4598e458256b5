"""Reading and appending. Who may do so is decided in `changes`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction

from assembler.conversations.models import Conversation, Item
from teamup.ground.db.row_writes import insert_rows, update_if
from teamup.ground.errors import Conflict, Invalid, Missing
from teamup.ground.rows import apply

MAX_STATE_LENGTH = 100_000


class ConversationLocked(Conflict):
    code = "conversation_locked"


class StaleRevision(Exception):
    """The cause of a ConversationLocked that was a lost race."""

    def __init__(self, read: int, current: int) -> None:
        super().__init__(f"Revision {read} was read, and the conversation is now at {current}.")
        self.read = read
        self.current = current


@dataclass(frozen=True)
class Snapshot:
    items: list[Item]
    state: dict[str, Any]
    revision: int


def message(role: str, text: str, **more: Any) -> Item:
    return Item(kind=Item.Kind.MESSAGE, data={"role": role, "text": text, **more})


def snapshot(conversation: Conversation) -> Snapshot:
    """As of the conversation's revision. Items never change, so this needs no lock."""
    items = conversation.items.filter(number__lt=conversation.length).order_by("number")
    return Snapshot(list(items), conversation.state, conversation.revision)


def append(
    conversation: Conversation,
    items: Sequence[Item],
    *,
    revision: int | None,
    state: Mapping[str, Any] | None = None,
    run_id: UUID | None = None,
) -> None:
    """Writes the items and the changes of state together, or nothing. In `state`, None removes a key."""
    if revision is None:
        raise Invalid.field("revision", "Appending needs the revision that was read.")
    fields: dict[str, Any] = {"revision": revision + 1, "length": conversation.length + len(items)}
    if state:
        fields["state"] = merged_state(conversation.state, state)
    for number, item in enumerate(items, start=conversation.length):
        item.conversation, item.number, item.run_id = conversation, number, run_id
        if item.turn_id:
            fields["last_turn_id"] = item.turn_id
        if item.kind == Item.Kind.SUMMARY:
            fields["history_start"] = item.as_summary().keep_from
    # The refusals are raised outside, so it needs no savepoint.
    with transaction.atomic(savepoint=False):
        if revision == conversation.revision and update_if(conversation, fields, revision=revision):
            insert_rows(*items)
            return
    current = Conversation.objects.filter(pk=conversation.pk).values_list("revision", flat=True).first()
    if current is None:
        raise Missing
    cause = StaleRevision(revision, current)
    raise ConversationLocked(f"The conversation has changed. {cause}") from cause


def merged_state(state: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = {key: value for key, value in {**state, **changes}.items() if value is not None}
    if len(json.dumps(merged)) > MAX_STATE_LENGTH:
        raise Invalid.field("state", f"At most {MAX_STATE_LENGTH:,} characters of JSON.")
    return merged


def copy_into(target: Conversation, source: Conversation, *, length: int) -> None:
    """Starts an empty conversation with another's first items."""
    originals = source.items.filter(number__lt=length).order_by("number")
    append(target, [Item(kind=item.kind, data=item.data) for item in originals], revision=0)
    apply(target, {"has_outside_text": source.has_outside_text})
