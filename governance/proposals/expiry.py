"""A held proposal that nobody decides in time is refused."""

from django.db import transaction
from django.utils import timezone

from governance.inbox.deadlines import DeadlinePassed
from governance.proposals.execution import carry_out
from governance.proposals.lifecycle import held_still, settle
from governance.proposals.models import INBOX_KIND, Proposal, Status
from teamup.ground.events import on


def is_overdue(proposal: Proposal) -> bool:
    return (
        proposal.status == Status.HELD
        and proposal.expires_at is not None
        and proposal.expires_at <= timezone.now()
    )


@transaction.atomic
def expire_if_overdue(proposal: Proposal) -> None:
    if is_overdue(proposal := held_still(proposal)):
        settle(proposal, Status.EXPIRED, "Nobody reviewed it before its deadline.")
        carry_out(proposal.source, proposal.batch)


@on(DeadlinePassed)
def expire(event: DeadlinePassed) -> None:
    if event.item.kind == INBOX_KIND:
        expire_if_overdue(Proposal.objects.get(pk=event.item.subject_id))
