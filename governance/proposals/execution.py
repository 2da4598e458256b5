"""The one module that performs actions. It does so only for an approved proposal, and in order."""

import logging
from dataclasses import dataclass

from django.db import OperationalError, transaction

from governance.actions.registry import Risk, find_action
from governance.gate.verdicts import Effect, judge
from governance.proposals.drafts import Draft, stored_call
from governance.proposals.lifecycle import ask_for_review, journal, settle
from governance.proposals.models import Proposal, Sequel, Status
from teamup.ground.errors import Refused
from teamup.ground.events import emit
from teamup.ground.journal.format import digest
from teamup.ground.rows import apply, transition

logger = logging.getLogger(__name__)
SKIPPED = "An earlier call in the same turn did not take effect, so this one was not run."


@dataclass(frozen=True)
class BatchMoved:
    """It has gone as far as it can for now, which may be to its end."""

    source: str
    batch: int


def carry_out(source: str, batch: int) -> None:
    """Executes as much of the batch as may run now, under the source's lock."""
    after_refusal = False
    for key in (
        Proposal.objects.filter(source=source, batch=batch).order_by("pk").values_list("pk", flat=True)
    ):
        # Read afresh each time: the one before may have changed or deleted what this one points at.
        proposal = Proposal.objects.select_related("seat__team", "target__team").get(pk=key)
        if proposal.status == Status.APPROVED and after_refusal and not proposal.decided_by:
            settle(proposal, Status.SKIPPED, SKIPPED)
        elif proposal.status == Status.APPROVED:
            _execute(proposal)
        if not proposal.is_settled or proposal.sequel == Sequel.OPEN:
            break
        failed_read = proposal.risk == Risk.READ and proposal.status == Status.FAILED
        after_refusal |= (
            proposal.status != Status.EXECUTED and not failed_read
        ) or proposal.sequel == Sequel.FAILED
    emit(BatchMoved(source, batch))


def end_sequel(proposal: Proposal, *, succeeded: bool) -> None:
    apply(proposal, {"sequel": Sequel.DONE if succeeded else Sequel.FAILED})
    carry_out(proposal.source, proposal.batch)


def _execute(proposal: Proposal) -> None:
    action = find_action(proposal.action)
    if action is None or proposal.seat is None:
        settle(proposal, Status.DENIED, "Its action or its seat no longer exists.")
        return
    if action.card_argument and proposal.target is None:
        settle(proposal, Status.FAILED, "The work item no longer exists.")
        return
    call = stored_call(proposal, proposal.seat, proposal.arguments)
    if Draft(action, call).fingerprint != proposal.fingerprint:
        settle(
            proposal, Status.DENIED, "It is no longer what was approved: its action or its arguments changed."
        )
        return
    verdict = judge(action, call)
    if verdict.effect == Effect.DENY:
        settle(proposal, Status.DENIED, verdict.reason, verdict=verdict.effect, reason=verdict.reason)
    elif verdict.effect == Effect.HOLD and not proposal.decided_by:
        transition(proposal, Status.HELD, verdict=verdict.effect, reason=verdict.reason)
        journal(call.actor, "proposal.held", proposal, reason=verdict.reason)
        ask_for_review(proposal)
    else:
        _perform(proposal, Draft(action, call))


def _perform(proposal: Proposal, approved: Draft) -> None:
    """A built-in effect commits with its proposal's status, so it happens once or not at all."""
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
        transition(
            proposal, Status.EXECUTED, result=result, sequel=Sequel.OPEN if approved.action.has_sequel else ""
        )
        journal(approved.call.actor, "proposal.executed", proposal, result_hash=digest(result))
