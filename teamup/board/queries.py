import json
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import Q, QuerySet
from django.db.models.functions import Cast
from django.utils import timezone

from teamup.board.models import Attachment, Column, Comment, Document, Stage, WorkItem
from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid
from teamup.ground.ids import new_id, parse_id
from teamup.teams.access import of_visible_teams

MAX_SEARCH_WORDS = 12


def visible_work_items(actor: Actor) -> QuerySet[WorkItem]:
    return of_visible_teams(actor, WorkItem.objects.select_related("team", "column", "seat__member__user"))


def visible_columns(actor: Actor) -> QuerySet[Column]:
    return of_visible_teams(actor, Column.objects.all())


def visible_comments(actor: Actor) -> QuerySet[Comment]:
    return of_visible_teams(actor, Comment.objects.all(), "work_item__team")


def visible_documents(actor: Actor) -> QuerySet[Document]:
    return of_visible_teams(
        actor, Document.objects.select_related("latest", "work_item__team"), "work_item__team"
    )


def visible_attachments(actor: Actor) -> QuerySet[Attachment]:
    return of_visible_teams(actor, Attachment.objects.select_related("work_item__team"), "work_item__team")


def filtered(cards: QuerySet[WorkItem], actor: Actor, asked: Mapping[str, Any]) -> QuerySet[WorkItem]:
    """By a page's or the API's query string: `q`, `label`, `priority`, `assignee` and `due`."""
    cards, today = search(cards, asked.get("q", "")), timezone.localdate()
    if label := asked.get("label", "").strip():
        cards = cards.alias(label_text=Cast("labels", models.TextField())).filter(
            label_text__icontains=json.dumps(label, ensure_ascii=False)
        )
    if priority := asked.get("priority"):
        cards = cards.filter(priority=priority)
    if who := asked.get("assignee"):
        named = {"me": Q(seat__member__user=actor.user, seat__member__isnull=False), "nobody": Q(seat=None)}
        cards = cards.filter(named.get(who, Q(seat=parse_id(who) or new_id())))
    if (days := {"overdue": 0, "week": 8}.get(asked.get("due", ""))) is not None:
        cards = cards.filter(due_on__lt=today + timedelta(days=days)).exclude(column__stage=Stage.DONE)
    return cards


def column_for(team_id: UUID, status: str) -> Column:
    """A column by its key, or by its name as a person or a model would write it."""
    columns = list(Column.objects.filter(team=team_id))
    by_name = {column.name.casefold(): column for column in columns}
    found = {column.key: column for column in columns}.get(status) or by_name.get(status.strip().casefold())
    if found is None:
        raise Invalid.field("status", f"No such column. Use one of: {', '.join(c.key for c in columns)}.")
    return found


def with_key(text: str) -> Q | None:
    """Matches the card that a key such as PRO-12 names."""
    key = re.fullmatch(r"([A-Za-z][A-Za-z0-9]{0,7})-([0-9]{1,9})", text.strip())
    return Q(team__key=key[1].upper(), number=int(key[2])) if key else None


def search(work_items: QuerySet[WorkItem], query: str) -> QuerySet[WorkItem]:
    """The cards that have every word in their title or description, or that have this key."""
    words = Q()
    for word in query.split()[:MAX_SEARCH_WORDS]:
        words &= Q(title__icontains=word[:200]) | Q(description__icontains=word[:200])
    return (
        work_items.filter(words | (with_key(query) or Q()) | Q(external_key__iexact=query.strip()))
        if words
        else work_items
    )
