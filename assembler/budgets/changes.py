from dataclasses import dataclass
from decimal import Decimal
from typing import TypedDict, Unpack
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from assembler.budgets.counting import up_to_date
from assembler.budgets.ledger import BUDGET_KIND, WARN_AT, WARNING_KIND
from assembler.budgets.models import Budget
from assembler.providers.changes import ConnectionChanged
from governance.inbox.items import close_as_decided, close_item
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid
from teamup.ground.events import emit
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.rows import apply, locked, save_valid
from teamup.teams.models import Seat, Team


@dataclass(frozen=True)
class BudgetChanged:
    """There may be room now for the runs that wait."""

    actor: Actor
    budget_id: UUID


class BudgetFields(TypedDict, total=False):
    unit: str
    limit: Decimal
    period: str
    team: Team | None
    seat: Seat | None


def visible_budgets(actor: Actor) -> QuerySet[Budget]:
    actor.require(Role.ADMIN)
    return Budget.objects.select_related("team", "seat")


@transaction.atomic
def create_budget(*, actor: Actor, **fields: Unpack[BudgetFields]) -> Budget:
    actor.require(Role.ADMIN)
    budget = Budget(**fields)
    _check_scope(budget)
    record(actor, "budget.created", save_valid(budget), budget=str(budget))
    return budget


@transaction.atomic
def update_budget(*, actor: Actor, budget: Budget, **changes: Unpack[BudgetFields]) -> Budget:
    actor.require(Role.ADMIN)
    budget = locked(budget)
    if apply(budget, changes):
        _check_scope(budget)
        budget.counted_from = None
        budget.has_warned = up_to_date(budget).spent >= budget.limit * WARN_AT
        budget.save()
        _announce(actor, budget, "changed")
    return budget


@transaction.atomic
def delete_budget(*, actor: Actor, budget: Budget) -> None:
    actor.require(Role.ADMIN)
    _announce(actor, locked(budget), "deleted")
    budget.delete()


@transaction.atomic
def acknowledge_warning(*, actor: Actor, budget_id: UUID) -> None:
    actor.require(Role.ADMIN)
    close_as_decided(WARNING_KIND, budget_id, outcome="seen", actor=actor)


def count_again_at_the_new_price(event: ConnectionChanged) -> None:
    Budget.objects.filter(unit=Budget.Unit.USD).update(counted_from=None)


def _announce(actor: Actor, budget: Budget, outcome: str) -> None:
    for kind in (BUDGET_KIND, WARNING_KIND):
        close_item(kind, budget.pk, outcome=outcome, by=actor.name)
    emit(BudgetChanged(actor, budget.pk))
    record(actor, f"budget.{outcome}", budget, budget=str(budget))


def _check_scope(budget: Budget) -> None:
    if budget.seat and budget.team and budget.seat.team_id != budget.team_id:
        raise Invalid.field("seat", "That seat is on another team.")
