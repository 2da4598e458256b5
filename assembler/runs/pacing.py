"""A seat starts no new card while too many of its proposals await review."""

from assembler.runs.models import ACTIVE, Run, Status, Trigger
from governance.proposals.models import Proposal
from governance.proposals.models import Status as ProposalStatus
from teamup.board.models import by_priority
from teamup.ground.jobs.queue import enqueue
from teamup.teams.models import Seat

RELEASE = "runs.release_seat"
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
    held = Proposal.objects.filter(seat=seat, status=ProposalStatus.HELD).count()
    # A run that is at work is about to propose something, so it has a place already.
    active = runs.filter(status__in=ACTIVE)
    # A pipeline's proposals are its steps', so each of its runs counts for one.
    at_work = (active if seat.filler == Seat.Filler.PIPELINE else active.filter(needs_person=False)).count()
    return list(queued[: max(seat.review_limit - held - at_work, 0)])


def must_wait(run: Run) -> bool:
    seat = run.seat
    if run.trigger not in _PACED or seat is None or seat.review_limit is None:
        return False
    line = next_in_line(seat)
    if run not in line and any(other.job_id is None for other in line):
        nudge(seat)
    return run not in line


def nudge(seat: Seat | None) -> None:
    if seat and seat.review_limit is not None:
        enqueue(RELEASE, seat_id=str(seat.pk))
