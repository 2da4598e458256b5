import copy
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect

from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.intake.models import Mailbox, Schedule, Webhook
from teamup.intake.source_forms import FORMS, blank_source
from teamup.intake.sources import delete_source, save_source, visible_sources
from teamup.members.access import member_view
from teamup.teams.access import visible_teams


@member_view(Role.ADMIN)
def intake(request: OrgRequest, team_id: UUID) -> HttpResponse:
    team = find(visible_teams(request.actor), team_id)
    rows = [
        (model._meta.model_name, one)
        for model in FORMS
        for one in visible_sources(model)(request.actor).filter(team=team).order_by("name")
    ]
    return page(request, "intake/list.html", team=team, sources=rows)


@member_view(Role.ADMIN)
def source_new(request: OrgRequest, team_id: UUID) -> HttpResponse:
    return _edit(
        request, blank_source(request.GET.get("kind", ""), find(visible_teams(request.actor), team_id))
    )


@member_view(Role.ADMIN)
def schedule(request: OrgRequest, schedule_id: UUID) -> HttpResponse:
    return _edit(request, find(visible_sources(Schedule)(request.actor), schedule_id))


@member_view(Role.ADMIN)
def webhook(request: OrgRequest, webhook_id: UUID) -> HttpResponse:
    return _edit(request, find(visible_sources(Webhook)(request.actor), webhook_id))


@member_view(Role.ADMIN)
def mailbox(request: OrgRequest, mailbox_id: UUID) -> HttpResponse:
    return _edit(request, find(visible_sources(Mailbox)(request.actor), mailbox_id))


def _edit(request: OrgRequest, source: Any) -> HttpResponse:
    is_new, back = source._state.adding, redirect(org_url("intake", source.team_id))
    if "delete" in request.POST and not is_new:
        delete_source(actor=request.actor, source=source)
        return back
    form = FORMS[type(source)](posted(request), actor=request.actor, source=source)
    if form.is_valid():
        with refusals_shown_on(form):
            with form.saving():
                saved = save_source(actor=request.actor, source=copy.copy(source), **form.entered)
            if is_new and isinstance(saved, Webhook):
                return page(
                    request,
                    "intake/webhook_made.html",
                    team=source.team,
                    hook=saved,
                    is_own_secret="secret" in form.entered,
                )
            return back
    return page(
        request,
        "intake/form.html",
        team=source.team,
        source=source,
        kind=source._meta.model_name,
        form=form,
        is_new=is_new,
    )
