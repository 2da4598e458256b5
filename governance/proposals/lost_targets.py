"""Nobody should be asked to review a change to a card that has been deleted."""

from django.db import transaction

from governance.proposals.execution import carry_out
from governance.proposals.lifecycle import lock_source, withdraw
from governance.proposals.models import Proposal, Status
from teamup.board.changes import WorkItemClosed
from teamup.ground.events import on
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.registry import job
from teamup.ground.jobs.runner import Lease


@on(WorkItemClosed)
def notice_deleted_target(event: WorkItemClosed) -> None:
    # By a job, because each proposal's own locks come before this card's.
    held = (
        Proposal.objects.filter(target=event.work_item, status=Status.HELD)
        if event.deleted
        else Proposal.objects.none()
    )
    for key in held.values_list("pk", flat=True):
        enqueue("proposals.withdraw_for_lost_target", proposal_id=str(key))


@job("proposals.withdraw_for_lost_target")
@transaction.atomic
def withdraw_for_lost_target(lease: Lease, *, proposal_id: str) -> None:
    if proposal := Proposal.objects.filter(pk=proposal_id, status=Status.HELD).first():
        lock_source(proposal.source, proposal.work_item_id)
        withdraw(proposal.source, why="The work item was deleted.", pk=proposal.pk, target=None)
        carry_out(proposal.source, proposal.batch)
