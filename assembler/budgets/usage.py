"""The ledger, added up."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.functions import TruncDate
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from assembler.budgets.models import Charge
from assembler.budgets.prices import priced
from teamup.ground.actors import Actor
from teamup.ground.models import Role
from teamup.ground.web.downloads import csv_download

PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days", "365": "A year"}
GROUPS = {"team": "team_name", "seat": "seat_name", "model": "model", "day": "day"}
COLUMNS = (
    *("created_at", "source", "team_name", "seat_name", "provider", "model", "input_tokens", "cached_tokens"),
    *("cache_write_tokens", "output_tokens", "cost", "is_estimate"),
)
_SUMS = {
    "calls": Count("pk"),
    "tokens": Sum(F("input_tokens") + F("output_tokens"), default=0),
    "cached": Sum("cached_tokens", default=0),
    "spent": Sum("usd"),
    "unpriced_calls": Count("pk", filter=Q(usd=None)),
    "estimated_calls": Count("pk", filter=Q(is_estimate=True)),
}


def visible_charges(actor: Actor) -> QuerySet[Charge]:
    actor.require(Role.ADMIN)
    return priced(Charge.objects.all())


def last_days(days: int) -> list[date]:
    """In UTC, as budgets count them."""
    return [timezone.now().date() - timedelta(days=back) for back in reversed(range(days))]


def charges_since(actor: Actor, first: date) -> QuerySet[Charge]:
    return visible_charges(actor).filter(created_at__gte=datetime.combine(first, time.min, UTC))


def totals(charges: QuerySet[Charge]) -> dict[str, Any]:
    return _named(charges.aggregate(**_SUMS))


def _named(sums: dict[str, Any]) -> dict[str, Any]:
    """A sum can't have the name of what it adds up."""
    return {"usd" if name == "spent" else name: value for name, value in sums.items()}


def grouped(charges: QuerySet[Charge], by: str) -> list[dict[str, Any]]:
    """Seats of the same name on different teams stay apart."""
    rows = charges.annotate(day=TruncDate("created_at", tzinfo=UTC)).values(
        *["team_name"] * (by == "seat"), name=F(GROUPS[by])
    )
    return [_named(row) for row in rows.annotate(**_SUMS).order_by("name")]


def export(request: HttpRequest, charges: QuerySet[Charge]) -> HttpResponseBase:
    def as_row(charge: Any) -> list[Any]:
        cost = "unknown" if charge.usd is None else round(charge.usd, 9)
        return [cost if name == "cost" else getattr(charge, name) for name in COLUMNS]

    return csv_download(
        request, "usage.csv", [name.replace("cost", "cost_usd") for name in COLUMNS], charges, as_row
    )
