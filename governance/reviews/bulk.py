"""One decision for several proposals. It covers exactly the fingerprints that were shown."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet

from governance.inbox.items import waiting_for
from governance.proposals.lifecycle import visible_proposals
from governance.proposals.models import INBOX_KIND, Proposal, Status
from governance.reviews import decisions
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid, Refused
from teamup.ground.rows import find
from teamup.memory.models import Memory

MAX_AT_ONCE = 100
DECISIONS = ("approve", "reject", "send_back")


def similar_to(actor: Actor, proposal: Proposal) -> QuerySet[Proposal]:
    """What waits for this person from the same seat, for the same action."""
    group = waiting_for(actor).filter(kind=INBOX_KIND, group=f"{proposal.seat_id} {proposal.action}")
    held = Proposal.objects.filter(pk__in=group.values("subject_id"), status=Status.HELD)
    return held.select_related("work_item__team", "target__team").order_by("pk")[:MAX_AT_ONCE]


def decide_many(
    *,
    actor: Actor,
    decision: str,
    fingerprints: Mapping[str, str],
    note: str = "",
    lesson: Memory | None = None,
) -> dict[str, Refused | None]:
    """For each proposal's id, why it was left alone, or None. Together they teach at most one lesson."""
    if decision not in DECISIONS:
        raise Invalid.field("decision", f"Use one of: {', '.join(DECISIONS)}.")
    if not 1 <= len(fingerprints) <= MAX_AT_ONCE:
        raise Invalid.field("proposals", f"Choose from 1 to {MAX_AT_ONCE}.")
    if decision == "send_back" and not note.strip():
        raise Invalid.field("note", "Say what should change.")
    outcomes: dict[str, Refused | None] = {}
    for key, fingerprint in fingerprints.items():
        try:
            proposal = find(visible_proposals(actor), key)
            asked: dict[str, Any] = {
                "actor": actor,
                "proposal": proposal,
                "fingerprint": fingerprint,
                "note": note,
            }
            if decision == "approve":
                decisions.approve(**asked, is_one_of_many=True)
            else:
                own = lesson if lesson and lesson.team_id == proposal.team_id else None
                lesson = (decisions.reject if decision == "reject" else decisions.send_back)(
                    **asked, lesson=own
                ).lesson
            outcomes[key] = None
        except Refused as refusal:
            outcomes[key] = refusal
    return outcomes
