"""Finds the effect that a proposal would repeat: the same call, already carried out for the same card."""

from typing import Any

from django.db.models import OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from governance.actions.registry import Risk
from governance.proposals.models import TOOK_EFFECT, Proposal


def earlier_effect(proposal: Proposal) -> Proposal | None:
    """For one that has itself been settled, only what had taken effect by then."""
    if proposal.work_item_id is None or proposal.risk == Risk.READ:
        return None
    twins = _twins(proposal.pk, proposal.work_item_id, proposal.call_hash)
    if proposal.settled_at:
        twins = twins.filter(settled_at__lt=proposal.settled_at)
    return twins.first()


def with_repeats(proposals: QuerySet[Proposal]) -> QuerySet[Proposal]:
    """Gives each `repeats`, which is the id of its earlier effect."""
    twins = _twins(OuterRef("pk"), OuterRef("work_item"), OuterRef("call_hash"))
    before_it = twins.filter(settled_at__lt=Coalesce(OuterRef("settled_at"), Value(timezone.now())))
    return proposals.annotate(repeats=Subquery(before_it.values("pk")[:1]))


def _twins(proposal_id: Any, work_item_id: Any, call_hash: Any) -> QuerySet[Proposal]:
    # A reviewer may have edited the earlier one, which the agent then proposes again as it first did.
    is_same_call = Q(call_hash=call_hash) | Q(original_call_hash=call_hash)
    twins = Proposal.objects.filter(TOOK_EFFECT, is_same_call, work_item=work_item_id)
    return twins.exclude(pk=proposal_id).exclude(risk=Risk.READ).order_by("-settled_at")
