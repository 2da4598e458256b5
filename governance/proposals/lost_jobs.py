"""Finds proposals whose job is gone, though they have not settled."""

import logging

from governance.proposals.examiners import start_examining
from governance.proposals.execution import SEND, carry_out
from governance.proposals.models import UNSETTLED, Proposal, Status
from governance.proposals.source import Source, lock_proposal
from teamup.ground.db.unit_of_work import update_later
from teamup.ground.jobs.queue import enqueue, of_working_organizations, without_their_job
from teamup.ground.tenancy import tenant_scope

logger = logging.getLogger(__name__)
AT_ONCE = 200


def find_lost_sends() -> None:
    """The new job sends nothing for one that had started: it leaves that unconfirmed."""
    lost = without_their_job(Proposal.objects.filter(status__in=UNSETTLED))
    for stale in of_working_organizations(lost).select_related("organization")[:AT_ONCE]:
        with tenant_scope(stale.organization), lock_proposal(stale) as (source, proposal):
            if lost.filter(pk=proposal.pk).exists():
                logger.warning("Proposal %s had lost its job, and has a new one.", proposal.pk)
                _give_new_job(source, proposal)


def _give_new_job(source: Source, proposal: Proposal) -> None:
    if proposal.status == Status.EXECUTING:
        update_later(proposal, job_id=enqueue(SEND, proposal_id=str(proposal.pk)).pk)
        return
    update_later(proposal, job_id=None)
    if proposal.status == Status.HELD:
        start_examining(source, proposal)
    carry_out(source, proposal.batch)
