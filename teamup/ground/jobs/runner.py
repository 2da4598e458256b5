"""Claims one job under a lease and runs it in its tenant's scope."""

import logging
import threading
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from teamup.ground.jobs.registry import handlers, model_kinds
from teamup.ground.logs import logged_with
from teamup.ground.models import Job, Organization
from teamup.ground.rows import lock, locked
from teamup.ground.tenancy import tenant_scope

logger = logging.getLogger(__name__)
MAX_ATTEMPTS = 5
# A job that has lost this many workers may be what kills them. A worker runs one such job at a time,
# so that those which merely ran beside it are not set aside with it.
SUSPECT_AFTER = 3
_suspect = threading.Lock()


class LeaseLost(Exception):
    """Another worker has the job now, so this one must write nothing more."""


class Later(Exception):
    """Raised by a handler to be run again after a while. It does not count as an attempt."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


@dataclass(frozen=True)
class Lease:
    job_id: UUID
    fence: int

    def row(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job_id, fence=self.fence, status=Job.Status.RUNNING)

    def confirm(self) -> None:
        """Call first in a transaction: until it ends, nobody else can claim the job."""
        if not lock(self.row()).values_list("pk").first():
            raise LeaseLost

    def give_back(self, seconds: float = 0, **fields: object) -> None:
        due_at = timezone.now() + timedelta(seconds=seconds)
        self.row().update(status=Job.Status.QUEUED, due_at=due_at, **fields)


held_leases: set[Lease] = set()


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.TEAMUP_LEASE_SECONDS)


def claimable() -> QuerySet[Job]:
    """Jobs that are due, and running ones whose lease has ended."""
    return Job.objects.exclude(status=Job.Status.SET_ASIDE).filter(due_at__lte=timezone.now())


def model_calls_left(organization: Organization) -> int | None:
    """Under the operator's limit, across all workers. None if there is no limit."""
    if organization.max_model_calls is None:
        return None
    running = Job.objects.filter(
        organization=organization, kind__in=model_kinds, status=Job.Status.RUNNING, due_at__gt=timezone.now()
    )
    return max(organization.max_model_calls - running.count(), 0)


def run_job(job_id: UUID | str) -> None:
    job = claimable().select_related("organization").filter(pk=job_id).first()
    if job is None or (job.organization and job.organization.suspension):
        return
    is_suspect = job.status == Job.Status.RUNNING and job.attempts >= SUSPECT_AFTER
    if is_suspect and not _suspect.acquire(blocking=False):
        return
    lease = Lease(job.pk, job.fence + 1)
    try:
        if _claim(job, lease):
            held_leases.add(lease)
            with tenant_scope(job.organization), logged_with(job=str(job.pk), run=job.payload.get("run_id")):
                _attempt(job, lease)
    except LeaseLost:
        logger.warning("Job %s was taken over by another worker.", job)
    finally:
        held_leases.discard(lease)
        if is_suspect:
            _suspect.release()


def _claim(job: Job, lease: Lease) -> bool:
    limited = (
        job.organization
        if job.kind in model_kinds and job.organization and job.organization.max_model_calls
        else None
    )
    with transaction.atomic() if limited else nullcontext():
        if limited and model_calls_left(locked(limited)) == 0:
            return False
        unclaimed = claimable().filter(pk=job.pk, fence=job.fence)
        return bool(
            unclaimed.update(
                status=Job.Status.RUNNING, fence=lease.fence, attempts=job.attempts + 1, due_at=lease_end()
            )
        )


def _attempt(job: Job, lease: Lease) -> None:
    if job.attempts >= MAX_ATTEMPTS:
        _set_aside(job, lease)
        return
    try:
        handlers[job.kind].run(lease, **job.payload)
    except LeaseLost:
        raise
    except Later as later:
        lease.give_back(later.seconds, attempts=0)
    except Exception as error:
        logger.exception("Job %s failed.", job)
        # The type alone: an exception's text can quote a secret.
        lease.give_back(2**job.attempts, last_error=type(error).__name__)
    else:
        lease.row().delete()


@transaction.atomic
def _set_aside(job: Job, lease: Lease) -> None:
    lease.confirm()
    lease.row().update(status=Job.Status.SET_ASIDE, last_error=job.last_error or "Its worker died each time")
    logger.error("Job %s was set aside after %d attempts.", job, MAX_ATTEMPTS)
    if (handler := handlers.get(job.kind)) and handler.gave_up:
        try:
            with transaction.atomic():
                handler.gave_up(**job.payload)
        except Exception:
            logger.exception("Job %s could not report that it was set aside.", job)
