from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from teamup.ground.actors import Actor
from teamup.ground.db.row_writes import insert_rows
from teamup.ground.errors import Conflict
from teamup.ground.jobs import broker
from teamup.ground.jobs.registry import handlers
from teamup.ground.jobs.slots import Ticket
from teamup.ground.journal.writer import record
from teamup.ground.models import Job
from teamup.ground.tenancy import scoped_organization


def enqueue(kind: str, *, delay: float = 0, **payload: Any) -> Job:
    """Writes the job in the caller's transaction. The payload holds ids, never a secret in clear."""
    due_at = timezone.now() + timedelta(seconds=delay)
    job = Job(organization=scoped_organization(), kind=kind, payload=payload, due_at=due_at)
    insert_rows(job)
    if not delay:
        transaction.on_commit(partial(broker.deliver, Ticket(job.pk, job.organization_id, kind)))
    return job


@transaction.atomic
def retry_job(*, actor: Actor, job: Job) -> str:
    """Returns what was done, for the operator."""
    actor.require_operator()
    set_aside = Job.objects.filter(pk=job.pk, status=Job.Status.SET_ASIDE)
    if not set_aside.update(status=Job.Status.QUEUED, attempts=0, due_at=timezone.now()):
        raise Conflict("Only a job that was set aside can be tried again.")
    handler = handlers.get(job.kind)
    # The job is queued either way. Where its work has ended, it finds nothing to do, and goes.
    started = handler.start_afresh(actor, **job.payload) if handler and handler.start_afresh else None
    record(actor, "job.retried", job, kind=job.kind)
    return started or "it is queued again."


def bring_forward(kind: str, **payload: str) -> None:
    """Makes waiting jobs due now. The sweep finds them."""
    matching = {f"payload__{name}": value for name, value in payload.items()}
    own = (
        Job.objects.filter(organization=organization)
        if (organization := scoped_organization())
        else Job.objects.all()
    )
    own.filter(kind=kind, status=Job.Status.QUEUED, **matching).update(due_at=timezone.now())


def is_being_worked(job_id: UUID) -> bool:
    return Job.objects.filter(pk=job_id, status=Job.Status.RUNNING, due_at__gt=timezone.now()).exists()
