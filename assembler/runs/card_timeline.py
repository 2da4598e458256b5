"""What has happened on a card, oldest first: messages and comments, documents, questions, decisions and effects."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from assembler.runs.models import Question
from governance.actions.registry import Risk
from governance.proposals.models import Proposal, Status
from governance.reviews.models import Review
from teamup.board.models import Comment, DocumentVersion, WorkItem
from teamup.ground.db.prepared import prepared

PAGE_SIZE = 50
# A page ends early once it has this much text.
PAGE_CHARACTERS = 150_000
# Something was done, or may have been, or a person expected it to be.
_TRIED = (Status.EXECUTED, Status.FAILED, Status.UNCONFIRMED, Status.RECONCILED)
# On their own card, what these made is in the timeline already.
_SHOWN_AS_THEIR_RESULT = ("comment", "write_document")


@dataclass(frozen=True)
class Happening:
    kind: str
    at: datetime
    row: Any
    characters: int = 0

    @property
    def template(self) -> str:
        return f"runs/card_timeline.html#{self.kind}"


@dataclass(frozen=True)
class TimelinePage:
    happenings: list[Happening]
    # What `until` is for the page before this one, if there is one.
    earlier: str


def card_timeline(card: WorkItem, until: str | None = None) -> TimelinePage:
    """The latest that fit a page, up to and with the moment `until`."""
    end = _moment(until)
    comments = _comments.all(card.pk, end)
    for comment in comments:
        comment.work_item = card
    happenings = [
        *(Happening("comment", one.created_at, one, len(one.body)) for one in comments),
        *(Happening("document", one.created_at, one) for one in _document_versions.all(card.pk, end)),
        *(Happening("decision", one.created_at, one) for one in _reviews.all(card.pk, end)),
        *(
            Happening("question", one.created_at, one, len(one.question))
            for one in _questions.all(card.pk, end)
        ),
        *(Happening("effect", one.at, one, len(str(one.arguments))) for one in _effects.all(card.pk, end)),
    ]
    oldest_first = sorted(happenings, key=lambda one: one.at)
    shown: list[Happening] = []
    characters = 0
    while oldest_first and len(shown) < PAGE_SIZE and characters < PAGE_CHARACTERS:
        shown.append(oldest_first.pop())
        characters += shown[-1].characters
    return TimelinePage(shown[::-1], oldest_first[-1].at.isoformat() if oldest_first else "")


def _moment(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text or "").astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _latest(rows: QuerySet[Any], end: datetime | None, moment: str = "created_at") -> QuerySet[Any]:
    """With one more than a page, which tells that there are more."""
    if end is not None:
        rows = rows.filter(**{f"{moment}__lte": end})
    return rows.order_by(f"-{moment}")[: PAGE_SIZE + 1]


@prepared
def _comments(card_id: UUID, end: datetime | None) -> QuerySet[Comment]:
    return _latest(Comment.objects.filter(work_item=card_id), end)


@prepared
def _document_versions(card_id: UUID, end: datetime | None) -> QuerySet[DocumentVersion]:
    versions = DocumentVersion.objects.filter(document__work_item=card_id)
    return _latest(versions.select_related("document").defer("body"), end)


@prepared
def _reviews(card_id: UUID, end: datetime | None) -> QuerySet[Review]:
    reviews = Review.objects.filter(proposal__work_item=card_id).select_related("proposal")
    return _latest(
        reviews.defer("proposal__arguments", "proposal__original_arguments", "proposal__result"), end
    )


@prepared
def _questions(card_id: UUID, end: datetime | None) -> QuerySet[Question]:
    return _latest(Question.objects.filter(run__work_item=card_id).select_related("run"), end)


@prepared
def _effects(card_id: UUID, end: datetime | None) -> QuerySet[Proposal]:
    tried = Proposal.objects.filter(work_item=card_id, status__in=_TRIED).exclude(risk=Risk.READ)
    tried = tried.exclude(action__in=_SHOWN_AS_THEIR_RESULT, target=card_id, status=Status.EXECUTED)
    return _latest(
        tried.annotate(at=Coalesce("settled_at", "created_at")).select_related("target__team"), end, "at"
    )
