from collections.abc import Sequence
from uuid import UUID

from django.db import transaction

from assembler.conversations.models import Conversation, Item
from teamup.ground.errors import Conflict


class ConversationLocked(Conflict):
    code = "conversation_locked"


def message(role: str, text: str, **more: str) -> Item:
    return Item(kind=Item.Kind.MESSAGE, data={"role": role, "text": text, **more})


@transaction.atomic(savepoint=False)
def append(conversation: Conversation, items: Sequence[Item], *, run_id: UUID | None = None) -> None:
    """Writes all of the items, or none if the conversation has changed since it was read."""
    revision, length = conversation.revision + 1, conversation.length + len(items)
    as_read = Conversation.objects.filter(pk=conversation.pk, revision=conversation.revision)
    if not as_read.update(revision=revision, length=length):
        raise ConversationLocked("The conversation changed since it was read.")
    for number, item in enumerate(items, start=conversation.length):
        item.conversation, item.number, item.run_id = conversation, number, run_id
    Item.objects.bulk_create(items)
    conversation.revision, conversation.length = revision, length
