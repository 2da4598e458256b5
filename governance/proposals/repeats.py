"""Finds the effect that a proposal would repeat: one that was already carried out for the same card."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import DateTimeField, ExpressionWrapper, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import IsNull

from governance.actions.registry import Risk
from governance.proposals.models import TOOK_EFFECT, Proposal, Status
from teamup.ground.db.prepared import prepared


def earlier_effect(proposal: Proposal) -> Proposal | None:
    """The same call. For one that has itself been settled, only what had taken effect by then.

    For a held outside action, other arguments count too: a refund in other words is still a second refund.
    """
    if proposal.work_item_id is None or proposal.risk == Risk.READ:
        return None
    twin = _twins_before.first(proposal.pk, proposal.work_item_id, proposal.call_hash, proposal.settled_at)
    if twin is None and proposal.is_outside and proposal.status == Status.HELD:
        return _effects_of_same_action(proposal).first()
    return twin


def later_effect(failed: Proposal) -> Proposal | None:
    """The same action, with any arguments, if it has taken effect for the card since this was proposed."""
    if failed.work_item_id is None or failed.risk == Risk.READ:
        return None
    return _effects_of_same_action(failed).filter(settled_at__gt=failed.created_at).first()


def is_same_call(proposal: Proposal, effect: Proposal) -> bool:
    return proposal.call_hash in (effect.call_hash, effect.original_call_hash)


def with_repeats(proposals: QuerySet[Proposal]) -> QuerySet[Proposal]:
    """Gives each `repeats`, which is the id of its earlier effect."""
    twins = _twins(OuterRef("pk"), OuterRef("work_item"), OuterRef("call_hash"))
    is_unsettled = IsNull(ExpressionWrapper(OuterRef("settled_at"), DateTimeField()), True)
    before_it = twins.filter(Q(settled_at__lt=OuterRef("settled_at")) | is_unsettled)
    return proposals.annotate(repeats=Subquery(before_it.values("pk")[:1]))


def _effects_of_same_action(proposal: Proposal) -> QuerySet[Proposal]:
    effects = Proposal.objects.filter(TOOK_EFFECT, work_item=proposal.work_item_id, action=proposal.action)
    return effects.exclude(pk=proposal.pk).order_by("-settled_at")


@prepared
def _twins_before(
    proposal_id: UUID, work_item_id: UUID, call_hash: str, moment: datetime | None
) -> QuerySet[Proposal]:
    twins = _twins(proposal_id, work_item_id, call_hash)
    return twins if moment is None else twins.filter(settled_at__lt=moment)


def _twins(proposal_id: Any, work_item_id: Any, call_hash: Any) -> QuerySet[Proposal]:
    # A reviewer may have edited the earlier one, which the agent then proposes again as it first did.
    is_twin = Q(call_hash=call_hash) | Q(original_call_hash=call_hash)
    twins = Proposal.objects.filter(TOOK_EFFECT, is_twin, work_item=work_item_id)
    return twins.exclude(pk=proposal_id).exclude(risk=Risk.READ).order_by("-settled_at")
