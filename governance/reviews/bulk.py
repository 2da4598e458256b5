"""One decision for several proposals. It covers exactly the fingerprints that were shown."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from governance.inbox.items import unclaimed_by_others, waiting_for
from governance.inbox.models import InboxItem
from governance.proposals.lifecycle import visible_proposals
from governance.proposals.models import INBOX_KIND, Proposal, Status
from governance.reviews import decisions
from governance.reviews.models import Review
from teamup.ground.actors import Actor
from teamup.ground.db.connections import release_connection
from teamup.ground.errors import Invalid, Refused
from teamup.ground.ids import new_id
from teamup.ground.rows import find
from teamup.memory.models import Memory

MAX_AT_ONCE = 100
DECISIONS = ("approve", "reject", "send_back")


def similar_to(actor: Actor, proposal: Proposal) -> QuerySet[Proposal]:
    """What waits for this person from the same seat, for the same action."""
    group = waiting_for(actor).filter(kind=INBOX_KIND, group=f"{proposal.seat_id} {proposal.action}")
    held = Proposal.objects.filter(pk__in=group.values("subject_id"), status=Status.HELD)
    return held.select_related("work_item__team", "target__team").order_by("pk")[:MAX_AT_ONCE]


def colleagues_on(actor: Actor, proposal_ids: Iterable[UUID | str]) -> dict[str, str]:
    """The name of whoever else has claimed each of these proposals, by its id."""
    items = InboxItem.objects.filter(
        kind=INBOX_KIND, subject_id__in=proposal_ids, status=InboxItem.Status.OPEN
    )
    claimed = items.exclude(unclaimed_by_others(actor)).select_related("claimed_by")
    return {str(item.subject_id): str(item.claimed_by) for item in claimed}


def decided_with(review: Review) -> QuerySet[Review]:
    """The reviews of its bulk decision, or else itself alone."""
    together = (
        Review.objects.filter(bulk_id=review.bulk_id)
        if review.bulk_id
        else Review.objects.filter(pk=review.pk)
    )
    return together.select_related("proposal")


def undo_many(*, actor: Actor, approvals: Iterable[Review]) -> dict[str, Refused | None]:
    """For each proposal's id, why its approval stands, or None."""
    outcomes: dict[str, Refused | None] = {}
    for approval in approvals:
        release_connection()
        try:
            decisions.undo(actor=actor, proposal=approval.proposal, approval=approval)
            outcomes[str(approval.proposal_id)] = None
        except Refused as refusal:
            outcomes[str(approval.proposal_id)] = refusal
    return outcomes


def decide_many(
    *,
    actor: Actor,
    decision: str,
    fingerprints: Mapping[str, str],
    note: str = "",
    lesson: Memory | None = None,
    lesson_scope: str = "",
    bulk_id: UUID | None = None,
    known_upsets: Sequence[str] = (),
    lookups_hashes: Mapping[str, str] | None = None,
) -> dict[str, Refused | None]:
    """For each proposal's id, why it was left alone, or None. Together they teach at most one lesson.

    Steps of one turn can be among them. If one fails, those after it that were approved with it come back.
    """
    if decision not in DECISIONS:
        raise Invalid.field("decision", f"Use one of: {', '.join(DECISIONS)}.")
    if not 1 <= len(fingerprints) <= MAX_AT_ONCE:
        raise Invalid.field("proposals", f"Choose from 1 to {MAX_AT_ONCE}.")
    if decision == "send_back" and not note.strip():
        raise Invalid.field("note", "Say what should change.")
    bulk_id = bulk_id or new_id()
    outcomes: dict[str, Refused | None] = {}
    for key, fingerprint in fingerprints.items():
        # Whoever waits for a connection gets a turn between two of these.
        release_connection()
        try:
            proposal = find(visible_proposals(actor), key)
            asked: dict[str, Any] = {
                "actor": actor,
                "proposal": proposal,
                "fingerprint": fingerprint,
                "note": note,
                "lesson": lesson if lesson and lesson.team_id == proposal.team_id else None,
                "lesson_scope": lesson_scope,
            }
            if decision == "approve":
                review = decisions.approve(
                    **asked,
                    is_one_of_many=True,
                    bulk_id=bulk_id,
                    known_upsets=known_upsets,
                    lookups_hash=(lookups_hashes or {}).get(key, ""),
                )
            elif decision == "reject":
                review = decisions.reject(**asked)
            else:
                review = decisions.send_back(**asked)
            lesson = review.lesson
            outcomes[key] = None
        except Refused as refusal:
            outcomes[key] = refusal
    return outcomes
