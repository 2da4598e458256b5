"""Many cards at once: handing them to a seat, and exporting them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponseBase

from teamup.board.changes import WorkWanted, update_work_item
from teamup.board.models import WorkItem, by_priority
from teamup.board.queries import visible_work_items
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid, Refused
from teamup.ground.events import emit
from teamup.ground.jobs.queue import enqueue
from teamup.ground.jobs.runner import Lease
from teamup.ground.models import Role, User
from teamup.ground.web.downloads import csv_download
from teamup.members.changes import present_actor
from teamup.teams.models import Seat

MAX_AT_ONCE = 10_000
BATCH = 50
EXPORT_HEADER = (
    "Key",
    "Title",
    "Description",
    "Status",
    "Priority",
    "Labels",
    "Due date",
    "Assignee",
    "Parent",
    "TeamUp id",
)


@transaction.atomic
def assign_many(*, actor: Actor, cards: QuerySet[WorkItem], seat: Seat | None) -> int:
    """Without a seat, each card's own starts on it. The most urgent go first, a batch at a time."""
    actor.require(Role.MEMBER)
    keys = [
        str(key)
        for key in cards.order_by(by_priority(), "number").values_list("pk", flat=True)[: MAX_AT_ONCE + 1]
    ]
    if not 1 <= len(keys) <= MAX_AT_ONCE:
        raise Invalid(f"Choose from 1 to {MAX_AT_ONCE:,} cards.")
    if seat and cards.exclude(team=seat.team_id).exists():
        raise Invalid.field("seat", "That seat is on another team than some of these cards.")
    assert actor.user is not None
    enqueue("board.assign", card_ids=keys, seat_id=seat and str(seat.pk), user_id=str(actor.user.pk))
    return len(keys)


def assign_batch(lease: Lease, *, card_ids: list[str], seat_id: str | None, user_id: str) -> None:
    actor = present_actor(Actor.person(User.objects.get(pk=user_id), Role.MEMBER))
    seat = Seat.objects.filter(Q(pk=seat_id)).first()
    if actor is None or (seat_id and seat is None):
        return
    for card in visible_work_items(actor).filter(pk__in=card_ids[:BATCH]).order_by(by_priority(), "number"):
        with suppress(Refused), transaction.atomic():
            if seat and card.seat != seat:
                update_work_item(actor=actor, work_item=card, seat=seat)
            else:
                emit(WorkWanted(actor, card))
    if rest := card_ids[BATCH:]:
        enqueue("board.assign", card_ids=rest, seat_id=seat_id, user_id=user_id)


def export_cards(request: HttpRequest, cards: QuerySet[WorkItem]) -> HttpResponseBase:
    def as_row(card: WorkItem) -> Sequence[Any]:
        parent = card.parent and (card.parent.shown_key or card.parent.key)
        placed = (
            card.column.name,
            card.priority,
            ", ".join(card.labels),
            card.due_on,
            card.seat and card.seat.name,
        )
        return (card.shown_key or card.key, card.title, card.description, *placed, parent, card.pk)

    return csv_download(request, "cards.csv", EXPORT_HEADER, cards.select_related("parent__team"), as_row)
