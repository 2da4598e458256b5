"""What has happened on a card, oldest first: messages and comments, documents, questions, decisions and effects."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from assembler.runs.models import Question
from governance.actions.registry import Risk
from governance.proposals.models import Proposal, Status
from governance.reviews.models import Review
from teamup.board.models import Comment, DocumentVersion, WorkItem
from teamup.ground.db.prepared import prepared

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
    comments = _comments.all(card.pk)
    for comment in comments:
        comment.work_item = card
    happenings = [
        *(Happening("comment", one.created_at, one) for one in comments),
        *(Happening("document", one.created_at, one) for one in _document_versions.all(card.pk)),
        *(Happening("decision", one.created_at, one) for one in _reviews.all(card.pk)),
        *(Happening("question", one.created_at, one) for one in _questions.all(card.pk)),
        *(Happening("effect", one.settled_at or one.created_at, one) for one in _effects.all(card.pk)),
    ]
    return sorted(happenings, key=lambda one: one.at)


@prepared
def _comments(card_id: UUID) -> QuerySet[Comment]:
    return Comment.objects.filter(work_item=card_id)


@prepared
def _document_versions(card_id: UUID) -> QuerySet[DocumentVersion]:
    return (
        DocumentVersion.objects.filter(document__work_item=card_id).select_related("document").defer("body")
    )


@prepared
def _reviews(card_id: UUID) -> QuerySet[Review]:
    return Review.objects.filter(proposal__work_item=card_id).select_related("proposal")


@prepared
def _questions(card_id: UUID) -> QuerySet[Question]:
    return Question.objects.filter(run__work_item=card_id).select_related("run")


@prepared
def _effects(card_id: UUID) -> QuerySet[Proposal]:
    tried = Proposal.objects.filter(work_item=card_id, status__in=_TRIED).exclude(risk=Risk.READ)
    tried = tried.exclude(action__in=_SHOWN_AS_THEIR_RESULT, target=card_id, status=Status.EXECUTED)
    return tried.select_related("target__team")
