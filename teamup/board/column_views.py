from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect

from teamup.board import columns as changes
from teamup.board.forms import ColumnForm, ColumnRowForm
from teamup.board.models import Column
from teamup.board.queries import visible_columns
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import member_view
from teamup.teams.access import visible_teams
from teamup.teams.models import Team


@member_view(Role.ADMIN)
def columns(request: OrgRequest, team_id: UUID) -> HttpResponse:
    team, form = find(visible_teams(request.actor), team_id), ColumnForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            changes.add_column(actor=request.actor, team=team, **form.cleaned_data)
            return redirect(request.path)
    return _columns_page(request, team, form)


@member_view(Role.ADMIN, post_only=True)
def column_change(request: OrgRequest, column_id: UUID) -> HttpResponse:
    column = find(visible_columns(request.actor), column_id)
    form = ColumnRowForm(request.POST, row=column)
    if form.is_valid():
        with refusals_shown_on(form), form.saving():
            wanted = form.changes | _wanted_position(request, column)
            changes.update_column(actor=request.actor, column=column, **wanted)
            return redirect(org_url("columns", column.team_id))
    return _columns_page(request, column.team, ColumnForm(), refused=form)


@member_view(Role.ADMIN, post_only=True)
def column_delete(request: OrgRequest, column_id: UUID) -> HttpResponse:
    column = find(visible_columns(request.actor), column_id)
    changes.delete_column(actor=request.actor, column=column)
    return redirect(org_url("columns", column.team_id))


def _wanted_position(request: OrgRequest, column: Column) -> dict[str, Any]:
    """The arrows name a position, so that pressing one in two tabs moves the column once."""
    position = request.POST.get("position", "")
    if position.isdecimal() and len(position) <= 2:
        return {"position": int(position)}
    if step := {"earlier": -1, "later": 1}.get(request.POST.get("move", "")):
        return {"position": max(column.position + step, 0)}
    return {}


def _columns_page(
    request: OrgRequest, team: Team, new_form: ColumnForm, refused: ColumnRowForm | None = None
) -> HttpResponse:
    row_forms = [
        refused if refused and refused.row == column else ColumnRowForm(None, row=column)
        for column in team.columns.all()
    ]
    return page(request, "board/columns.html", team=team, form=new_form, row_forms=row_forms)
