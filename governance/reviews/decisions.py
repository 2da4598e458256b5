"""A person approves, edits or rejects a held proposal."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from governance.actions.registry import Arguments, find_action
from governance.gate.models import Effect
from governance.gate.verdicts import judge
from governance.inbox.items import close_item
from governance.proposals.drafts import draft, stored_call
from governance.proposals.execution import carry_out
from governance.proposals.lifecycle import held_still, journal
from governance.proposals.models import INBOX_KIND, Proposal, Status
from governance.reviews.lessons import learn_from
from governance.reviews.models import Review
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict, Forbidden
from teamup.ground.rows import save_valid, transition
from teamup.teams.access import reviews_for


class AlreadyDecided(Conflict):
    code = "already_decided"

    def __init__(self, proposal: Proposal) -> None:
        if proposal.decided_by:
            verb = "rejected" if proposal.status == Status.REJECTED else "approved"
            super().__init__(f"{proposal.decided_by} has already {verb} this.")
        else:
            super().__init__(f"This is no longer waiting for a review: it is {proposal.status}.")


@transaction.atomic
def approve(
    *, actor: Actor, proposal: Proposal, fingerprint: str, arguments: Arguments | None = None, note: str = ""
) -> Review:
    """`fingerprint` is of what the reviewer saw. With `arguments`, those are what runs."""
    proposal = _take_held(actor, proposal)
    if fingerprint != proposal.fingerprint:
        raise Conflict("This proposal is not the one that you saw. Read it again.", code="stale_fingerprint")
    edit = _edit(proposal, arguments) if arguments is not None and arguments != proposal.arguments else {}
    transition(proposal, Status.APPROVED, decided_by=actor.name, note=note, **edit)
    return _conclude(actor, proposal, Review.Decision.EDITED if edit else Review.Decision.APPROVED)


@transaction.atomic
def reject(*, actor: Actor, proposal: Proposal, note: str = "") -> Review:
    proposal = _take_held(actor, proposal)
    transition(proposal, Status.REJECTED, decided_by=actor.name, note=note, settled_at=timezone.now())
    return _conclude(actor, proposal, Review.Decision.REJECTED)


def require_reviewer(actor: Actor, proposal: Proposal) -> None:
    if not reviews_for(actor, proposal.team_id):
        raise Forbidden("Only this team's reviewers, the admins and the owners decide.")


def _take_held(actor: Actor, proposal: Proposal) -> Proposal:
    require_reviewer(actor, proposal)
    proposal = held_still(proposal)
    if proposal.status != Status.HELD:
        raise AlreadyDecided(proposal)
    return proposal


def _edit(proposal: Proposal, arguments: Arguments) -> dict[str, Any]:
    """The proposal's new fields, once the action and the gate have both seen the edit."""
    action = find_action(proposal.action)
    if action is None or proposal.seat is None:
        raise Conflict("Its action or its seat no longer exists, so it can't be edited.")
    edited = draft(action, stored_call(proposal, proposal.seat, arguments), proposal.work_item)
    verdict = judge(action, edited.call)
    if verdict.effect == Effect.DENY:
        raise Conflict(f"The gate denies this. {verdict.reason}", code="denied")
    return {
        "original_arguments": proposal.arguments,
        "arguments": arguments,
        "target": edited.call.target,
        "destination": edited.destination,
        "fingerprint": edited.fingerprint,
    }


def _conclude(actor: Actor, proposal: Proposal, decision: Review.Decision) -> Review:
    review = Review(
        proposal=proposal,
        reviewer=actor.user,
        reviewer_name=actor.name,
        decision=decision,
        note=proposal.note,
        fingerprint=proposal.fingerprint,
        arguments=proposal.arguments if decision == Review.Decision.EDITED else None,
    )
    save_valid(review)
    journal(actor, f"review.{decision}", proposal, note=review.note)
    close_item(INBOX_KIND, proposal.pk, outcome=decision, by=actor.name)
    carry_out(proposal.source, proposal.batch)
    # Last, because it takes the organization's journal lock.
    learn_from(actor, review)
    return review
