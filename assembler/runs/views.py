from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from assembler.runs import changes, following
from assembler.runs.models import Run, Status
from assembler.runs.timeline import remedy, timeline, turn_page
from teamup.board.queries import visible_work_items
from teamup.ground.actors import Actor
from teamup.ground.db.prepared import prepared
from teamup.ground.ids import parse_id
from teamup.ground.models import Role
from teamup.ground.rows import find, finder
from teamup.ground.web.event_streams import EventStream
from teamup.ground.web.pages import OrgRequest, cut_page, newest_first, page
from teamup.members.access import go_back, member_view

# What is long, or costly to read, and is in no row of the list.
_NOT_LISTED = (
    *(
        "input",
        "trace",
        "output",
        "message",
        "options",
        "origin",
        "limits",
        "result",
        "warnings",
        "checkpoints",
    ),
    *("work_item__description", "work_item__imported", "work_item__labels"),
)


@prepared
def _newest_runs(actor: Actor, status: Status | None, before_id: UUID | None) -> QuerySet[Run]:
    rows = changes.visible_runs(actor).select_related("work_item__team")
    if status is not None:
        rows = rows.filter(status=status.value)
    if before_id is not None:
        rows = rows.filter(pk__lt=before_id)
    return newest_first(rows.defer(*_NOT_LISTED))


@finder
def _find_run_to_show(actor: Actor) -> QuerySet[Run]:
    return changes.visible_runs(actor).select_related("team", "work_item__team", "setup", "seat")


@member_view()
def runs(request: OrgRequest) -> HttpResponse:
    status = request.GET.get("status", "")
    only = Status(status) if status in Status.values else None
    found, older = cut_page(
        request, _newest_runs.all(request.actor, only, parse_id(request.GET.get("before")))
    )
    return page(request, "runs/list.html", runs=found, older=older, status=status, statuses=Status.choices)


@member_view()
def run(request: OrgRequest, run_id: UUID) -> HttpResponse:
    found = _find_run_to_show(request.actor, run_id)
    shown = turn_page(found, request.GET.get("page"))
    return page(
        request,
        "runs/run.html",
        run=found,
        turn_page=shown,
        turns=timeline(found, shown),
        remedy=remedy(found),
    )


@member_view(Role.MEMBER, post_only=True)
def run_cancel(request: OrgRequest, run_id: UUID) -> HttpResponse:
    cancelled = changes.cancel_run(actor=request.actor, run=find(changes.visible_runs(request.actor), run_id))
    return go_back(request, cancelled.get_absolute_url())


@member_view(Role.MEMBER, post_only=True)
def run_retry(request: OrgRequest, run_id: UUID) -> HttpResponse:
    found = find(changes.visible_runs(request.actor), run_id)
    return redirect(changes.retry_run(actor=request.actor, run=found, only_if_undone=True))


@member_view(Role.MEMBER, post_only=True)
def run_start(request: OrgRequest, work_item_id: UUID) -> HttpResponse:
    card = find(visible_work_items(request.actor), work_item_id)
    changes.start_run(actor=request.actor, work_item=card)
    return redirect(card)


@member_view()
def run_events(request: OrgRequest, run_id: UUID) -> HttpResponseBase:
    found = find(changes.visible_runs(request.actor), run_id)
    return EventStream(following.run_events(request.actor, found, until_it_waits=True))
