"""What an unknown outcome means for runs: which end, which may not start, and what later ones are told."""

from uuid import UUID

from django.db.models import Q, QuerySet

from assembler.runs.models import Run
from governance.proposals.models import Proposal
from governance.proposals.models import Status as ProposalStatus
from teamup.ground.db.prepared import prepared


def action_of(run: Run) -> Proposal | None:
    """The unconfirmed action of this run, or the one that ended a child of it."""
    # A person can be quicker to reconcile than the run is to end.
    unknown = Proposal.objects.filter(status__in=(ProposalStatus.UNCONFIRMED, ProposalStatus.RECONCILED))
    found = unknown.filter(Q(source=run.source) | Q(pk__in=run.children.values("doubt")))
    return min(found, key=lambda one: (one.source != run.source, one.pk), default=None)


def has_effect_in_flight(run: Run) -> bool:
    return Proposal.objects.filter(source=run.source, status=ProposalStatus.EXECUTING).exists()


def is_blocked(card_id: UUID | None, conversation_id: UUID | None = None) -> bool:
    """No run starts on a card, or in a chat, until a person has reconciled it."""
    if card_id:
        return on_card.exists(card_id, ProposalStatus.UNCONFIRMED)
    return _in_conversation(conversation_id).filter(status=ProposalStatus.UNCONFIRMED).exists()


def findings(run: Run) -> list[Proposal]:
    if run.work_item_id:
        return on_card.all(run.work_item_id, ProposalStatus.RECONCILED)
    return list(_in_conversation(run.conversation_id).filter(status=ProposalStatus.RECONCILED).order_by("pk"))


@prepared
def on_card(card_id: UUID, status: ProposalStatus) -> QuerySet[Proposal]:
    """Its own, and those of other teams' agents that its runs delegated to."""
    ended_its_runs = Run.objects.filter(work_item=card_id).values("doubt")
    return Proposal.objects.filter(Q(work_item=card_id) | Q(pk__in=ended_its_runs), status=status).order_by(
        "pk"
    )


def _in_conversation(conversation_id: UUID | None) -> QuerySet[Proposal]:
    ended = list(Run.objects.filter(conversation=conversation_id, doubt__isnull=False).only("doubt"))
    return Proposal.objects.filter(
        Q(pk__in=[run.doubt_id for run in ended]) | Q(source__in=[run.source for run in ended])
    )
