"""What the Insights page counts. Each figure has a name, under which exactly its proposals can be listed."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from django.db.models import Avg, Count, F, Min, Q, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone

from governance.actions.registry import Risk
from governance.gate.evidence import CheckOutcome
from governance.proposals.lifecycle import visible_proposals
from governance.proposals.models import CORRECTED, Decision, Proposal, Status
from teamup.ground.actors import Actor
from teamup.ground.clock import organization_today, organization_zone
from teamup.ground.ids import first_id_at
from teamup.teams.models import Seat, Team

PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days"}
_DECIDED_AT = "decided_at"
_PROPOSED_AT = "created_at"
_PASSED = Q(check_outcome=CheckOutcome.PASSED)
_FLAGGED = Q(check_outcome=CheckOutcome.FLAGGED)
_TURNED_DOWN = (Decision.REJECTED, Decision.SENT_BACK)


@dataclass(frozen=True)
class Figure:
    title: str
    condition: Q
    # The column that puts a proposal on a day. The queue has none: it is as old as it is, whatever the period.
    dated_by: str | None = _DECIDED_AT


FIGURES = {
    # A spot check is a review too, of something that has already taken effect.
    "reviewed": Figure("Reviewed", ~Q(decision="")),
    "untouched": Figure("Approved untouched", Q(decision__in=(Decision.APPROVED, Decision.UPHELD))),
    "edited": Figure("Edited", Q(decision=Decision.EDITED)),
    "turned_down": Figure("Rejected or sent back", Q(decision__in=_TURNED_DOWN)),
    "found_wrong": Figure("Found wrong in a spot check", Q(decision=Decision.FAULTED)),
    "waited": Figure("Held and decided", Q(decision__in=(Decision.APPROVED, Decision.EDITED, *_TURNED_DOWN))),
    "checked": Figure("Checked, and then reviewed", ~Q(decision="") & (_PASSED | _FLAGGED)),
    "check_agreed": Figure(
        "A check agreed with the reviewer",
        (_PASSED & Q(decision__in=(Decision.APPROVED, Decision.UPHELD)))
        | (_FLAGGED & Q(decision__in=CORRECTED)),
    ),
    "check_missed": Figure("Passed by a check, and then corrected", _PASSED & Q(decision__in=CORRECTED)),
    "saved": Figure("Let through by a rule", Q(allowed_by__isnull=False, decision=""), _PROPOSED_AT),
    "accepted": Figure(
        "Changes that took effect", ~Q(risk=Risk.READ) & Q(status=Status.EXECUTED), _PROPOSED_AT
    ),
    "waiting": Figure("Waiting", Q(status=Status.HELD), dated_by=None),
}
_NOTHING_COUNTED = {name: 0 for name, figure in FIGURES.items() if figure.dated_by} | {"distance": None}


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
        return organization_today() - timedelta(days=self.days - 1)

    @property
    def starts_at(self) -> datetime:
        return datetime.combine(self.first_day, time.min, organization_zone())

    def of_all_time(self) -> QuerySet[Proposal]:
        asked = {
            name: value for name in ("team", "seat", "skill", "action") if (value := getattr(self, name))
        }
        return visible_proposals(self.actor).filter(**asked)

    def proposals(self, dated_by: str = _PROPOSED_AT) -> QuerySet[Proposal]:
        """Those that were proposed in the period, or with `dated_by`, those whose column falls in it."""
        rows = self.of_all_time().filter(**{f"{dated_by}__gte": self.starts_at})
        # Ids sort by time and are indexed. One is made just before its row is dated.
        earliest_id = first_id_at(self.starts_at - timedelta(minutes=1))
        return rows.filter(pk__gte=earliest_id) if dated_by == _PROPOSED_AT else rows

    def behind(self, name: str, day: date | None = None) -> QuerySet[Proposal]:
        figure = FIGURES[name]
        if figure.dated_by is None:
            return self.of_all_time().filter(figure.condition)
        rows = self.proposals(figure.dated_by).filter(figure.condition)
        return rows.alias(day=_day_of(figure.dated_by)).filter(day=day) if day else rows

    def totals(self) -> dict[str, Any]:
        counts: dict[str, Any] = {}
        for column in (_DECIDED_AT, _PROPOSED_AT):
            counts |= self.proposals(column).aggregate(**_measures(column))
        queue = self.behind("waiting").aggregate(waiting=Count("pk"), oldest=Min("created_at"))
        return _with_rate(counts) | {
            "approved": counts["waited"] - counts["turned_down"],
            "median_wait": self._median_wait(counts["waited"]),
            "waiting": queue["waiting"],
            "oldest_wait": queue["oldest"] and timezone.now() - queue["oldest"],
        }

    def by(self, *names: str) -> list[dict[str, Any]]:
        """The figures for each value of these columns. "day" is one of them."""
        groups: dict[tuple[str, ...], dict[str, Any]] = {}
        for column in (_DECIDED_AT, _PROPOSED_AT):
            rows = self.proposals(column).annotate(day=_day_of(column)).values(*names)
            for row in rows.annotate(**_measures(column)).order_by():
                key = tuple(str(row[name]) for name in names)
                groups[key] = groups.get(key, _NOTHING_COUNTED) | dict(row)
        return [_with_rate(groups[key]) for key in sorted(groups)]

    def _median_wait(self, count: int) -> timedelta | None:
        waits = self.behind("waited").annotate(wait=F("decided_at") - F("created_at")).order_by("wait")
        # One wait for an odd count, and two for an even one.
        middle = list(waits.values_list("wait", flat=True)[max(count - 1, 0) // 2 : count // 2 + 1])
        return sum(middle, timedelta()) / len(middle) if middle else None


def _day_of(column: str) -> TruncDate:
    return TruncDate(column, tzinfo=organization_zone())


def _measures(dated_by: str) -> dict[str, Any]:
    counts: dict[str, Any] = {
        name: Count("pk", filter=figure.condition)
        for name, figure in FIGURES.items()
        if figure.dated_by == dated_by
    }
    return counts | {"distance": Avg("edit_distance")} if dated_by == _DECIDED_AT else counts


def _with_rate(counts: dict[str, Any]) -> dict[str, Any]:
    return counts | {
        "untouched_rate": counts["untouched"] / counts["reviewed"] if counts["reviewed"] else None
    }
