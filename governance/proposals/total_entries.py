"""Keeps what each approved proposal adds to the rules' totals. Callers hold those rules' locks."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import Q, QuerySet, Sum

from governance.gate.cases import Share
from governance.gate.totals import PRECISION
from governance.proposals.models import Finding, Proposal, Status, TotalEntry
from teamup.ground.db.shared_clock import database_now

# After this long, a proposal that has not started is counted anew. So the room of a day is used on that day.
KEEPS_ITS_PLACE = timedelta(seconds=60)
_COUNTED_STATUSES = (Status.APPROVED, Status.EXECUTING, Status.EXECUTED, Status.UNCONFIRMED)
IS_COUNTED = Q(status__in=_COUNTED_STATUSES) | Q(finding=Finding.HAPPENED)
_COUNTS = Q(proposal=None) | Q(proposal__status__in=_COUNTED_STATUSES) | Q(proposal__finding=Finding.HAPPENED)


def counted_beside(proposal: Proposal, share: Share) -> Decimal:
    """What the other proposals add to this total."""
    now = database_now()
    entries = TotalEntry.objects.filter(rule=share.rule.pk, key=share.total.key, bucket=share.bucket)
    others = entries.filter(_COUNTS).exclude(proposal=proposal.pk)
    if share.total.seconds:
        others = others.filter(counted_at__gt=now - timedelta(seconds=share.total.seconds))
    if proposal.status == Status.APPROVED and not proposal.decided_by:
        # The gate found room for it, and what people have approved since does not take that away.
        own = entries.filter(proposal=proposal.pk, amount=share.amount, counted_at__gt=now - KEEPS_ITS_PLACE)
        if entry := own.first():
            others = others.filter(counted_at__lte=entry.counted_at)
    return (others.aggregate(counted=Sum("amount"))["counted"] or Decimal(0)).quantize(PRECISION)


def enter(proposal: Proposal, shares: Sequence[Share]) -> None:
    """In place of whatever it had added before."""
    now = database_now()
    stored = TotalEntry.objects.filter(proposal=proposal.pk)
    fresh = stored.filter(counted_at__gt=now - KEEPS_ITS_PLACE).values_list("rule", "key", "bucket", "amount")
    if shares and set(fresh) == {(one.rule.pk, one.total.key, one.bucket, one.amount) for one in shares}:
        return
    stored.delete()
    TotalEntry.objects.bulk_create(entries_for(proposal, shares, now))


def entries_for(proposal: Proposal, shares: Sequence[Share], moment: datetime) -> list[TotalEntry]:
    return [
        TotalEntry(
            rule_id=share.rule.pk,
            key=share.total.key,
            bucket=share.bucket,
            proposal_id=proposal.pk,
            amount=share.amount,
            counted_at=moment,
        )
        for share in shares
    ]


def keep_entries_of(erased: QuerySet[Proposal]) -> None:
    """Erasing a refund's card must not make room for the same refund. An entry has an amount and hashes only."""
    TotalEntry.objects.filter(proposal__in=erased.filter(IS_COUNTED)).update(proposal=None)
