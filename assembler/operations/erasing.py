"""Erases one work item with all that was made of it. The journal keeps its entries, without their content."""

from uuid import UUID

from django.db import transaction
from django.db.models import Q

from assembler.conversations.models import Conversation, Setup, Turn
from assembler.operations.memory_copies import erase_copies
from assembler.runs.engine import lifecycle
from assembler.runs.models import UNFINISHED, Run, run_id_of
from governance.inbox.models import InboxItem
from governance.lookups.forgetting import forget_samples
from governance.lookups.models import Lookup
from governance.proposals.lifecycle import NeedsReconciliation
from governance.proposals.models import Proposal, Status
from governance.proposals.total_entries import keep_entries_of
from governance.reviews.models import Review
from teamup.board.changes import delete_work_item
from teamup.board.models import WorkItem
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict
from teamup.ground.journal.writer import record
from teamup.ground.models import JournalEntry, Role
from teamup.ground.rows import apply, locked
from teamup.intake.erased import remember_as_erased
from teamup.memory.changes import delete_memory, next_revision
from teamup.memory.models import Memory


def erase_work_item(*, actor: Actor, work_item: WorkItem) -> None:
    actor.require(Role.ADMIN)
    # By itself, so that the runs stay cancelled even if the rest must be tried again.
    with transaction.atomic():
        for run in locked(work_item).runs.filter(status__in=UNFINISHED).order_by("pk"):
            lifecycle.stop(actor, run, f"{actor.name} is erasing the card.")
    with transaction.atomic():
        _erase(actor, locked(work_item, "team"))


def _erase(actor: Actor, card: WorkItem) -> None:
    runs = found = list(card.runs.all())
    while found := list(Run.objects.filter(parent__in=found)):
        runs = runs + found
    sources = [run.source for run in runs]
    proposals = list(Proposal.objects.filter(Q(work_item=card) | Q(target=card) | Q(source__in=sources)))
    if any(one.status == Status.UNCONFIRMED for one in proposals):
        raise NeedsReconciliation
    # Another card's run can have acted on this one, and goes on reading its proposal until it ends.
    others = Run.objects.filter(
        pk__in=[key for one in proposals if (key := run_id_of(one.source))], status__in=UNFINISHED
    )
    if not all(run.is_finished for run in runs) or any(one.status == Status.EXECUTING for one in proposals):
        raise Conflict(
            "An agent is still stopping its work on this card. Try again in a moment.", code="still_running"
        )
    if other := others.first():
        raise Conflict(
            f"The run “{other.title}” has acted on this card, and is not finished. Wait for it, or cancel it.",
            code="still_running",
        )

    reviews = Review.objects.filter(proposal__in=proposals)
    taught = [review.taught for review in reviews if review.taught]
    remembered = [one.result["memory"] for one in proposals if one.action == "remember" and one.result]
    # Some may have been deleted since, and still have copies.
    kept_answers = Memory.objects.filter(card_id=card.pk).values_list("pk", flat=True)
    memory_ids = [*taught, *map(UUID, remembered), *kept_answers]
    memories = list(Memory.objects.filter(pk__in=memory_ids))
    rivals = Memory.objects.filter(rival__in=memories)
    subjects = [f"{row._meta.model_name}:{row.pk}" for row in (card, *runs, *proposals)]
    subjects += [f"memory:{key}" for key in memory_ids]
    for lesson in Memory.objects.filter(pk__in=reviews.filter(is_repeat=True).values("lesson")):
        lines = [line for line in lesson.context.split("\n") if line != card.title]
        apply(lesson, {"context": "\n".join(lines), "revision": next_revision(lesson)})
    conversations = {run.conversation_id for run in runs}
    setups = [
        *Turn.objects.filter(conversation__in=conversations).values_list("setup", flat=True),
        *(run.setup_id for run in runs if run.setup_id),
    ]

    InboxItem.objects.filter(
        Q(work_item=card) | Q(subject_id__in=[row.pk for row in (*runs, *proposals, *memories, *rivals)])
    ).delete()
    Conversation.objects.filter(pk__in=conversations).delete()
    Setup.objects.filter(pk__in=setups).delete()
    erased = Proposal.objects.filter(pk__in=[one.pk for one in proposals])
    keep_entries_of(erased)
    forget_samples(Lookup.objects.filter(sampled_on__in=[one.pk for one in proposals]))
    erased.delete()
    remember_as_erased(card)
    erase_copies(memory_ids, since=card.created_at)
    for memory in memories:
        delete_memory(actor=actor, memory=memory)
    delete_work_item(actor=actor, work_item=card)
    JournalEntry.objects.filter(Q(chain__in=sources) | Q(subject__in=subjects)).update(content="", salt="")
    record(actor, "work_item.erased", card, key=card.key)
