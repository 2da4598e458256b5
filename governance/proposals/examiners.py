"""Lookups and checks examine a proposal before the gate judges it. Each is a job, in a higher layer."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol
from uuid import UUID

from governance.actions.registry import Action, Risk
from governance.gate.rules import lock_policy
from governance.gate.stops import StopLifted, is_stopped
from governance.proposals.models import NOT_STARTED, Proposal
from governance.proposals.source import Source, lock_proposal
from teamup.ground.db.unit_of_work import update_later
from teamup.ground.jobs.queue import bring_forward, enqueue
from teamup.ground.jobs.runner import Lease
from teamup.teams.changes import SeatCreated
from teamup.teams.models import Seat

# Lifting a stop brings the job forward, so this only bounds the wait if that is missed.
STOPPED_SECONDS = 2 * 3600
ANY_CHANGE = ""


class Examiner(Protocol):
    # Its handler takes `proposal_id`. It ends by clearing the proposal's `job_id`, and carrying out its batch.
    job_kind: str

    def examined_actions(self) -> Iterable[tuple[UUID | None, str]]:
        """Each as a seat's id, or None for any seat, with an action's name or ANY_CHANGE."""

    def is_due(self, source: Source, proposal: Proposal) -> bool: ...


# In the order in which they examine.
examiners: list[Examiner] = []


class NoLongerOurs(Exception):
    """The proposal was decided, edited or withdrawn since its job was queued, or must wait for a stop."""


def is_examined(seat: Seat | None, action: Action | None) -> bool:
    if seat is None or action is None or action.risk == Risk.READ:
        return False
    return action.name in seat.examined_actions or ANY_CHANGE in seat.examined_actions


def due_examiner(source: Source, proposal: Proposal) -> Examiner | None:
    if not is_examined(proposal.seat, source.action(proposal.action)):
        return None
    return next((one for one in examiners if one.is_due(source, proposal)), None)


def start_examining(source: Source, proposal: Proposal) -> bool:
    """Whether anything was due. An approved one is examined just before it would be sent."""
    examiner = due_examiner(source, proposal)
    if examiner:
        job = enqueue(examiner.job_kind, delay=proposal.seconds_left_to_undo, proposal_id=str(proposal.pk))
        update_later(proposal, job_id=job.pk)
    return examiner is not None


@contextmanager
def examining(lease: Lease, stale: Proposal) -> Iterator[tuple[Source, Proposal]]:
    """A transaction of an examiner's job. Raises NoLongerOurs."""
    with lease.transaction(), lock_proposal(stale) as (source, proposal):
        if proposal.job_id != lease.job_id or proposal.status not in NOT_STARTED:
            raise NoLongerOurs
        yield source, proposal


def waits_for_stop(lease: Lease, proposal: Proposal) -> bool:
    """If its seat is stopped, the job is given back. In the transaction, so that the stop's end can't be missed."""
    if proposal.seat and is_stopped(proposal.seat):
        lease.give_back(STOPPED_SECONDS, attempts=0)
        return True
    return False


def go_on_after_stop(event: StopLifted) -> None:
    for examiner in examiners:
        bring_forward(examiner.job_kind)


def note_examined_actions(seats: Iterable[Seat] | None = None) -> None:
    """After a lookup or a check has changed, in that transaction. By default for every seat."""
    # So that two such changes, or one and a new seat, each see the other.
    lock_policy()
    examined = [pair for examiner in examiners for pair in examiner.examined_actions()]
    for seat in Seat.objects.order_by("pk") if seats is None else seats:
        names = sorted({name for seat_id, name in examined if seat_id in (None, seat.pk)})
        if names != seat.examined_actions:
            seat.examined_actions = names
            seat.save(update_fields=["examined_actions"])


def note_for_new_seat(event: SeatCreated) -> None:
    note_examined_actions([event.seat])
