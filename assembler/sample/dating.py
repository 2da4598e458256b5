"""Gives the sample's history its dates. The signed journal keeps the times at which it really happened."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import DateTimeField, F, QuerySet

from assembler.conversations.models import Item
from assembler.runs.models import Run
from governance.gate.models import Rule
from governance.inbox.models import InboxItem
from governance.offers.models import Offer
from governance.proposals.models import Dispatch, Proposal, TotalEntry
from governance.reviews.models import Review
from teamup.board.models import Document, WorkItem
from teamup.memory.models import Memory


def date_cards(card_ids: Collection[UUID], days_ago: int) -> None:
    """The cards, and all that happened on them."""
    runs = Run.objects.filter(work_item__in=card_ids)
    proposals = Proposal.objects.filter(work_item__in=card_ids)
    reviews = Review.objects.filter(proposal__in=proposals)
    happened: list[QuerySet[Any]] = [
        WorkItem.objects.filter(pk__in=card_ids),
        Document.objects.filter(work_item__in=card_ids),
        InboxItem.objects.filter(work_item__in=card_ids),
        runs,
        Item.objects.filter(run_id__in=runs.values("pk")),
        proposals,
        Dispatch.objects.filter(proposal__in=proposals),
        TotalEntry.objects.filter(proposal__in=proposals),
        reviews,
        Memory.objects.filter(pk__in=reviews.values("lesson")),
    ]
    for rows in happened:
        _move_back(rows, days_ago)


def date_offer(rule_id: UUID, days_ago: int) -> None:
    _move_back(Rule.objects.filter(pk=rule_id), days_ago)
    _move_back(Offer.objects.filter(rule_id=rule_id), days_ago)
    _move_back(InboxItem.objects.filter(subject_id=rule_id), days_ago)


def _move_back(rows: QuerySet[Any], days: int) -> None:
    times = [field.name for field in rows.model._meta.concrete_fields if isinstance(field, DateTimeField)]
    rows.update(**{name: F(name) - timedelta(days=days) for name in times})
