"""What the Insights page counts. Each figure has a name, under which its proposals can be listed."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.db.models import Avg, Count, F, Min, Q, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone

from governance.actions.registry import Risk
from governance.proposals.lifecycle import visible_proposals
from governance.proposals.models import Decision, Proposal, Status
from teamup.ground.actors import Actor
from teamup.ground.ids import first_id_at
from teamup.teams.models import Seat, Team

PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days"}
_REVIEWED = Q(decision__in=(Decision.APPROVED, Decision.EDITED, Decision.REJECTED, Decision.SENT_BACK))
_IS_CHANGE = ~Q(risk=Risk.READ)
BEHIND = {
    "reviewed": ("Reviewed", _REVIEWED),
    "untouched": ("Approved untouched", Q(decision=Decision.APPROVED)),
    "edited": ("Edited", Q(decision=Decision.EDITED)),
    "turned_down": ("Rejected or sent back", Q(decision__in=(Decision.REJECTED, Decision.SENT_BACK))),
    "saved": ("Let through by a rule", Q(allowed_by__isnull=False, decision="")),
    "accepted": ("Changes that took effect", _IS_CHANGE & Q(status=Status.EXECUTED)),
    "waiting": ("Waiting", Q(status=Status.HELD)),
}
_MEASURES = {
    **{name: Count("pk", filter=condition) for name, (_, condition) in BEHIND.items() if name != "waiting"},
    "distance": Avg("edit_distance"),
}


@dataclass(frozen=True)
class Selection:
    actor: Actor
    days: int = 30
    team: Team | None = None
    seat: Seat | None = None
    skill: str = ""
    action: str = ""

    @property
    def first_day(self) -> date:
        return timezone.now().date() - timedelta(days=self.days - 1)

    def of_all_time(self) -> QuerySet[Proposal]:
        asked = {
            name: value for name in ("team", "seat", "skill", "action") if (value := getattr(self, name))
        }
        return visible_proposals(self.actor).filter(**asked)

    def proposals(self) -> QuerySet[Proposal]:
        return self.of_all_time().filter(pk__gte=first_id_at(datetime.combine(self.first_day, time.min, UTC)))

    def behind(self, figure: str) -> QuerySet[Proposal]:
        """The queue is as old as it is, whatever the period."""
        return (self.of_all_time() if figure == "waiting" else self.proposals()).filter(BEHIND[figure][1])

    def totals(self) -> dict[str, Any]:
        totals = _with_rate(self.proposals().aggregate(**_MEASURES))
        waits = (
            self.behind("reviewed")
            .annotate(wait=F("decided_at") - F("created_at"))
            .order_by("wait")
            .values_list("wait", flat=True)
        )
        queue = self.behind("waiting").aggregate(waiting=Count("pk"), oldest=Min("created_at"))
        return totals | {
            "median_wait": waits[totals["reviewed"] // 2] if totals["reviewed"] else None,
            "waiting": queue["waiting"],
            "oldest_wait": queue["oldest"] and timezone.now() - queue["oldest"],
        }

    def by(self, *names: str) -> list[dict[str, Any]]:
        rows = (
            self.proposals()
            .annotate(day=TruncDate("created_at"))
            .values(*names)
            .annotate(**_MEASURES)
            .order_by(*names)
        )
        return [_with_rate(dict(row)) for row in rows]


def _with_rate(counts: dict[str, Any]) -> dict[str, Any]:
    return counts | {
        "untouched_rate": counts["untouched"] / counts["reviewed"] if counts["reviewed"] else None
    }
