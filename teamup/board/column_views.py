from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect

from teamup.board import columns as changes
from teamup.board.forms import ColumnForm
from teamup.board.models import Stage
from teamup.board.queries import visible_columns
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import member_view
from teamup.teams.access import visible_teams


@member_view(Role.ADMIN)
def columns(request: OrgRequest, team_id: UUID) -> HttpResponse:
    team, form = find(visible_teams(request.actor), team_id), ColumnForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            changes.add_column(actor=request.actor, team=team, **form.cleaned_data)
            return redirect(request.path)
    return page(
        request,
        "board/columns.html",
        team=team,
        form=form,
        stages=Stage.choices,
        seats=team.seats.order_by("name"),
    )


@member_view(Role.ADMIN, post_only=True)
def column_change(request: OrgRequest, column_id: UUID) -> HttpResponse:
    column = find(visible_columns(request.actor), column_id)
    step = {"earlier": -1, "later": 1}.get(request.POST.get("move", ""), 0)
    changes.update_column(
        actor=request.actor,
        column=column,
        name=request.POST.get("name", column.name).strip(),
        stage=request.POST.get("stage", column.stage),
        seat=find(column.team.seats.all(), request.POST["seat"]) if request.POST.get("seat") else None,
        position=max(column.position + step, 0),
    )
    return redirect(org_url("columns", column.team_id))


@member_view(Role.ADMIN, post_only=True)
def column_delete(request: OrgRequest, column_id: UUID) -> HttpResponse:
    column = find(visible_columns(request.actor), column_id)
    changes.delete_column(actor=request.actor, column=column)
    return redirect(org_url("columns", column.team_id))
