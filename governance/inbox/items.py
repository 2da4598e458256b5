from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.inbox.models import InboxItem
from teamup.board.models import WorkItem
from teamup.ground.actors import Actor
from teamup.ground.text import one_line
from teamup.ground.web.links import org_url
from teamup.teams.access import of_visible_teams, reviewed_teams, visible_teams
from teamup.teams.models import Team


def visible_items(actor: Actor) -> QuerySet[InboxItem]:
    return of_visible_teams(actor, InboxItem.objects.select_related("team", "work_item__team"))


def waiting_for(actor: Actor) -> QuerySet[InboxItem]:
    """The open items that this person can decide."""
    waiting = InboxItem.objects.filter(status=InboxItem.Status.OPEN)
    if actor.is_admin:
        return waiting
    return waiting.filter(
        Q(team__in=reviewed_teams(actor)) | Q(also_for=actor.user, team__in=visible_teams(actor))
    )


def next_url(actor: Actor, after: InboxItem) -> str:
    waiting = waiting_for(actor).order_by("pk")
    following = waiting.filter(pk__gt=after.pk).first() or waiting.first()
    return following.get_absolute_url() if following else org_url("inbox")


def open_item(
    kind: str,
    subject_id: UUID,
    *,
    title: str,
    summary: str = "",
    reason: str = "",
    team: Team | None = None,
    work_item: WorkItem | None = None,
    also_for: UUID | None = None,
) -> InboxItem:
    words = {"title": title, "summary": summary, "reason": reason}
    short = {name: one_line(text, 300) for name, text in words.items()}
    return InboxItem.objects.create(
        kind=kind, subject_id=subject_id, team=team, work_item=work_item, also_for_id=also_for, **short
    )


def open_item_once(kind: str, subject_id: UUID, **fields: Any) -> InboxItem | None:
    """For news that many runs can bring at once. Returns the item only to the caller that opened it."""
    if InboxItem.objects.filter(kind=kind, subject_id=subject_id, status=InboxItem.Status.OPEN).exists():
        return None
    try:
        with transaction.atomic():
            return open_item(kind, subject_id, **fields)
    except IntegrityError:
        return None


def close_item(kind: str, subject_id: UUID, *, outcome: str, by: str = "") -> bool:
    """Whether one was open."""
    waiting = InboxItem.objects.filter(kind=kind, subject_id=subject_id, status=InboxItem.Status.OPEN)
    return bool(
        waiting.update(
            status=InboxItem.Status.CLOSED, outcome=outcome, closed_by=by, closed_at=timezone.now()
        )
    )


def items_about(subject_ids: Iterable[UUID | str]) -> dict[str, InboxItem]:
    """The latest item about each subject, by the subject's id."""
    return {
        str(item.subject_id): item
        for item in InboxItem.objects.filter(subject_id__in=subject_ids).order_by("pk")
    }
