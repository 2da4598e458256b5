from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from assembler.conversations import store
from assembler.conversations.models import Conversation
from assembler.providers import sessions
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid
from teamup.ground.models import Role
from teamup.ground.rows import save_valid, validate
from teamup.teams.access import require_works_on, visible_teams
from teamup.teams.models import Seat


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


def release_provider_session(instance: Conversation, origin: Any, **details: Any) -> None:
    # When a team or an organization goes, its seats and connections take their sessions along.
    if getattr(origin, "model", type(origin)) is Conversation:
        sessions.release(conversation_id=instance.pk)
