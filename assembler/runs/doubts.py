"""What an unknown outcome means for runs: which end, which may not start, and what later ones are told."""

from uuid import UUID

from django.db.models import Q, QuerySet

from assembler.runs.models import Run
from governance.proposals.models import Proposal
from governance.proposals.models import Status as ProposalStatus


def doubt_of(run: Run) -> Proposal | None:
    """The unconfirmed action of this run, or the one that ended a child of it."""
    # A person can be quicker to reconcile than the run is to end.
    doubts = Proposal.objects.filter(status__in=(ProposalStatus.UNCONFIRMED, ProposalStatus.RECONCILED))
    found = doubts.filter(Q(source=run.source) | Q(pk__in=run.children.values("doubt")))
    return min(found, key=lambda one: (one.source != run.source, one.pk), default=None)


def has_effect_in_flight(run: Run) -> bool:
    return Proposal.objects.filter(source=run.source, status=ProposalStatus.EXECUTING).exists()


def is_blocked(card_id: UUID | None, conversation_id: UUID | None = None) -> bool:
    return _about(card_id, conversation_id).filter(status=ProposalStatus.UNCONFIRMED).exists()


def findings(run: Run) -> list[Proposal]:
    return list(
        _about(run.work_item_id, run.conversation_id).filter(status=ProposalStatus.RECONCILED).order_by("pk")
    )


def _about(card_id: UUID | None, conversation_id: UUID | None) -> QuerySet[Proposal]:
    if card_id:
        return Proposal.objects.filter(
            Q(work_item=card_id) | Q(pk__in=Run.objects.filter(work_item=card_id).values("doubt"))
        )
    ended = list(
        Run.objects.filter(conversation=conversation_id, doubt__isnull=False).values_list("pk", "doubt")
    )
    return Proposal.objects.filter(
        Q(pk__in=[doubt for _, doubt in ended]) | Q(source__in=[f"run:{key}" for key, _ in ended])
    )
