from uuid import UUID

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from assembler.runs import changes, following
from assembler.runs.models import Status
from assembler.runs.timeline import remedy, timeline
from teamup.board.queries import visible_work_items
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.pages import OrgRequest, newest_page, page
from teamup.ground.web.streams import stream_batches
from teamup.members.access import go_back, member_view


@member_view()
def runs(request: OrgRequest) -> HttpResponse:
    rows = (
        changes.visible_runs(request.actor)
        .select_related("team", "work_item__team")
        .defer("input", "trace", "output")
    )
    status = request.GET.get("status", "")
    found, older = newest_page(request, rows.filter(status=status) if status in Status.values else rows)
    return page(request, "runs/list.html", runs=found, older=older, status=status, statuses=Status.choices)


@member_view()
def run(request: OrgRequest, run_id: UUID) -> HttpResponse:
    found = find(
        changes.visible_runs(request.actor).select_related("team", "work_item__team", "setup", "seat"), run_id
    )
    return page(request, "runs/run.html", run=found, turns=timeline(found), remedy=remedy(found))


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
    # A browser has six connections for a site, so a waiting run's page goes back to polling.
    events = following.run_events(
        request.actor, find(changes.visible_runs(request.actor), run_id), until_it_waits=True
    )
    return stream_batches(request, events, content_type="text/event-stream")
