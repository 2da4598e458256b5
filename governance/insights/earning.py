"""Each seat's record for each action, as Insights shows it."""

import math
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from governance.gate.configurations import present_configuration
from governance.gate.models import Rule
from governance.offers.bounds import lower_bound
from governance.offers.models import OfferSearch
from governance.proposals.models import Decision, Proposal
from teamup.ground.db.prepared import prepared
from teamup.teams.models import Seat

# Only the latest decisions count, so that a good past can't carry a bad present.
WINDOW = 200
_NOT_SEARCHED = "TeamUp looks for an offer a minute after its next review."
# A spot check can only count against a record: nobody approved what it found fine before it took effect.
_TURNED_DOWN = (Decision.REJECTED, Decision.SENT_BACK, Decision.FAULTED)
# The decisions in each of a record's counts, by the name of its figure.
RECORD_FIGURES = {
    "untouched": (Decision.APPROVED,),
    "edited": (Decision.EDITED,),
    "turned_down": _TURNED_DOWN,
}


@dataclass(frozen=True)
class Record:
    """Under one configuration, and since the action was last put back under review."""

    seat: Seat
    action: str
    configuration_hash: str
    untouched: int
    edited: int
    rejected: int
    edit_distance: float | None
    rule: Rule | None
    # The id of each proposal that counts, with its decision.
    decisions: dict[UUID, str]
    # Why nothing is offered, and the way on.
    obstacle: str = ""

    def behind(self, figure: str) -> QuerySet[Proposal]:
        counted = [key for key, decision in self.decisions.items() if decision in RECORD_FIGURES[figure]]
        return Proposal.objects.filter(pk__in=counted)

    @property
    def decided(self) -> int:
        return self.untouched + self.edited + self.rejected

    @property
    def bound_percent(self) -> int:
        return math.floor(100 * lower_bound(self.untouched, self.decided))


@prepared
def _earned_rules(seat_id: UUID, action: str, configuration_hash: str) -> QuerySet[Rule]:
    return Rule.objects.filter(seat=seat_id, action=action, earned_under=configuration_hash).order_by(
        "-changed_at"
    )


@prepared
def _latest_decisions(
    seat_id: UUID, action: str, configuration_hash: str, after: datetime | None
) -> QuerySet[Proposal, Any]:
    decided = Proposal.objects.filter(seat=seat_id, action=action, configuration_hash=configuration_hash)
    # The second condition is that of the index.
    counted = decided.filter(decision__in=(Decision.APPROVED, Decision.EDITED, *_TURNED_DOWN)).exclude(
        decision=""
    )
    if after:
        counted = counted.filter(decided_at__gt=after)
    return counted.order_by("-pk").values_list("pk", "decision", "edit_distance")[:WINDOW]


def record_of(seat: Seat, action: str, configuration_hash: str) -> Record:
    earned = _earned_rules.all(seat.pk, action, configuration_hash)
    rule = next((one for one in earned if one.is_in_force or one.drafted_by), None)
    put_back_at = earned[0].changed_at if earned and rule is None else None
    rows = _latest_decisions.all(seat.pk, action, configuration_hash, put_back_at)
    distances = [distance or 0.0 for _, decision, distance in rows if decision == Decision.EDITED]
    return Record(
        seat=seat,
        action=action,
        configuration_hash=configuration_hash,
        untouched=sum(decision == Decision.APPROVED for _, decision, _ in rows),
        edited=len(distances),
        rejected=sum(decision in _TURNED_DOWN for _, decision, _ in rows),
        edit_distance=sum(distances) / len(distances) if distances else None,
        rule=rule,
        decisions={key: decision for key, decision, _ in rows},
    )


def records(seats: QuerySet[Seat]) -> list[Record]:
    """Under the configuration that each seat has now."""
    decided = Proposal.objects.filter(seat__in=seats).exclude(decision="")
    actions: dict[UUID, list[str]] = {}
    for seat_id, action in decided.values_list("seat", "action").distinct():
        actions.setdefault(seat_id, []).append(action)
    found = []
    for seat in seats.filter(pk__in=actions):
        configuration = present_configuration(seat)
        if configuration is not None:
            found += [record_of(seat, action, configuration) for action in actions[seat.pk]]
    searches = OfferSearch.objects.filter(seat__in=actions)
    obstacles = {(one.seat_id, one.action, one.configuration_hash): one.obstacle for one in searches}
    found = [
        one
        if one.rule
        else replace(
            one, obstacle=obstacles.get((one.seat.pk, one.action, one.configuration_hash), _NOT_SEARCHED)
        )
        for one in found
    ]
    return sorted(found, key=lambda one: (-one.bound_percent, one.seat.name, one.action))
