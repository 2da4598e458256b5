"""Finds approved proposals whose job is gone, though they have not settled."""

import logging

from governance.proposals.execution import SEND
from governance.proposals.models import Proposal, Status
from governance.proposals.source import lock_proposal
from teamup.ground.db.unit_of_work import update_later
from teamup.ground.jobs.queue import enqueue, of_working_organizations, without_their_job
from teamup.ground.tenancy import tenant_scope

logger = logging.getLogger(__name__)
AT_ONCE = 200


def find_lost_sends() -> None:
    """The new job sends nothing for one that had started: it leaves that unconfirmed."""
    lost = without_their_job(Proposal.objects.filter(status__in=(Status.APPROVED, Status.EXECUTING)))
    for stale in of_working_organizations(lost).select_related("organization")[:AT_ONCE]:
        with tenant_scope(stale.organization), lock_proposal(stale) as (_, proposal):
            if lost.filter(pk=proposal.pk).exists():
                logger.warning("Proposal %s had lost its job, and has a new one.", proposal.pk)
                job = enqueue(SEND, delay=proposal.seconds_left_to_undo, proposal_id=str(proposal.pk))
                update_later(proposal, job_id=job.pk)
