"""What starts, resumes and stops runs."""

import re

from django.db import transaction
from django.db.models import QuerySet

from assembler.conversations.changes import ConversationDeleted, ConversationWanted
from assembler.conversations.store import ConversationLocked
from assembler.runs import changes, lifecycle, pacing
from assembler.runs.doubts import is_blocked
from assembler.runs.models import UNFINISHED, Run, Status, Trigger, behind
from governance.gate.stops import StopLifted
from governance.proposals.execution import BatchMoved
from governance.proposals.lifecycle import NeedsReconciliation
from teamup.board.changes import WorkItemAssigned, WorkItemClosed, WorkWanted
from teamup.board.models import WorkItem
from teamup.board.writing import CommentAdded
from teamup.ground.actors import Actor
from teamup.ground.events import on
from teamup.ground.jobs.queue import bring_forward, enqueue
from teamup.ground.jobs.registry import job
from teamup.ground.jobs.runner import Lease
from teamup.ground.rows import lock
from teamup.intake.arrivals import outsider
from teamup.teams.changes import SeatChanged, SeatVacated
from teamup.teams.models import Seat

_CODE_OR_QUOTE = re.compile(r"```.*?```|`[^`\n]*`|^ *>[^\n]*", re.DOTALL | re.MULTILINE)


@on(WorkItemAssigned)
def hand_over(event: WorkItemAssigned) -> None:
    card = event.work_item
    _stop(
        event.actor, card.runs.filter(trigger=Trigger.ASSIGNMENT), f"{event.actor.name} reassigned the card."
    )
    if event.starts_work:
        start_unless_at_work(WorkWanted(event.actor, card))


@on(WorkWanted)
def start_unless_at_work(event: WorkWanted) -> None:
    card = event.work_item
    if (
        card.seat
        and card.seat.takes_runs
        and not changes.at_work_on(card).exists()
        and not is_blocked(card.pk)
    ):
        changes.start_run(actor=event.actor, work_item=card)


@job(lifecycle.TAKE_UP)
@transaction.atomic
def take_up_follow_up(lease: Lease, *, card_id: str) -> None:
    lease.confirm()
    lease.row().delete()
    if card := lock(WorkItem.objects.filter(pk=card_id)).first():
        start_unless_at_work(WorkWanted(outsider("A follow-up"), card))


@on(CommentAdded)
def take_up_mentions(event: CommentAdded) -> None:
    if event.actor.kind == "outside":
        return
    text = _CODE_OR_QUOTE.sub("", event.comment.body) if "@" in event.comment.body else ""
    agents = (
        event.comment.work_item.team.seats.filter(filler=Seat.Filler.AGENT).order_by("pk")
        if "@" in text
        else []
    )
    seats = {
        name.casefold(): seat
        for field in ("name", "slug")
        for seat in agents
        if (name := getattr(seat, field))
    }
    # Longest first, so that "@Spec writer" is not also a mention of "@Spec".
    names = "|".join(map(re.escape, sorted(seats, key=len, reverse=True)))
    found = re.findall(rf"(?<![\w@./])@({names})(?![\w@-])", text.casefold()) if names else []
    for seat in dict.fromkeys(seats[name] for name in found):
        if seat.pk != event.actor.seat_id and not is_blocked(event.comment.work_item_id):
            changes.answer_mention(actor=event.actor, comment=event.comment, seat=seat)


@on(WorkItemClosed)
def stop_on_closed_card(event: WorkItemClosed) -> None:
    card, name = event.work_item, event.actor.name
    if event.deleted:
        _stop(event.actor, card.runs.all(), f"{name} deleted the card.")
    else:
        _stop(
            event.actor,
            card.runs.filter(trigger=Trigger.ASSIGNMENT),
            f"{name} moved the card to {card.column}.",
        )


@on(SeatVacated)
def stop_on_vacated_seat(event: SeatVacated) -> None:
    _stop(event.actor, event.seat.runs.all(), f"{event.actor.name} emptied its seat.")


@on(BatchMoved)
def resume_after_review(event: BatchMoved) -> None:
    # Whoever settled the batch holds the run's lock, so a run that is still pausing can't miss this.
    resting = (
        Run.objects.select_related("conversation", "seat")
        .filter(behind(event.source))
        .exclude(status=Status.RUNNING)
    )
    if run := resting.first():
        lifecycle.wake(run)
        pacing.nudge(run.seat)


@on(SeatChanged)
def release_after_a_new_limit(event: SeatChanged) -> None:
    if "review_limit" in event.changed:
        enqueue(pacing.RELEASE, seat_id=str(event.seat.pk))


@job(pacing.RELEASE)
def release_queued_cards(lease: Lease, *, seat_id: str) -> None:
    seat = Seat.objects.filter(pk=seat_id).first()
    for run in pacing.next_in_line(seat) if seat else ():
        with transaction.atomic():
            if (run := lifecycle.hold(run)).status == Status.QUEUED and run.job_id is None:
                lifecycle.save(run, job_id=enqueue(lifecycle.ADVANCE, run_id=str(run.pk)).pk)


@on(StopLifted)
def resume_after_stop(event: StopLifted) -> None:
    bring_forward(lifecycle.ADVANCE)


@on(ConversationWanted)
def refuse_while_a_run_has_it(event: ConversationWanted) -> None:
    if event.conversation.runs.filter(status__in=UNFINISHED).exists():
        raise ConversationLocked(
            "The agent is still at work in this conversation. Wait for it, or cancel its run."
        )


@on(ConversationDeleted)
def refuse_while_in_doubt(event: ConversationDeleted) -> None:
    if is_blocked(None, event.conversation.pk):
        raise NeedsReconciliation


@on(ConversationDeleted)
def delete_what_was_delegated(event: ConversationDeleted) -> None:
    runs = list(event.conversation.runs.all())
    while runs := list(Run.objects.filter(parent__in=runs)):
        if not all(run.is_finished for run in runs):
            raise ConversationLocked(
                "An agent that it delegated to is still stopping. Try again in a moment."
            )
        event.with_it.extend(run.conversation_id for run in runs)


def _stop(actor: Actor, runs: QuerySet[Run], reason: str) -> None:
    unfinished = list(runs.filter(status__in=UNFINISHED).order_by("pk"))
    acting = Run.objects.filter(behind(actor.source)).first() if unfinished and actor.source else None
    # A run that hands on or closes its own card is finishing its work, and its parents' too.
    spared = list(acting.lineage()) if acting else []
    for run in unfinished:
        if run not in spared:
            lifecycle.stop(actor, lifecycle.hold(run), reason)
