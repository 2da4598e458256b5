from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from teamup.ground.errors import Conflict
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.edits import SHOWN_FIELD, EditForm
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import member_view
from teamup.members.changes import visible_members
from teamup.teams import changes
from teamup.teams.access import visible_seats, visible_team_members, visible_teams


class TeamForm(EditForm):
    name = forms.CharField(max_length=100)
    description = forms.CharField(max_length=500, required=False, help_text="Its agents are told this too.")
    key = forms.CharField(max_length=8, required=False, help_text="Starts each card's key, as in PRO-12.")
    is_private = forms.BooleanField(
        label="Private", required=False, help_text="Only its people and the admins see it."
    )


class PlaceForm(EditForm):
    """One row of a team's people."""

    is_reviewer = forms.BooleanField(label="Reviews", required=False)


@member_view(Role.ADMIN)
def team_new(request: OrgRequest) -> HttpResponse:
    form = TeamForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            return redirect(changes.create_team(actor=request.actor, **form.cleaned_data))
    return page(request, "teams/new.html", form=form)


@member_view()
def team(request: OrgRequest, team_id: UUID) -> HttpResponse:
    found = find(visible_teams(request.actor), team_id)
    people = visible_team_members(request.actor).filter(team=found).order_by("member__user__name")
    return page(
        request,
        "teams/team.html",
        team=found,
        seats=list(visible_seats(request.actor).filter(team=found).order_by("pk")),
        people=[(place, PlaceForm(row=place)) for place in people],
        others=visible_members(request.actor).exclude(pk__in=people.values("member")).order_by("user__name"),
    )


@member_view(Role.ADMIN)
def team_settings(request: OrgRequest, team_id: UUID) -> HttpResponse:
    found = find(visible_teams(request.actor), team_id)
    form = TeamForm(posted(request), row=found)
    if form.is_valid():
        with refusals_shown_on(form), form.saving():
            changes.update_team(actor=request.actor, team=found, **form.changes)
            messages.success(request, "Saved.")
            return redirect(request.path)
    return page(request, "teams/settings.html", team=found, form=form)


@member_view(Role.ADMIN, post_only=True)
def team_delete(request: OrgRequest, team_id: UUID) -> HttpResponse:
    changes.delete_team(actor=request.actor, team=find(visible_teams(request.actor), team_id))
    messages.success(request, "The team is deleted.")
    return redirect(org_url("organization"))


@member_view(Role.ADMIN, post_only=True)
def team_people(request: OrgRequest, team_id: UUID) -> HttpResponse:
    found = find(visible_teams(request.actor), team_id)
    member = find(visible_members(request.actor), request.POST.get("member"))
    place = visible_team_members(request.actor).filter(team=found, member=member).first()
    if place and "is_adding" in request.POST:
        raise Conflict(f"Someone put {member} on this team meanwhile, so nothing was changed.")
    if place is None and SHOWN_FIELD in request.POST:
        raise Conflict(f"Someone took {member} off this team meanwhile, so nothing was changed.")
    form = PlaceForm(request.POST, row=place)
    # A box has two states, so two people who both change it agree.
    if form.is_valid() and form.changes:
        with form.saving():
            changes.put_on_team(actor=request.actor, team=found, member=member, **form.changes)
    return redirect(found)


@member_view(Role.ADMIN, post_only=True)
def team_member_remove(request: OrgRequest, team_member_id: UUID) -> HttpResponse:
    place = find(visible_team_members(request.actor), team_member_id)
    changes.take_off_team(actor=request.actor, place=place)
    return redirect(place.team)
