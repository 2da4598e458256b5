from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.signals import pre_delete
from django.dispatch import receiver

from assembler.conversations import store
from assembler.conversations.models import Conversation, Item, Setup, Turn
from assembler.providers import sessions
from teamup.ground.actors import Actor
from teamup.ground.errors import Forbidden, Invalid
from teamup.ground.events import emit
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.rows import locked, save_valid, validate
from teamup.teams.access import require_works_on, visible_teams
from teamup.teams.models import Seat


@dataclass(frozen=True)
class ConversationWanted:
    """A person is about to write to it. A receiver raises ConversationLocked if a run has it."""

    conversation: Conversation


@dataclass(frozen=True)
class ConversationDeleted:
    """It is about to be. A receiver adds the ids of internal ones that go with it."""

    conversation: Conversation
    with_it: list[UUID] = field(default_factory=list)


def visible_conversations(actor: Actor) -> QuerySet[Conversation]:
    listed = Conversation.objects.filter(is_internal=False)
    return (
        listed
        if actor.is_admin
        else listed.filter(Q(team__in=visible_teams(actor)) | Q(team=None, started_by=actor.user))
    )


@transaction.atomic
def open_conversation(
    *,
    actor: Actor,
    seat: Seat | None = None,
    key: str = "",
    state: Mapping[str, Any] | None = None,
    is_internal: bool = False,
) -> Conversation:
    """Creates one. With a key, it is get-or-create: the seat's conversation of that key is returned as it is."""
    actor.require(Role.MEMBER)
    if seat:
        require_works_on(actor, seat.team_id)
    elif key:
        raise Invalid.field("key", "A key names one of a seat's conversations, so give the seat too.")
    fields = {
        "team": seat.team if seat else None,
        "started_by": actor.user,
        "state": store.merged_state({}, state or {}),
        "is_internal": is_internal,
    }
    if not key:
        return save_valid(Conversation(seat=seat, **fields))
    validate(Conversation(key=key))
    return Conversation.objects.get_or_create(seat=seat, key=key, defaults=fields)[0]


def take_conversation(actor: Actor, conversation: Conversation) -> Conversation:
    """Locks it for a person's change. One run at a time writes to it, and nobody else meanwhile."""
    actor.require(Role.MEMBER)
    if conversation.team_id:
        require_works_on(actor, conversation.team_id)
    if conversation.work_item_id:
        raise Invalid.field(
            "conversation", "This conversation is a card's. Mention the agent in a comment there."
        )
    conversation = locked(conversation)
    emit(ConversationWanted(conversation))
    return conversation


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
    record(actor, "conversation.deleted", conversation)
    emit(event := ConversationDeleted(conversation))
    gone = [conversation.pk, *event.with_it]
    setups = list(Turn.objects.filter(conversation__in=gone).values_list("setup", flat=True).distinct())
    Conversation.objects.filter(pk__in=gone).delete()
    Setup.objects.filter(pk__in=setups).delete()


@receiver(pre_delete, sender=Conversation)
def release_provider_session(instance: Conversation, origin: Any, **details: Any) -> None:
    # When a team or an organization goes, its seats and connections take their sessions along.
    if getattr(origin, "model", type(origin)) is Conversation:
        sessions.release(conversation_id=instance.pk)
