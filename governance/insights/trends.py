"""Whether review gets lighter: week by week, and each seat against the period before."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from statistics import median
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.db.models.functions import TruncDate

from governance.actions.registry import Risk
from governance.insights.figures import Selection
from governance.proposals.models import Decision, Proposal, Status
from teamup.ground.clock import organization_today, organization_zone
from teamup.ground.ids import first_id_at

WEEKS = 8
# A page that was open for longer was left open.
LONGEST_REVIEW = timedelta(minutes=10)
TIMED_REVIEWS = 500
_COUNTS = {
    "actions": Count("pk"),
    "reviews": Count("pk", filter=~Q(decision="") | Q(status=Status.HELD)),
    "spot_checks": Count("pk", filter=Q(decision__in=(Decision.UPHELD, Decision.FAULTED))),
    "found_wrong": Count("pk", filter=Q(decision=Decision.FAULTED)),
}


@dataclass(frozen=True)
class Load:
    """Of the changes that agents proposed in a period. Spot checks are among its reviews."""

    actions: int = 0
    reviews: int = 0
    spot_checks: int = 0
    found_wrong: int = 0

    @property
    def per_hundred(self) -> int | None:
        return round(100 * self.reviews / self.actions) if self.actions else None

    @property
    def share_found_wrong(self) -> float | None:
        return self.found_wrong / self.spot_checks if self.spot_checks else None


@dataclass(frozen=True)
class Week:
    first_day: date
    load: Load


def weeks_of(selection: Selection) -> list[Week]:
    """Oldest first. The last is the seven days that end today."""
    first_day = organization_today() - timedelta(days=7 * WEEKS - 1)
    changes = _changes_since(selection, Selection(selection.actor, days=7 * WEEKS).starts_at)
    days: list[Any] = list(
        changes.values(day=TruncDate("created_at", tzinfo=organization_zone())).annotate(**_COUNTS).order_by()
    )
    weeks = []
    for number in range(WEEKS):
        own = [row for row in days if (row["day"] - first_day).days // 7 == number]
        load = Load(**{name: sum(row[name] for row in own) for name in _COUNTS})
        weeks.append(Week(first_day + timedelta(weeks=number), load))
    return weeks


def seats_in_words(selection: Selection) -> list[str]:
    """The busiest first."""
    start = selection.starts_at
    changes = _changes_since(selection, start - timedelta(days=selection.days)).exclude(seat=None)
    now = _by_seat(changes.filter(created_at__gte=start))
    before = _by_seat(changes.filter(created_at__lt=start))
    busiest = sorted(now, key=lambda seat: -now[seat].actions)
    return [f"{seat[1]} {load_in_words(now[seat], before.get(seat, Load()))}" for seat in busiest]


def load_in_words(load: Load, before: Load) -> str:
    """It follows whoever needed the reviews."""
    words = f"needed {load.per_hundred} reviews per 100 actions"
    if load.per_hundred is not None and before.per_hundred is not None:
        way = "down" if load.per_hundred < before.per_hundred else "up"
        words += (
            ", as before" if load.per_hundred == before.per_hundred else f", {way} from {before.per_hundred}"
        )
    words += f", on {load.actions:,} action{'' if load.actions == 1 else 's'}."
    if load.spot_checks:
        words += f" Spot checks found {load.found_wrong:,} of {load.spot_checks:,} wrong."
    return words


def reviewers_time(selection: Selection) -> timedelta | None:
    """An estimate: the median time from opening an item to deciding it, for each review. None if none was timed."""
    reviewed = selection.behind("reviewed")
    timed = (
        reviewed.exclude(opened_at=None)
        .order_by("-pk")
        .values_list("opened_at", "decided_at")[:TIMED_REVIEWS]
    )
    lengths = [(decided - opened).total_seconds() for opened, decided in timed if opened and decided]
    lengths = [length for length in lengths if 0 <= length <= LONGEST_REVIEW.total_seconds()]
    return timedelta(seconds=median(lengths) * reviewed.count()) if lengths else None


def _changes_since(selection: Selection, start: datetime) -> QuerySet[Proposal]:
    recent = selection.of_all_time().filter(
        created_at__gte=start, pk__gte=first_id_at(start - timedelta(minutes=1))
    )
    return recent.exclude(risk=Risk.READ)


def _by_seat(changes: QuerySet[Proposal]) -> dict[tuple[Any, str], Load]:
    rows: Any = changes.values("seat", "seat__name").annotate(**_COUNTS).order_by()
    return {(row["seat"], row["seat__name"]): Load(**{name: row[name] for name in _COUNTS}) for row in rows}
