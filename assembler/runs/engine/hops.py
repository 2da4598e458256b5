"""Work that one agent's action gives to another: the autonomy that it inherits, and where it must end."""

from typing import Any

from assembler.runs.errors import RunFailed
from assembler.runs.models import HOP_LIMIT_KIND, Run, with_source
from governance.actions.origin import Origin
from governance.inbox.items import open_item
from governance.inbox.models import InboxItem
from teamup.board.models import WorkItem
from teamup.ground.actors import Actor
from teamup.teams.models import Autonomy

MAX_HOPS = 6


def inherited(actor: Actor, card: WorkItem | None) -> dict[str, Any]:
    """A new run's fields that depend on who caused it. A person's review starts the count afresh."""
    cause = Run.objects.filter(with_source(actor.source)).first() if actor.source else None
    origin = Origin(
        asked_by=actor.label,
        asked_by_name=actor.name,
        first_asked_by=cause.origin.first_asked_by if cause else actor.label,
        requester=card.requester if card else "",
        ceiling=actor.ceiling or Autonomy.AUTONOMOUS.value,
        ceilings=actor.ceilings,
        read_outside_text=actor.read_outside_text,
    )
    if cause is None or not actor.ceiling:
        return {"origin": origin}
    first = cause.first_cause_id or cause.pk
    # Agents that each mention several others multiply without ever going deep, so a card's total counts too.
    on_this_card = card.runs.filter(first_cause_id=first, parent=None).count() if card else 0
    return {"origin": origin, "first_cause_id": first, "hops": max(cause.hops, on_this_card) + 1}


def passed_down(parent: Run) -> dict[str, Any]:
    return {"parent": parent, "first_cause_id": parent.first_cause_id or parent.pk, "hops": parent.hops}


def stop_at_limit(run: Run) -> RunFailed:
    """Tells the team, unless it has been told of this card already."""
    told = InboxItem.objects.filter(
        kind=HOP_LIMIT_KIND, work_item=run.work_item_id, status=InboxItem.Status.OPEN
    )
    why = f"Agents handed this work on {MAX_HOPS} times with no person taking part."
    if not told.exists():
        summary = f"{run.origin.asked_by_name} was handing it to {run.seat_name}."
        title = "Agents keep handing a card on"
        open_item(
            HOP_LIMIT_KIND,
            run.pk,
            title=title,
            summary=summary,
            reason=why,
            team=run.team,
            work_item=run.work_item,
        )
    return RunFailed("hop_limit", why)
