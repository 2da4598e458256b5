import json
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import Q, QuerySet
from django.db.models.functions import Cast

from teamup.board.models import Attachment, Column, Comment, Document, Stage, WorkItem
from teamup.ground.actors import Actor
from teamup.ground.clock import organization_today
from teamup.ground.db.prepared import prepared
from teamup.ground.errors import Invalid
from teamup.ground.ids import new_id, parse_id
from teamup.teams.access import of_visible_teams

MAX_SEARCH_WORDS = 12
# No label or external key is longer, and SQLite refuses a very long pattern.
MAX_SEARCHED_LENGTH = 200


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
    """By a page's or the API's query string: `q`, `label`, `priority`, `assignee`, `due`, `column` and `parent`."""
    cards = search(cards, asked.get("q", ""))
    if label := asked.get("label", "").strip()[:MAX_SEARCHED_LENGTH]:
        cards = cards.alias(label_text=Cast("labels", models.TextField())).filter(
            label_text__icontains=json.dumps(label, ensure_ascii=False)
        )
    if priority := asked.get("priority"):
        cards = cards.filter(priority=priority)
    if column := asked.get("column"):
        cards = cards.filter(column__key=column)
    if parent_id := parse_id(asked.get("parent")):
        cards = cards.filter(parent=parent_id)
    if who := asked.get("assignee"):
        named = {"me": Q(seat__member__user=actor.user, seat__member__isnull=False), "nobody": Q(seat=None)}
        cards = cards.filter(named.get(who, Q(seat=parse_id(who) or new_id())))
    if (days := {"overdue": 0, "week": 8}.get(asked.get("due", ""))) is not None:
        limit = organization_today() + timedelta(days=days)
        cards = cards.filter(due_on__lt=limit).exclude(column__stage=Stage.DONE)
    return cards


@prepared
def columns_of(team_id: UUID) -> QuerySet[Column]:
    return Column.objects.filter(team=team_id)


def column_for(team_id: UUID, status: str) -> Column:
    return column_among(columns_of.all(team_id), status)


def column_among(columns: list[Column], status: str) -> Column:
    """A column by its key, or by its name as a person or a model would write it."""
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
    words = [word[:MAX_SEARCHED_LENGTH] for word in query.split()[:MAX_SEARCH_WORDS]]
    if not words:
        return work_items
    has_words = Q()
    for word in words:
        has_words &= Q(title__icontains=word) | Q(description__icontains=word)
    has_external_key = Q(external_key__iexact=query.strip()[:MAX_SEARCHED_LENGTH])
    return work_items.filter(has_words | (with_key(query) or Q()) | has_external_key)
