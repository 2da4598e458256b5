"""What has been spent from a budget, and what calls under way have reserved of it."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import Count, F, Q, QuerySet, Sum
from django.utils import timezone

from assembler.budgets.models import Budget, Charge, ParentPayer, Reservation
from assembler.budgets.prices import priced
from teamup.ground.db.prepared import prepared

# A call that is charged just as a budget is made could be missed, so a new budget counts afresh for a while.
_NEW_FOR = timedelta(seconds=10)


def paid_by(payer_id: UUID | None) -> Q:
    """Matches the calls that spend from a team's or a seat's budget. With None, from the organization's."""
    if payer_id is None:
        return Q()
    through_a_parent = ParentPayer.objects.filter(payer_id=payer_id).values("source")
    return Q(team_id=payer_id) | Q(seat_id=payer_id) | Q(source__in=through_a_parent)


def _totals(calls: QuerySet[Any]) -> QuerySet[Any, Any]:
    """At most one row: the tokens, the dollars, and how many calls have no price."""
    sums = (Sum(F("input_tokens") + F("output_tokens")), Sum("cost"), Count("pk", filter=Q(cost=None)))
    totals = calls.values("organization").annotate(tokens=sums[0], usd=sums[1], unpriced=sums[2])
    return totals.values_list("tokens", "usd", "unpriced")


@prepared
def _reserved(payer_id: UUID | None) -> QuerySet[Reservation, Any]:
    return _totals(Reservation.objects.filter(paid_by(payer_id)))


@prepared
def _charged(payer_id: UUID | None, since: datetime) -> QuerySet[Charge, Any]:
    return _totals(Charge.objects.filter(paid_by(payer_id), created_at__gte=since))


def reserved_from(budget: Budget) -> Decimal:
    return _in_unit(budget, _reserved.all(budget.payer_id))


def up_to_date(budget: Budget) -> Budget:
    """Adds up the ledger again if the kept total is not for this period. It saves nothing."""
    is_counted = budget.counted_from == budget.starts_at
    if is_counted and timezone.now() >= budget.created_at + _NEW_FOR:
        return budget
    totals = _charged.all(budget.payer_id, budget.starts_at)
    budget.has_warned &= is_counted
    budget.counted_from = budget.starts_at
    budget.spent = _in_unit(budget, totals)
    budget.unpriced_calls = 0
    if budget.unit == Budget.Unit.USD and any(unpriced for _, _, unpriced in totals):
        _add_unpriced(budget)
    return budget


def _in_unit(budget: Budget, totals: list[Any]) -> Decimal:
    amounts = [usd if budget.unit == Budget.Unit.USD else tokens for tokens, usd, _ in totals]
    return round(Decimal(sum(filter(None, amounts))), 9)


def _add_unpriced(budget: Budget) -> None:
    """Calls made before a price was entered count at that price."""
    charges = Charge.objects.filter(paid_by(budget.payer_id), created_at__gte=budget.starts_at, cost=None)
    sums = priced(charges).aggregate(spent=Sum("usd", default=0), calls=Count("pk", filter=Q(usd=None)))
    budget.spent += round(sums["spent"], 9)
    budget.unpriced_calls = sums["calls"]
