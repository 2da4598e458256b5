"""What starts, resumes and stops runs."""

from django.db.models import QuerySet

from assembler.runs import lifecycle
from assembler.runs.changes import start_run
from assembler.runs.models import UNFINISHED, Run, Status, behind
from governance.proposals.execution import BatchSettled
from teamup.board.changes import WorkItemAssigned, WorkItemClosed
from teamup.ground.actors import Actor
from teamup.ground.events import on
from teamup.teams.changes import SeatVacated


@on(WorkItemAssigned)
def hand_over(event: WorkItemAssigned) -> None:
    card = event.work_item
    _stop(event.actor, card.runs.all(), f"{event.actor.name} reassigned the card.")
    if (
        card.seat
        and card.seat.takes_runs
        and not card.runs.filter(seat=card.seat, status__in=UNFINISHED, cancel_reason="")
    ):
        start_run(actor=event.actor, work_item=card)


@on(WorkItemClosed)
def stop_on_closed_card(event: WorkItemClosed) -> None:
    what = "deleted the card" if event.deleted else f"moved the card to {event.work_item.column}"
    _stop(event.actor, event.work_item.runs.all(), f"{event.actor.name} {what}.")


@on(SeatVacated)
def stop_on_vacated_seat(event: SeatVacated) -> None:
    _stop(event.actor, event.seat.runs.all(), f"{event.actor.name} took the agent out of its seat.")


@on(BatchSettled)
def resume_after_review(event: BatchSettled) -> None:
    # Whoever settled the batch holds the run's lock, so a run that is still pausing can't miss this.
    if run := Run.objects.filter(behind(event.source), status=Status.WAITING).first():
        lifecycle.resume(run)


def _stop(actor: Actor, runs: QuerySet[Run], reason: str) -> None:
    for run in runs.filter(status__in=UNFINISHED).order_by("pk"):
        # A run that hands on or closes its own card is finishing its work.
        if run.source != actor.source:
            lifecycle.stop(actor, lifecycle.hold(run), reason)
