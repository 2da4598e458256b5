"""Erases prompts, transcripts and lookups that are older than their organization keeps them. Proposals and reviews stay."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from assembler.conversations.models import Conversation, Item, Setup, Turn
from assembler.door.models import DoorResponse
from assembler.learning.models import Rehearsal
from assembler.providers import sessions
from assembler.runs.models import Question, Run
from governance.lookups.forgetting import forget_evidence_before
from teamup.board.models import WorkItem
from teamup.ground.actors import Actor
from teamup.ground.journal.writer import record
from teamup.ground.models import Organization
from teamup.ground.rows import in_batches, lock
from teamup.ground.tenancy import tenant_scope


def forget_old_transcripts() -> None:
    for organization in Organization.objects.exclude(transcript_days=None):
        with tenant_scope(organization):
            _forget(organization)


def _forget(organization: Organization) -> None:
    """A conversation goes as a whole once it has been idle for that long, since a part of one can't be continued."""
    cutoff, count = timezone.now() - timedelta(days=organization.transcript_days or 0), 0
    in_use = Run.objects.filter(Q(finished_at=None) | Q(finished_at__gte=cutoff), conversation=OuterRef("pk"))
    recent = Item.objects.filter(conversation=OuterRef("pk"), created_at__gte=cutoff)
    # A parent still reads the answer of a child that has finished.
    awaited = Run.objects.filter(conversation=OuterRef("pk"), parent__isnull=False, parent__finished_at=None)
    # A pipeline's conversation has no items, but its run has an output.
    unerased = Run.objects.filter(conversation=OuterRef("pk"), is_forgotten=False)
    idle = Conversation.objects.filter(
        ~Exists(in_use),
        ~Exists(recent),
        ~Exists(awaited),
        Q(length__gt=0) | Exists(unerased),
        created_at__lt=cutoff,
    )
    for batch in in_batches(idle.only("work_item"), 100):
        with transaction.atomic():
            # A run is started under its card's lock, or else its conversation's.
            list(
                lock(WorkItem.objects.filter(pk__in=[one.work_item_id for one in batch if one.work_item_id]))
                .order_by("pk")
                .values_list("pk")
            )
            keys = list(
                lock(Conversation.objects.filter(pk__in=[one.pk for one in batch])).values_list(
                    "pk", flat=True
                )
            )
            count += _empty(list(idle.filter(pk__in=keys).values_list("pk", flat=True)))
    forget_evidence_before(cutoff)
    Rehearsal.objects.filter(finished_at__lt=cutoff).delete()
    if count:
        with transaction.atomic():
            record(Actor.system(), "transcripts.erased", organization, conversations=count)


def _empty(keys: list[UUID]) -> int:
    runs, turns = Run.objects.filter(conversation__in=keys), Turn.objects.filter(conversation__in=keys)
    Setup.objects.filter(pk__in=turns.values("setup")).update(instructions="")
    Setup.objects.filter(pk__in=runs.values("setup")).update(instructions="")
    runs.update(is_forgotten=True, trace=None, input="", message="", output="", options={})
    runs.filter(work_item=None).update(title="An erased conversation")
    Question.objects.filter(run__in=runs).delete()
    DoorResponse.objects.filter(run__in=runs).delete()
    Item.objects.filter(conversation__in=keys).delete()
    turns.delete()
    for key in keys:
        sessions.release(conversation_id=key)
    return Conversation.objects.filter(pk__in=keys).update(
        revision=F("revision") + 1, length=0, history_start=0, last_turn_id=None, state={}, title=""
    )
