"""Reserves a call's worst case before it is made, and settles afterwards. Callers are in a transaction."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Count, F, Q, QuerySet, Sum
from django.utils import timezone

from assembler.budgets.models import Budget, Charge, ModelCall, Reservation
from assembler.budgets.prices import cost_of, priced, worst_cost
from assembler.providers.exchange import Reply
from assembler.providers.failures import ProviderFailure
from assembler.providers.models import ModelConnection
from governance.inbox.items import open_item_once
from teamup.ground.errors import Conflict
from teamup.ground.events import on
from teamup.ground.jobs.registry import chore
from teamup.ground.rows import lock
from teamup.ground.tenancy import tenant_scope
from teamup.members.changes import OrganizationDeleted
from teamup.teams.models import Seat, Team

BUDGET_KIND = "budget"
WARNING_KIND = "budget_warning"
WARN_AT = Decimal("0.8")
# With less room than this for a reply, a call would only be wasted.
LEAST_REPLY_TOKENS = 64
# A call that settles just as a budget is made could be missed, so a new budget counts afresh for a while.
_NEW_FOR = timedelta(seconds=10)


@dataclass(frozen=True)
class Spender:
    source: str
    team: Team | None = None
    seat: Seat | None = None
    # The teams and seats of the runs above it, whose budgets it spends from too.
    parents: tuple[UUID | None, ...] = ()

    @property
    def payers(self) -> list[UUID]:
        own = [row.pk for row in (self.team, self.seat) if row]
        return [key for key in dict.fromkeys((*own, *self.parents)) if key]


class OverBudget(Conflict):
    code = "budget_spent"

    def __init__(self, budget: Budget) -> None:
        super().__init__(f"A budget is spent ({budget}).")
        self.budget = budget


class PriceUnknown(Conflict):
    code = "price_unknown"

    def __init__(self, connection: ModelConnection) -> None:
        super().__init__(
            f"A money budget applies, and the price of {connection.model} is not known. Enter it on the connection."
        )
        self.connection = connection


class Crowded(Conflict):
    code = "budget_busy"

    def __init__(self) -> None:
        super().__init__("Calls under way have reserved the rest of a budget. Try again in a moment.")


@dataclass(frozen=True)
class Allowance:
    reservation: Reservation
    # The budget that lowered the output limit, if one did.
    held_by: Budget | None


def reserve(
    spender: Spender, connection: ModelConnection, *, input_tokens: int, output_tokens: int
) -> Allowance:
    """The strictest budget wins. The last call that fits gets a shorter reply."""
    budgets, held_by = _lock_budgets(spender.payers), None
    for budget in budgets:
        need = partial(_worst, budget, connection, input_tokens)
        if need(min(output_tokens, LEAST_REPLY_TOKENS)) > budget.limit - budget.spent:
            raise OverBudget(budget)
    for budget in budgets:
        need, reserved = (
            partial(_worst, budget, connection, input_tokens),
            _total(budget, Reservation.objects.all()),
        )
        left = budget.limit - budget.spent - reserved
        if need(output_tokens) > left:
            if reserved:
                raise Crowded
            output_tokens, held_by = bisect_right(range(output_tokens), left, key=need) - 1, budget
    reservation = Reservation.objects.create(
        source=spender.source,
        payers=" ".join(map(str, spender.payers)),
        team_id=spender.team.pk if spender.team else None,
        team_name=str(spender.team or ""),
        seat_id=spender.seat.pk if spender.seat else None,
        seat_name=str(spender.seat or ""),
        connection_id=connection.pk,
        provider=connection.provider,
        model=connection.model,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cost=worst_cost(connection, input_tokens, output_tokens),
    )
    return Allowance(reservation, held_by)


def settle(
    reservation: Reservation, connection: ModelConnection, outcome: Reply | ProviderFailure
) -> Charge | None:
    if outcome.usage:
        return _charge(reservation, **asdict(outcome.usage), cost=cost_of(connection, outcome.usage))
    if isinstance(outcome, Reply) or outcome.may_be_billed:
        return _charge(reservation, is_estimate=True)
    Reservation.objects.filter(pk=reservation.pk).delete()
    return None


def settle_lost(**which: Any) -> list[Charge]:
    """For calls whose worker died. They may well have been made."""
    charges = [_charge(reservation, is_estimate=True) for reservation in Reservation.objects.filter(**which)]
    return [charge for charge in charges if charge]


def up_to_date(budget: Budget) -> Budget:
    """Adds up the ledger again if the kept total is not for this period. It saves nothing."""
    if budget.counted_from != budget.starts_at or timezone.now() < budget.created_at + _NEW_FOR:
        charges = Charge.objects.filter(created_at__gte=budget.starts_at)
        budget.has_warned &= budget.counted_from == budget.starts_at
        budget.counted_from = budget.starts_at
        budget.spent = _total(budget, charges)
        budget.unpriced_calls = 0
        if budget.unit == Budget.Unit.USD:
            _add_unpriced(budget, charges.filter(cost=None, payers__contains=budget.payer))
    return budget


def _add_unpriced(budget: Budget, charges: QuerySet[Charge]) -> None:
    """Calls made before a price was entered count at that price."""
    if charges.exists():
        sums = priced(charges).aggregate(spent=Sum("usd", default=0), calls=Count("pk", filter=Q(usd=None)))
        budget.spent += round(sums["spent"], 9)
        budget.unpriced_calls = sums["calls"]


def _charge(reservation: Reservation, **facts: Any) -> Charge | None:
    budgets = _lock_budgets(reservation.payers.split())
    if not Reservation.objects.filter(pk=reservation.pk).delete()[0]:
        return None
    planned = {
        field.name: getattr(reservation, field.name)
        for field in ModelCall._meta.local_fields
        if field.editable
    }
    charge = Charge.objects.create(**planned | facts)
    for budget in budgets:
        is_money = budget.unit == Budget.Unit.USD
        budget.spent += (charge.cost or 0) if is_money else charge.input_tokens + charge.output_tokens
        budget.unpriced_calls += is_money and charge.cost is None
        if not budget.has_warned and budget.spent >= budget.limit * WARN_AT:
            budget.has_warned = True
            open_item_once(WARNING_KIND, budget.pk, title="A budget is 80% spent", summary=str(budget))
        _keep_count(budget)
    return charge


def _lock_budgets(payers: Sequence[UUID | str]) -> list[Budget]:
    applying = Budget.objects.filter(Q(team=None, seat=None) | Q(team__in=payers) | Q(seat__in=payers))
    budgets = list(lock(applying).order_by("pk"))
    for budget in budgets:
        before = (budget.counted_from, budget.spent)
        if (up_to_date(budget).counted_from, budget.spent) != before:
            _keep_count(budget)
    return budgets


def _keep_count(budget: Budget) -> None:
    budget.save(update_fields=["counted_from", "spent", "unpriced_calls", "has_warned"])


def _total(budget: Budget, calls: QuerySet[Any]) -> Decimal:
    amount = F("cost") if budget.unit == Budget.Unit.USD else F("input_tokens") + F("output_tokens")
    return round(
        Decimal(calls.filter(payers__contains=budget.payer).aggregate(total=Sum(amount))["total"] or 0), 9
    )


def _worst(budget: Budget, connection: ModelConnection, input_tokens: int, output_tokens: int) -> Decimal:
    if budget.unit == Budget.Unit.TOKENS:
        return Decimal(input_tokens + output_tokens)
    if (cost := worst_cost(connection, input_tokens, output_tokens)) is None:
        raise PriceUnknown(connection)
    return cost


@chore
def settle_abandoned() -> None:
    long_ago = timezone.now() - timedelta(seconds=settings.TEAMUP_MODEL_DEADLINE_SECONDS * 2)
    for reservation in Reservation.objects.filter(created_at__lt=long_ago).select_related("organization"):
        with tenant_scope(reservation.organization), transaction.atomic():
            settle_lost(pk=reservation.pk)


@on(OrganizationDeleted)
def delete_ledger(event: OrganizationDeleted) -> None:
    Charge.objects.all().delete()
