"""Reserves a call's worst case before it is made, and charges it afterwards. Callers are in a transaction."""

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
from django.db.models import Q, QuerySet
from django.utils import timezone

from assembler.budgets.counting import reserved_from, up_to_date
from assembler.budgets.models import Budget, Charge, ModelCall, ParentPayer, Reservation
from assembler.budgets.prices import cost_of, worst_cost
from assembler.providers.exchange import Reply
from assembler.providers.failures import ProviderFailure
from assembler.providers.models import ModelConnection
from governance.inbox.items import open_item_once
from teamup.ground.db.prepared import prepared
from teamup.ground.db.row_writes import insert_rows
from teamup.ground.db.unit_of_work import update_later
from teamup.ground.errors import Conflict
from teamup.ground.rows import lock
from teamup.ground.tenancy import tenant_scope
from teamup.teams.models import Seat, Team

BUDGET_KIND = "budget"
WARNING_KIND = "budget_warning"
WARN_AT = Decimal("0.8")
# With less room than this for a reply, a call would only be wasted.
LEAST_REPLY_TOKENS = 64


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
    shortened_by: Budget | None


@prepared
def _locked_budgets(payers: Sequence[UUID]) -> QuerySet[Budget]:
    applying = Q(team=None, seat=None) | Q(team__in=payers) | Q(seat__in=payers)
    return lock(Budget.objects.filter(applying)).order_by("pk")


@prepared
def _reservation(reservation_id: UUID) -> QuerySet[Reservation]:
    return Reservation.objects.filter(pk=reservation_id)


def lock_budgets(payers: Sequence[UUID]) -> list[Budget]:
    """Those that these teams and seats spend from, each with what it has spent in this period."""
    budgets = _locked_budgets.all(payers)
    for budget in budgets:
        before = (budget.counted_from, budget.spent)
        if (up_to_date(budget).counted_from, budget.spent) != before:
            _keep_count(budget)
    return budgets


def reserve(
    spender: Spender,
    connection: ModelConnection,
    *,
    input_tokens: int,
    output_tokens: int,
    budgets: Sequence[Budget] | None = None,
) -> Allowance:
    """The strictest budget wins. The last call that fits gets a shorter reply.

    A caller that has already locked the spender's budgets passes them.
    """
    budgets = lock_budgets(spender.payers) if budgets is None else budgets
    least_reply = min(output_tokens, LEAST_REPLY_TOKENS)
    for budget in budgets:
        if _worst_case(budget, connection, input_tokens, least_reply) > budget.limit - budget.spent:
            raise OverBudget(budget)
    shortened_by = None
    for budget in budgets:
        need = partial(_worst_case, budget, connection, input_tokens)
        reserved = reserved_from(budget)
        left = budget.limit - budget.spent - reserved
        if need(output_tokens) > left:
            if reserved:
                raise Crowded
            output_tokens = bisect_right(range(output_tokens), left, key=need) - 1
            shortened_by = budget
    reservation = Reservation(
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
    insert_rows(reservation)
    if parents := set(spender.payers) - {reservation.team_id, reservation.seat_id}:
        rows = [ParentPayer(source=spender.source, payer_id=key) for key in parents]
        ParentPayer.objects.bulk_create(rows, ignore_conflicts=True)
    return Allowance(reservation, shortened_by)


def is_reserved(reservation: Reservation) -> bool:
    """Whether it is still to be charged."""
    return _reservation.exists(reservation.pk)


def charge_call(
    reservation: Reservation,
    connection: ModelConnection,
    outcome: Reply | ProviderFailure,
    *,
    budgets: Sequence[Budget] | None = None,
) -> Charge | None:
    """Replaces the reservation by what the call cost. None if it cost nothing, or was charged as lost."""
    if outcome.usage:
        cost = cost_of(connection, outcome.usage)
        return _charge(reservation, budgets, **asdict(outcome.usage), cost=cost)
    if isinstance(outcome, Reply) or outcome.may_be_billed:
        return _charge(reservation, budgets, is_estimate=True)
    _reservation.delete(reservation.pk)
    return None


def charge_lost_calls(source: str, *, budgets: Sequence[Budget] | None = None) -> list[Charge]:
    """For calls whose worker died. They may well have been made."""
    lost = Reservation.objects.filter(source=source)
    charges = [_charge(reservation, budgets, is_estimate=True) for reservation in lost]
    return [charge for charge in charges if charge]


def _charge(reservation: Reservation, budgets: Sequence[Budget] | None, **facts: Any) -> Charge | None:
    if budgets is None:
        budgets = lock_budgets([UUID(key) for key in reservation.payers.split()])
    if not _reservation.delete(reservation.pk):
        return None
    shared_fields = [field.name for field in ModelCall._meta.local_fields if field.editable]
    charge = Charge(**{name: getattr(reservation, name) for name in shared_fields} | facts)
    insert_rows(charge)
    for budget in budgets:
        _spend(budget, charge)
    return charge


def _spend(budget: Budget, charge: Charge) -> None:
    if budget.unit == Budget.Unit.TOKENS:
        budget.spent += charge.input_tokens + charge.output_tokens
    elif charge.cost is None:
        budget.unpriced_calls += 1
    else:
        budget.spent += charge.cost
    if not budget.has_warned and budget.spent >= budget.limit * WARN_AT:
        budget.has_warned = True
        open_item_once(WARNING_KIND, budget.pk, title="A budget is 80% spent", summary=str(budget))
    _keep_count(budget)


def _keep_count(budget: Budget) -> None:
    counted = ("counted_from", "spent", "unpriced_calls", "has_warned")
    update_later(budget, **{name: getattr(budget, name) for name in counted})


def _worst_case(
    budget: Budget, connection: ModelConnection, input_tokens: int, output_tokens: int
) -> Decimal:
    if budget.unit == Budget.Unit.TOKENS:
        return Decimal(input_tokens + output_tokens)
    if (cost := worst_cost(connection, input_tokens, output_tokens)) is None:
        raise PriceUnknown(connection)
    return cost


def charge_abandoned_calls() -> None:
    long_ago = timezone.now() - timedelta(seconds=settings.TEAMUP_MODEL_DEADLINE_SECONDS * 2)
    for reservation in Reservation.objects.filter(created_at__lt=long_ago).select_related("organization"):
        with tenant_scope(reservation.organization), transaction.atomic():
            _charge(reservation, None, is_estimate=True)
