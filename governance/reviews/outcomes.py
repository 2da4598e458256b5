"""What a person does about an outside action that failed, or whose outcome is unknown."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from governance.actions.registry import find_action
from governance.inbox.items import close_item, not_waiting
from governance.proposals.drafts import draft, stored_call
from governance.proposals.execution import BatchMoved, carry_out
from governance.proposals.lifecycle import (
    NeedsReconciliation,
    held_still,
    is_behind_a_doubt,
    journal,
    propose,
)
from governance.proposals.models import FAILURE_KIND, UNKNOWN_KIND, Finding, Proposal, Status
from governance.proposals.receipts import reopen_if_contradicted
from governance.reviews.decisions import approve, require_reviewer
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict, Invalid
from teamup.ground.events import emit
from teamup.ground.ids import new_id
from teamup.ground.rows import apply, transition, validate


@transaction.atomic
def reconcile(*, actor: Actor, proposal: Proposal, outcome: str, note: str) -> Proposal:
    """Records what a person found. It runs nothing."""
    require_reviewer(actor, proposal)
    if outcome not in Finding.values:
        raise Invalid.field("outcome", f"Use {' or '.join(Finding.values)}.")
    if not note.strip():
        raise Invalid.field("note", "Say where you looked, and what you saw.")
    validate(Proposal(finding_note=note), ["finding_note"])
    proposal = held_still(proposal)
    if proposal.status != Status.UNCONFIRMED:
        why = (
            f"{proposal.found_by} has already reconciled this."
            if proposal.finding
            else f"This is {proposal.status}, not unconfirmed."
        )
        raise Conflict(why, code="already_decided")
    transition(
        proposal,
        Status.RECONCILED,
        finding=outcome,
        finding_note=note,
        found_by=actor.name,
        settled_at=timezone.now(),
    )
    close_item(UNKNOWN_KIND, proposal.pk, outcome=outcome, by=actor.name)
    journal(actor, "proposal.reconciled", proposal, outcome=outcome, note=note)
    # A late reply may have come since they opened the page. Once they have been shown it, their word stands.
    if not proposal.was_reopened:
        reopen_if_contradicted(proposal)
    emit(BatchMoved(proposal.source, proposal.batch))
    return proposal


@transaction.atomic
def try_again(*, actor: Actor, proposal: Proposal) -> Proposal:
    """Proposes the same once more. If it is exactly what was approved before, this person approves it."""
    failed = _take_failure(actor, proposal, "retried")
    action = find_action(failed.action)
    if action is None or failed.seat is None:
        raise Conflict("Its action or its seat no longer exists, or is switched off.")
    if is_behind_a_doubt(failed):
        raise NeedsReconciliation
    again = draft(action, stored_call(failed, failed.seat, failed.arguments), failed.work_item)
    fresh = propose(
        again,
        batch=str(new_id()),
        work_item=failed.work_item,
        repeats_in=Q(source=failed.source, pk__gt=failed.pk),
    )
    apply(fresh, {"retry_of": failed})
    # A new secret is the usual cure, and changes only the account.
    is_unchanged = fresh.destination | {"account": ""} == failed.destination | {"account": ""}
    if fresh.status == Status.HELD and is_unchanged:
        approve(actor=actor, proposal=fresh, fingerprint=fresh.fingerprint)
    elif fresh.status == Status.APPROVED:
        apply(fresh, {"decided_by": actor.name, "allowed_by": None})
        carry_out(fresh.source, fresh.batch)
    journal(actor, "proposal.tried_again", failed)
    return fresh


@transaction.atomic
def leave_failed(*, actor: Actor, proposal: Proposal) -> None:
    journal(actor, "proposal.left_failed", _take_failure(actor, proposal, "dismissed"))


def _take_failure(actor: Actor, proposal: Proposal, outcome: str) -> Proposal:
    require_reviewer(actor, proposal)
    proposal = held_still(proposal)
    if not close_item(FAILURE_KIND, proposal.pk, outcome=outcome, by=actor.name):
        raise not_waiting(
            FAILURE_KIND, proposal.pk, otherwise="This is not a failure that waits for a person."
        )
    return proposal
