"""What has happened on a card, oldest first: messages and comments, documents, questions, decisions and effects."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from assembler.runs.models import Question
from governance.actions.registry import Risk
from governance.proposals.models import Proposal, Status
from governance.reviews.models import Review
from teamup.board.models import DocumentVersion, WorkItem

# Something was done, or may have been, or a person expected it to be.
_TRIED = (Status.EXECUTED, Status.FAILED, Status.UNCONFIRMED, Status.RECONCILED)
# On their own card, what these made is in the timeline already.
_SHOWN_AS_THEIR_RESULT = ("comment", "write_document")


@dataclass(frozen=True)
class Happening:
    kind: str
    at: datetime
    row: Any

    @property
    def template(self) -> str:
        return f"runs/card_timeline.html#{self.kind}"


def card_timeline(card: WorkItem) -> list[Happening]:
    versions = (
        DocumentVersion.objects.filter(document__work_item=card).select_related("document").defer("body")
    )
    reviews = Review.objects.filter(proposal__work_item=card).select_related("proposal")
    questions = Question.objects.filter(run__work_item=card).select_related("run")
    happenings = [
        *(Happening("comment", one.created_at, one) for one in card.comments.all()),
        *(Happening("document", one.created_at, one) for one in versions),
        *(Happening("decision", one.created_at, one) for one in reviews),
        *(Happening("question", one.created_at, one) for one in questions),
        *(Happening("effect", one.settled_at or one.created_at, one) for one in _effects(card)),
    ]
    return sorted(happenings, key=lambda one: one.at)


def _effects(card: WorkItem) -> list[Proposal]:
    tried = Proposal.objects.filter(work_item=card, status__in=_TRIED).exclude(risk=Risk.READ)
    tried = tried.exclude(action__in=_SHOWN_AS_THEIR_RESULT, target=card, status=Status.EXECUTED)
    return list(tried.select_related("target__team"))
