from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from teamup.ground.actors import Actor
from teamup.ground.db.row_writes import insert_rows
from teamup.ground.db.shared_clock import database_now
from teamup.ground.errors import Conflict
from teamup.ground.ids import new_id
from teamup.ground.jobs import broker
from teamup.ground.jobs.registry import handlers
from teamup.ground.jobs.slots import Ticket
from teamup.ground.journal.writer import record
from teamup.ground.models import Job, Organization
from teamup.ground.tenancy import scoped_organization


def enqueue(kind: str, *, delay: float = 0, with_id: UUID | None = None, **payload: Any) -> Job:
    """Writes the job in the caller's transaction. The payload holds ids, never a secret in clear."""
    due_at = database_now() + timedelta(seconds=delay)
    job = Job(
        id=with_id or new_id(), organization=scoped_organization(), kind=kind, payload=payload, due_at=due_at
    )
    insert_rows(job)
    if not delay:
        transaction.on_commit(partial(broker.deliver, Ticket(job.pk, job.organization_id, kind)))
    return job


@transaction.atomic
def retry_job(*, actor: Actor, job: Job) -> str:
    """Returns what was done, for the operator."""
    actor.require_operator()
    set_aside = Job.objects.filter(pk=job.pk, status=Job.Status.SET_ASIDE)
    if not set_aside.update(status=Job.Status.QUEUED, attempts=0, due_at=database_now()):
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
    own.filter(kind=kind, status=Job.Status.QUEUED, **matching).update(due_at=database_now())


def is_being_worked(job_id: UUID) -> bool:
    return Job.objects.filter(pk=job_id, status=Job.Status.RUNNING, due_at__gt=database_now()).exists()


def without_their_job(rows: QuerySet[Any]) -> QuerySet[Any]:
    """Of rows that name their one job in `job_id`, those whose job is gone."""
    return rows.filter(~Exists(Job.objects.filter(pk=OuterRef("job_id"))), job_id__isnull=False)


def of_working_organizations(rows: QuerySet[Any]) -> QuerySet[Any]:
    """Naming the organizations lets the database use the indexes that start with one."""
    return rows.filter(organization__in=Organization.objects.filter(suspension=""))
