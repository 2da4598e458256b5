"""A run's spending, and its waiting when a budget has no room or a price is missing."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.utils import timezone

from assembler.agents.models import Agent
from assembler.budgets.changes import BudgetChanged
from assembler.budgets.ledger import BUDGET_KIND, WARNING_KIND, Spender
from assembler.budgets.models import Budget, Charge
from assembler.budgets.prices import priced
from assembler.budgets.usage import totals
from assembler.providers.changes import ConnectionChanged
from assembler.providers.models import ModelConnection
from assembler.runs import lifecycle
from assembler.runs.models import PRICE_KIND, Run, Status, behind
from governance.inbox.items import close_item, open_item_once
from governance.inbox.models import InboxItem
from teamup.ground.events import on
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.registry import job
from teamup.ground.jobs.runner import Lease
from teamup.teams.models import Seat, Team

RELEASE = lifecycle.RELEASE_WAITING
PRICE_AGAIN = "runs.price_again"


def spender_of(run: Run) -> Spender:
    parents = tuple(key for above in list(run.lineage())[1:] for key in (above.team_id, above.seat_id))
    return Spender(run.source, run.seat.team if run.seat else run.team, run.seat, parents)


def wait_for_budget(run: Run, budget: Budget) -> None:
    close_item(WARNING_KIND, budget.pk, outcome="superseded")
    if open_item_once(
        BUDGET_KIND,
        budget.pk,
        title="A budget is spent",
        summary=str(budget),
        reason="Runs wait until it is raised.",
    ):
        enqueue(
            RELEASE, delay=(budget.ends_at - timezone.now()).total_seconds() + 1, subject_id=str(budget.pk)
        )
    _wait(run, budget.pk)


def wait_for_price(run: Run, connection: ModelConnection) -> None:
    reason = "A money budget applies, so runs wait for it."
    open_item_once(
        PRICE_KIND,
        connection.pk,
        title="A model needs a price",
        summary=f"{connection.name}: {connection.model}",
        reason=reason,
    )
    _wait(run, connection.pk)


def _wait(run: Run, subject_id: UUID) -> None:
    lifecycle.pause(run, needs_person=True)
    lifecycle.save(run, waits_on=subject_id)


@on(BudgetChanged)
def go_on_after_budget(event: BudgetChanged) -> None:
    # A price may have been needed for this budget alone.
    unpriced = InboxItem.objects.filter(kind=PRICE_KIND, status=InboxItem.Status.OPEN).values_list(
        "subject_id", flat=True
    )
    for subject_id in (event.budget_id, *unpriced):
        enqueue(RELEASE, subject_id=str(subject_id))


@on(ConnectionChanged)
def go_on_after_price(event: ConnectionChanged) -> None:
    close_item(
        PRICE_KIND,
        event.connection.pk,
        outcome="deleted" if event.deleted else "changed",
        by=event.actor.name,
    )
    # A lower price, or a shorter reply, can also make room in a budget.
    waits = Run.objects.filter(status=Status.WAITING, model_connection=event.connection).exclude(
        waits_on=None
    )
    for subject_id in {event.connection.pk, *waits.values_list("waits_on", flat=True)}:
        enqueue(RELEASE, subject_id=str(subject_id))


@receiver(post_save, sender=Agent)
def go_on_with_another_model(instance: Agent, **details: Any) -> None:
    waiting = Run.objects.filter(seat=instance.seat_id, status=Status.WAITING).exclude(waits_on=None)
    for subject_id in {run.waits_on for run in waiting if run.waits_for_price}:
        enqueue(RELEASE, subject_id=str(subject_id))


@on(ConnectionChanged)
def price_earlier_runs(event: ConnectionChanged) -> None:
    if not event.deleted and Charge.objects.filter(connection_id=event.connection.pk, cost=None).exists():
        enqueue(PRICE_AGAIN, connection_id=str(event.connection.pk))


@job(PRICE_AGAIN)
def price_runs_again(lease: Lease, *, connection_id: str) -> None:
    """Calls made before a price was entered cost a run what they cost in Usage and in budgets."""
    unpriced = Charge.objects.filter(connection_id=connection_id, cost=None)
    for source in list(unpriced.values_list("source", flat=True).distinct()):
        with transaction.atomic():
            if found := Run.objects.filter(behind(source)).first():
                run = lifecycle.hold(found)
                # The ledger is indexed by time.
                charges = Charge.objects.filter(
                    source=source, created_at__range=(run.created_at, run.finished_at or timezone.now())
                )
                spent = totals(priced(charges))
                lifecycle.save(run, cost=spent["usd"] or 0, unpriced_calls=spent["unpriced_calls"])


@receiver(post_delete, sender=Budget)
def go_on_without_budget(instance: Budget, origin: Any, **details: Any) -> None:
    """A parent's seat can be deleted with its budget while nothing else tells the inbox."""
    if getattr(origin, "model", None) in (Seat, Team):
        close_item(WARNING_KIND, instance.pk, outcome="deleted")
        enqueue(RELEASE, subject_id=str(instance.pk))


@job(RELEASE)
def release_waiting(lease: Lease, *, subject_id: str) -> None:
    """Each run tries again, and waits anew if there is still no room."""
    with transaction.atomic():
        for kind in (BUDGET_KIND, PRICE_KIND):
            close_item(kind, UUID(subject_id), outcome="released")
    for run in (
        Run.objects.filter(status=Status.WAITING, waits_on=subject_id).only("work_item").order_by("pk")
    ):
        with transaction.atomic():
            lifecycle.wake(lifecycle.hold(run))
