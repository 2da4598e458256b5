"""Carries out approved proposals, in order: a built-in action here, and an outside one by a job of `sending`."""

import logging
from dataclasses import dataclass

from django.db import OperationalError, transaction
from django.utils import timezone

from governance.actions.reading import holds_outside_text
from governance.actions.registry import Risk
from governance.proposals.admission import admit
from governance.proposals.drafts import Draft
from governance.proposals.lifecycle import journal, mark_executed, settle, withdraw
from governance.proposals.models import Proposal, Sequel, Status
from teamup.ground.errors import Refused
from teamup.ground.events import emit
from teamup.ground.jobs.queue import enqueue
from teamup.ground.journal.format import digest
from teamup.ground.rows import apply

logger = logging.getLogger(__name__)
SEND = "proposals.send"
SKIPPED = "An earlier call in the same turn did not take effect, so this one was not run."


@dataclass(frozen=True)
class BatchMoved:
    """It has gone as far as it can for now, which may be to its end."""

    source: str
    batch: str


def carry_out(source: str, batch: str) -> None:
    """Executes as much of the batch as may run now, under the source's lock."""
    after_refusal = False
    for key in (
        Proposal.objects.filter(source=source, batch=batch).order_by("pk").values_list("pk", flat=True)
    ):
        # Read afresh each time: the one before may have changed or deleted what this one points at.
        proposal = Proposal.objects.select_related("seat__team", "target__team").get(pk=key)
        if proposal.status == Status.APPROVED and after_refusal and not proposal.decided_by:
            settle(proposal, Status.SKIPPED, SKIPPED)
        elif proposal.status == Status.APPROVED and not (proposal.job_id or proposal.waits):
            _execute(proposal)
        if not proposal.is_settled or proposal.sequel == Sequel.OPEN or proposal.status == Status.UNCONFIRMED:
            break
        failed_read = proposal.risk == Risk.READ and proposal.status == Status.FAILED
        after_refusal |= (
            proposal.status != Status.EXECUTED and not failed_read
        ) or proposal.sequel == Sequel.FAILED
    emit(BatchMoved(source, batch))


def end_sequel(proposal: Proposal, *, succeeded: bool) -> None:
    apply(proposal, {"sequel": Sequel.DONE if succeeded else Sequel.FAILED})
    carry_out(proposal.source, proposal.batch)


def abandon(source: str, *, why: str) -> None:
    """After an unknown outcome, whatever the source still had in line is recorded as not started."""
    for proposal in Proposal.objects.filter(source=source, status=Status.APPROVED).order_by("pk"):
        settle(proposal, Status.SKIPPED, why)
    withdraw(source, why=why)


def _execute(proposal: Proposal) -> None:
    admitted = admit(proposal)
    if admitted and admitted.action.is_outside:
        delay = max((proposal.sends_at - timezone.now()).total_seconds(), 0) if proposal.sends_at else 0
        apply(proposal, {"job_id": enqueue(SEND, delay=delay, proposal_id=str(proposal.pk)).pk})
    elif admitted:
        _perform(proposal, admitted)


def _perform(proposal: Proposal, approved: Draft) -> None:
    """A built-in effect commits with its proposal's status, so it happens once or not at all."""
    assert approved.action.perform is not None
    try:
        with transaction.atomic():
            result = approved.action.perform(approved.call)
    except Refused as refusal:
        settle(proposal, Status.FAILED, refusal.message)
    except OperationalError:
        # A deadlock or a lost connection says nothing about the action: the whole transaction is tried again.
        raise
    except Exception:
        logger.exception("The action %s failed.", proposal.action)
        settle(proposal, Status.FAILED, "TeamUp hit an error, and nothing was changed.")
    else:
        mark_executed(
            proposal,
            result=result,
            brought_outside_text=holds_outside_text(result),
            sequel=Sequel.OPEN if approved.action.has_sequel else "",
        )
        journal(approved.call.actor, "proposal.executed", proposal, result_hash=digest(result))
