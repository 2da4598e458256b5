"""A seat starts no new card while too many of its proposals await review."""

from assembler.runs.engine import job_kinds
from assembler.runs.engine.step import Step, lock_run
from assembler.runs.models import ACTIVE, Run, Status, Trigger
from governance.proposals.models import Proposal
from governance.proposals.models import Status as ProposalStatus
from teamup.board.models import by_priority
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.runner import Lease
from teamup.teams.changes import SeatChanged
from teamup.teams.models import Seat

_PACED = (Trigger.ASSIGNMENT, Trigger.STEP)


def next_in_line(seat: Seat) -> list[Run]:
    """The queued cards that may start now, most urgent first."""
    runs = Run.objects.filter(seat=seat, trigger__in=_PACED)
    queued = (
        runs.filter(status=Status.QUEUED)
        .order_by(by_priority("work_item__priority"), "pk")
        .only("work_item", "job_id")
    )
    if seat.review_limit is None:
        return list(queued)
    held = Proposal.objects.filter(
        seat=seat, status__in=(ProposalStatus.HELD, ProposalStatus.CHECKING)
    ).count()
    # A run that is at work is about to propose something, so it has a place already.
    active = runs.filter(status__in=ACTIVE)
    # A pipeline's proposals are its steps', so each of its runs counts for one.
    at_work = (active if seat.filler == Seat.Filler.PIPELINE else active.filter(needs_person=False)).count()
    return list(queued[: max(seat.review_limit - held - at_work, 0)])


def must_wait(run: Run) -> bool:
    seat = run.seat
    if run.trigger not in _PACED or seat is None or seat.review_limit is None:
        return False
    return run not in next_in_line(seat)


def wait_in_line(step: Step) -> None:
    seat = step.run.seat
    assert seat is not None
    if any(other.job_id is None for other in next_in_line(seat)):
        nudge(seat)
    step.save(job_id=None)
    # A review may have made room since the count was taken.
    enqueue(job_kinds.RELEASE_SEAT, delay=1, seat_id=str(seat.pk))


def nudge(seat: Seat | None) -> None:
    if seat and seat.review_limit is not None:
        enqueue(job_kinds.RELEASE_SEAT, seat_id=str(seat.pk))


def release_after_a_new_limit(event: SeatChanged) -> None:
    if "review_limit" in event.changed:
        enqueue(job_kinds.RELEASE_SEAT, seat_id=str(event.seat.pk))


def release_queued_cards(lease: Lease, *, seat_id: str) -> None:
    seat = Seat.objects.filter(pk=seat_id).first()
    for run in next_in_line(seat) if seat else ():
        with lease.transaction(), lock_run(run) as step:
            if step.run.status == Status.QUEUED and step.run.job_id is None:
                step.save(job_id=enqueue(job_kinds.ADVANCE, run_id=str(run.pk)).pk)
