"""A run waits when a budget has no room, or a price is missing. `runs/budget_waits.py` lets it go on."""

from uuid import UUID

from django.utils import timezone

from assembler.budgets.ledger import BUDGET_KIND, WARNING_KIND
from assembler.budgets.models import Budget
from assembler.providers.models import ModelConnection
from assembler.runs.engine import job_kinds, lifecycle
from assembler.runs.engine.step import Step
from assembler.runs.models import PRICE_KIND
from governance.inbox.items import close_item, open_item_once
from teamup.ground.jobs.queue import enqueue


def wait_for_budget(step: Step, budget: Budget) -> None:
    close_item(WARNING_KIND, budget.pk, outcome="superseded")
    reason = "Runs wait until it is raised."
    if open_item_once(BUDGET_KIND, budget.pk, title="A budget is spent", summary=str(budget), reason=reason):
        until_next_period = (budget.ends_at - timezone.now()).total_seconds() + 1
        enqueue(job_kinds.RELEASE_WAITING, delay=until_next_period, subject_id=str(budget.pk))
    _wait(step, budget.pk)


def wait_for_price(step: Step, connection: ModelConnection) -> None:
    open_item_once(
        PRICE_KIND,
        connection.pk,
        title="A model needs a price",
        summary=f"{connection.name}: {connection.model}",
        reason="A money budget applies, so runs wait for it.",
    )
    _wait(step, connection.pk)


def _wait(step: Step, subject_id: UUID) -> None:
    lifecycle.pause(step, needs_person=True)
    step.save(waits_on=subject_id)
