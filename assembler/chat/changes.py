"""A person's changes to a conversation that runs may be using."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction

from assembler.conversations import store
from assembler.conversations.models import Conversation, Item, Setup, Turn
from assembler.conversations.store import ConversationLocked
from assembler.runs.conversation_locks import take_conversation
from assembler.runs.engine.unconfirmed import is_blocked
from assembler.runs.models import Run
from governance.proposals.lifecycle import NeedsReconciliation
from teamup.ground.actors import Actor
from teamup.ground.errors import Forbidden
from teamup.ground.journal.writer import record


@transaction.atomic
def add_items(
    *,
    actor: Actor,
    conversation: Conversation,
    items: Sequence[Item],
    revision: int | None,
    state: Mapping[str, Any] | None = None,
) -> Conversation:
    """Adds to the history without starting a run."""
    conversation = take_conversation(actor, conversation)
    store.append(conversation, items, revision=revision, state=state)
    record(actor, "conversation.appended", conversation, items=len(items), state=sorted(state or {}))
    return conversation


@transaction.atomic
def delete_conversation(*, actor: Actor, conversation: Conversation) -> None:
    """Its runs go with it. Their proposals and journal entries stay."""
    if not actor.is_admin and conversation.started_by_id != (actor.user and actor.user.pk):
        raise Forbidden("Only whoever started a conversation, or an admin, deletes it.")
    conversation = take_conversation(actor, conversation)
    if is_blocked(None, conversation.pk):
        raise NeedsReconciliation
    gone = [conversation.pk, *_delegated_from(conversation)]
    record(actor, "conversation.deleted", conversation)
    setups = list(Turn.objects.filter(conversation__in=gone).values_list("setup", flat=True).distinct())
    Conversation.objects.filter(pk__in=gone).delete()
    Setup.objects.filter(pk__in=setups).delete()


def _delegated_from(conversation: Conversation) -> list[UUID]:
    """The internal conversations of the runs below its own."""
    found: list[UUID] = []
    runs = list(conversation.runs.all())
    while runs := list(Run.objects.filter(parent__in=runs)):
        if not all(run.is_finished for run in runs):
            raise ConversationLocked(
                "An agent that it delegated to is still stopping. Try again in a moment."
            )
        found += [run.conversation_id for run in runs]
    return found
