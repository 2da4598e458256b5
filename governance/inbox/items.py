from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from governance.inbox.models import InboxItem
from teamup.board.models import WorkItem
from teamup.ground.actors import Actor
from teamup.ground.rows import transition
from teamup.ground.text import one_line
from teamup.ground.web.links import org_url
from teamup.teams.access import of_visible_teams, reviewed_teams
from teamup.teams.models import Team


def visible_items(actor: Actor) -> QuerySet[InboxItem]:
    return of_visible_teams(actor, InboxItem.objects.select_related("team", "work_item__team"))


def waiting_for(actor: Actor) -> QuerySet[InboxItem]:
    """The open items that this person can decide."""
    waiting = InboxItem.objects.filter(status=InboxItem.Status.OPEN)
    return waiting if actor.is_admin else waiting.filter(team__in=reviewed_teams(actor))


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
) -> InboxItem:
    words = {"title": title, "summary": summary, "reason": reason}
    short = {name: one_line(text, 300) for name, text in words.items()}
    return InboxItem.objects.create(kind=kind, subject_id=subject_id, team=team, work_item=work_item, **short)


def close_item(kind: str, subject_id: UUID, *, outcome: str, by: str = "") -> None:
    for item in InboxItem.objects.filter(kind=kind, subject_id=subject_id, status=InboxItem.Status.OPEN):
        transition(item, InboxItem.Status.CLOSED, outcome=outcome, closed_by=by, closed_at=timezone.now())
