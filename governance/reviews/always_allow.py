"""Drafts the narrowest rule that would have let one proposal through."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from governance.actions.registry import Risk, find_action
from governance.gate.building import argument, literal
from governance.gate.models import Rule
from governance.gate.rules import draft_rule
from governance.proposals.models import Proposal
from governance.reviews.decisions import require_reviewer
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict
from teamup.ground.text import one_line

LASTS = timedelta(days=30)
MAX_PINNED = 8
# These say what, and not where, however short they are.
_PROSE = frozenset(
    ("title", "titles", "subject", "body", "text", "description", "task", "message", "content")
)


@transaction.atomic
def always_allow(*, actor: Actor, proposal: Proposal) -> Rule:
    require_reviewer(actor, proposal)
    action, seat = find_action(proposal.action), proposal.seat
    if action is None or seat is None:
        raise Conflict("Its action or its seat no longer exists.")
    if proposal.risk == Risk.DESTRUCTIVE:
        raise Conflict("No rule can allow a destructive action.", code="destructive")
    when = " && ".join(_pins(proposal, action.schema)) or "true"
    drafts = Rule.objects.filter(seat=seat, action=action.name, when=when).exclude(drafted_by="")
    return drafts.first() or draft_rule(
        actor,
        name=one_line(f"{seat.name} may {action.verb}", 100),
        seat=seat,
        action=action.name,
        when=when,
        effect=Rule.Does.ALLOW,
        ends_at=timezone.now() + LASTS,
        grounds=f"{actor.name} asked to always allow this, after “{one_line(proposal.gist, 120)}”.",
    )


def _pins(proposal: Proposal, schema: dict[str, Any]) -> list[str]:
    """Whatever says where it goes stays as it is here, and what was left out stays out."""
    pins, requester = [], proposal.origin["requester"]
    for name in {**proposal.arguments, **schema.get("properties", {})}:
        value = proposal.arguments.get(name)
        if name in _PROSE or len(literal(value)) > 200:
            continue
        if name not in proposal.arguments:
            pins.append(f"!({literal(name)} in arguments)")
        elif requester and value in (requester, [requester]):
            pins.append(
                f"{argument(name)} == {'[run.requester]' if isinstance(value, list) else 'run.requester'}"
            )
        elif not (isinstance(value, str) and " " in value):
            pins.append(f"{argument(name)} == {literal(value)}")
    return pins[:MAX_PINNED]
