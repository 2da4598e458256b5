"""Whom a new lesson is for, and whom a repeated one comes to be for."""

import re
from typing import Any

from governance.proposals.models import Proposal
from teamup.memory.audiences import Reader
from teamup.memory.models import Memory

# At the start of a sentence. "Never mind" and "Never arrived" instruct nobody.
_GENERAL = re.compile(
    r"(?:^|[.!?:]\s+|\n)\W*(?:please,? )?(?:always|never|don['’]t ever|from now on,?) (?!mind\b|\w+[^e\W]ed\b)\w",
    re.IGNORECASE,
)


def reader_of(proposal: Proposal) -> Reader:
    return Reader(proposal.seat_id, proposal.origin.skills)


def scope_for(advice: str, asked: str, proposal: Proposal) -> str:
    """Unasked, a general instruction stands for the seat."""
    scope = asked or (Memory.Scope.SEAT if _GENERAL.search(advice) else Memory.Scope.SIMILAR)
    return Memory.Scope.SIMILAR if scope == Memory.Scope.SEAT and proposal.seat_id is None else scope


def wider_reach(lesson: Memory, scope: str, proposal: Proposal) -> dict[str, Any]:
    """What changes so that it covers this correction too. It never narrows."""
    if lesson.scope == Memory.Scope.TEAM:
        return {}
    reaches_this_seat = lesson.audience.includes(reader_of(proposal))
    is_this_seats_alone = lesson.seat_id == proposal.seat_id and not lesson.is_for_any_seat
    if scope == Memory.Scope.SEAT and lesson.scope == Memory.Scope.SIMILAR and is_this_seats_alone:
        return {"scope": scope}
    is_standing_here = lesson.is_standing and reaches_this_seat
    if scope == Memory.Scope.TEAM or (
        not is_standing_here and (lesson.is_standing or scope == Memory.Scope.SEAT)
    ):
        # It is needed by more than one seat, and at least one needs it always.
        return {"scope": Memory.Scope.TEAM}
    return {} if reaches_this_seat else {"is_for_any_seat": True}
