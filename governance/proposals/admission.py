"""The last questions before an approved proposal takes effect, under its source's lock."""

from typing import Any

from governance.actions.registry import Action, Call, Risk, find_action
from governance.gate.models import Effect
from governance.gate.stops import is_stopped
from governance.gate.verdicts import judge
from governance.proposals.drafts import Draft, draft, stored_call
from governance.proposals.lifecycle import (
    NeedsReconciliation,
    ask_for_review,
    journal,
    settle,
    unconfirmed_of,
)
from governance.proposals.models import Proposal, Status, Waits
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid
from teamup.ground.rows import apply, transition

_CHANGED = "Its connector or its action changed after it was proposed, so it needs a new review."


def admit(proposal: Proposal) -> Draft | None:
    """What may run now. Otherwise the proposal has been ended, held again, or left to wait."""
    action = find_action(proposal.action)
    if action is None or proposal.seat is None:
        settle(proposal, Status.DENIED, "Its action or its seat no longer exists, or is switched off.")
        return None
    if action.card_argument and proposal.target is None:
        settle(proposal, Status.FAILED, "The work item no longer exists.")
        return None
    call = stored_call(proposal, proposal.seat, proposal.arguments)
    verdict = judge(action, call)
    if verdict.effect == Effect.DENY:
        settle(proposal, Status.DENIED, verdict.reason, verdict=verdict.effect, reason=verdict.reason)
    elif action.risk != Risk.READ and unconfirmed_of(proposal.source):
        settle(proposal, Status.DENIED, NeedsReconciliation().message)
    elif (now := _as_it_stands(proposal, action, call)) is None:
        settle(
            proposal, Status.DENIED, "It is no longer what was approved: its action or its arguments changed."
        )
    elif now.fingerprint != proposal.fingerprint:
        hold_again(
            proposal, _CHANGED, fingerprint=now.fingerprint, destination=now.destination, risk=action.risk
        )
    elif verdict.effect == Effect.HOLD and not proposal.decided_by:
        hold_again(proposal, verdict.reason)
    elif is_stopped(proposal.seat):
        apply(proposal, {"waits": Waits.STOP, "job_id": None})
    else:
        return now
    return None


def hold_again(proposal: Proposal, reason: str, **fields: Any) -> None:
    if proposal.is_in_doubt:
        settle(proposal, Status.DENIED, reason)
        return
    transition(
        proposal,
        Status.HELD,
        verdict=Effect.HOLD,
        reason=reason,
        decided_by="",
        waits="",
        job_id=None,
        **fields,
    )
    journal(Actor.system(), "proposal.held", proposal, reason=reason)
    ask_for_review(proposal)


def _as_it_stands(proposal: Proposal, action: Action, call: Call) -> Draft | None:
    """An admin may change a connector while its proposals wait. Nothing else may differ."""
    if not action.is_outside:
        return same if (same := Draft(action, call)).fingerprint == proposal.fingerprint else None
    try:
        return draft(action, call, None)
    except Invalid:
        return None
