"""A held proposal that nobody decides in time is refused."""

from django.utils import timezone

from governance.inbox.deadlines import DeadlinePassed
from governance.proposals.execution import carry_out
from governance.proposals.lifecycle import end_without_effect
from governance.proposals.models import INBOX_KIND, Proposal, Status
from governance.proposals.source import lock_proposal


def is_overdue(proposal: Proposal) -> bool:
    return (
        proposal.status == Status.HELD
        and proposal.expires_at is not None
        and proposal.expires_at <= timezone.now()
    )


def expire_if_overdue(stale: Proposal) -> None:
    with lock_proposal(stale) as (source, proposal):
        if is_overdue(proposal):
            end_without_effect(proposal, Status.EXPIRED, "Nobody reviewed it before its deadline.")
            carry_out(source, proposal.batch)


def expire(event: DeadlinePassed) -> None:
    if event.item.kind == INBOX_KIND:
        expire_if_overdue(Proposal.objects.get(pk=event.item.subject_id))
