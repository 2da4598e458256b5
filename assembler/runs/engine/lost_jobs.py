"""Finds unfinished runs that no job would ever move again."""

import logging

from django.db.models import Exists, OuterRef, Q

from assembler.runs.engine import job_kinds, pacing
from assembler.runs.engine.step import lock_run
from assembler.runs.engine.waking import wake
from assembler.runs.models import ACTIVE, UNFINISHED, Run, Status
from governance.proposals.models import UNSETTLED, Proposal
from teamup.ground.jobs.queue import enqueue, of_working_organizations, without_their_job
from teamup.ground.tenancy import tenant_scope
from teamup.teams.models import Seat

logger = logging.getLogger(__name__)
AT_ONCE = 200


def find_lost_runs() -> None:
    _advance_those_without_a_job()
    _wake_those_that_wait_for_nothing()
    _release_those_in_line()


def _advance_those_without_a_job() -> None:
    # A run that is queued behind another of its conversation gets its job when that one ends.
    others = Run.objects.filter(conversation=OuterRef("conversation"))
    is_behind_another = Exists(
        others.filter(Q(status__in=ACTIVE) | Q(status=Status.QUEUED, pk__lt=OuterRef("pk")))
    )
    unfinished = Run.objects.filter(status__in=(Status.QUEUED, Status.RUNNING))
    lost = without_their_job(unfinished.filter(Q(status=Status.RUNNING) | ~is_behind_another))
    for run in of_working_organizations(lost).select_related("organization")[:AT_ONCE]:
        with tenant_scope(run.organization), lock_run(run) as step:
            if lost.filter(pk=run.pk).exists():
                logger.warning("Run %s had lost its job, and has a new one.", run.pk)
                step.save(job_id=enqueue(job_kinds.ADVANCE, run_id=str(run.pk)).pk)


def _wake_those_that_wait_for_nothing() -> None:
    """Waking a run that has reason to wait changes nothing."""
    has_child_at_work = Exists(Run.objects.filter(parent=OuterRef("pk"), status__in=UNFINISHED))
    waiting = Run.objects.filter(~has_child_at_work, status=Status.WAITING, needs_person=False, waits_on=None)
    for run in (
        of_working_organizations(waiting).select_related("organization").defer("input", "trace")[:AT_ONCE]
    ):
        with tenant_scope(run.organization):
            if not Proposal.objects.filter(source=run.source, status__in=UNSETTLED).exists():
                with lock_run(run) as step:
                    wake(step)


def _release_those_in_line() -> None:
    in_line = of_working_organizations(Run.objects.filter(status=Status.QUEUED, job_id=None))
    for seat in Seat.objects.filter(pk__in=in_line.values("seat")).select_related("organization"):
        with tenant_scope(seat.organization):
            if any(run.job_id is None for run in pacing.next_in_line(seat)):
                enqueue(job_kinds.RELEASE_SEAT, seat_id=str(seat.pk))
