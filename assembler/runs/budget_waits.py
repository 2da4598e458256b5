"""Lets runs go on that wait for a budget or a price, and prices their earlier calls."""

from typing import Any
from uuid import UUID

from django.utils import timezone

from assembler.agents.changes import AgentChanged
from assembler.budgets.changes import BudgetChanged
from assembler.budgets.ledger import BUDGET_KIND, WARNING_KIND
from assembler.budgets.models import Budget, Charge
from assembler.budgets.prices import priced
from assembler.budgets.usage import totals
from assembler.providers.changes import ConnectionChanged
from assembler.runs.engine.job_kinds import PRICE_AGAIN, RELEASE_WAITING
from assembler.runs.engine.step import lock_run
from assembler.runs.engine.waking import wake
from assembler.runs.models import PRICE_KIND, Run, Status, with_source
from governance.inbox.items import close_item
from governance.inbox.models import InboxItem
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.runner import Lease
from teamup.teams.models import Seat, Team


def go_on_after_budget(event: BudgetChanged) -> None:
    # A price may have been needed for this budget alone.
    unpriced = InboxItem.objects.filter(kind=PRICE_KIND, status=InboxItem.Status.OPEN).values_list(
        "subject_id", flat=True
    )
    for subject_id in (event.budget_id, *unpriced):
        enqueue(RELEASE_WAITING, subject_id=str(subject_id))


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
        enqueue(RELEASE_WAITING, subject_id=str(subject_id))


def go_on_with_another_model(event: AgentChanged) -> None:
    waiting = Run.objects.filter(seat=event.seat, status=Status.WAITING).exclude(waits_on=None)
    for subject_id in {run.waits_on for run in waiting if run.waits_for_price}:
        enqueue(RELEASE_WAITING, subject_id=str(subject_id))


def price_earlier_runs(event: ConnectionChanged) -> None:
    if not event.deleted and Charge.objects.filter(connection_id=event.connection.pk, cost=None).exists():
        enqueue(PRICE_AGAIN, connection_id=str(event.connection.pk))


def price_runs_again(lease: Lease, *, connection_id: str) -> None:
    """Calls made before a price was entered cost a run what they cost in Usage and in budgets."""
    unpriced = Charge.objects.filter(connection_id=connection_id, cost=None)
    for source in list(unpriced.values_list("source", flat=True).distinct()):
        if found := Run.objects.filter(with_source(source)).only("work_item").first():
            with lease.transaction(), lock_run(found) as step:
                # The ledger is indexed by time.
                lifetime = (step.run.created_at, step.run.finished_at or timezone.now())
                spent = totals(priced(Charge.objects.filter(source=source, created_at__range=lifetime)))
                step.save(cost=spent["usd"] or 0, unpriced_calls=spent["unpriced_calls"])


def go_on_without_budget(instance: Budget, origin: Any, **details: Any) -> None:
    """A parent's seat can be deleted with its budget while nothing else tells the inbox."""
    if getattr(origin, "model", None) in (Seat, Team):
        close_item(WARNING_KIND, instance.pk, outcome="deleted")
        enqueue(RELEASE_WAITING, subject_id=str(instance.pk))


def release_waiting(lease: Lease, *, subject_id: str) -> None:
    """Each run tries again, and waits anew if there is still no room."""
    with lease.transaction():
        for kind in (BUDGET_KIND, PRICE_KIND):
            close_item(kind, UUID(subject_id), outcome="released")
    for run in (
        Run.objects.filter(status=Status.WAITING, waits_on=subject_id).only("work_item").order_by("pk")
    ):
        with lease.transaction(), lock_run(run) as step:
            wake(step)
