from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from assembler.agents import changes
from assembler.agents.forms import SeatForm
from assembler.agents.seat_templates import SEAT_TEMPLATES
from governance.actions.registry import actions_of
from governance.gate.verdicts import ALLOWED_RISKS
from governance.insights.replay import autonomy_change, unseen_replay
from governance.proposals.models import Proposal
from skills.library.changes import visible_skills
from teamup.board.models import Stage
from teamup.board.queries import visible_work_items
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.tenancy import current_organization
from teamup.ground.text import scrub
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.ground.web.links import public_link
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import go_back, member_view
from teamup.teams.access import visible_teams
from teamup.teams.changes import delete_seat
from teamup.teams.seat_tokens import issue_seat_token, revoke_seat_token


@member_view(writes=Role.ADMIN)
def seat(request: OrgRequest, seat_id: UUID) -> HttpResponse:
    found = find(changes.seats_with_agents(request.actor), seat_id)
    keys = found.agent.skills if hasattr(found, "agent") else []
    skills = {skill.key: skill for skill in visible_skills(request.actor).filter(key__in=keys)}
    own = actions_of(found)
    if "revoke" in request.POST:
        revoke_seat_token(actor=request.actor, seat=found)
        return redirect(found)
    return page(
        request,
        "agents/seat.html",
        team=found.team,
        seat=found,
        new_token=issue_seat_token(actor=request.actor, seat=found) if "issue" in request.POST else "",
        api_url=public_link(f"/api/v1/orgs/{current_organization().slug}/"),
        skills=[(key, skills.get(key)) for key in keys],
        allowed=[action for action in own if action.risk in ALLOWED_RISKS[found.autonomy]],
        held=[action for action in own if action.risk not in ALLOWED_RISKS[found.autonomy]],
        cards=visible_work_items(request.actor)
        .filter(seat=found)
        .exclude(column__stage=Stage.DONE)
        .order_by("-pk")[:20],
    )


@member_view(Role.ADMIN)
def seat_new(request: OrgRequest, team_id: UUID) -> HttpResponse:
    team = find(visible_teams(request.actor), team_id)
    if request.method == "GET" and "template" not in request.GET:
        return page(request, "agents/templates.html", team=team, templates=SEAT_TEMPLATES.values())
    form = SeatForm(
        posted(request),
        actor=request.actor,
        team=team,
        template=SEAT_TEMPLATES.get(request.GET.get("template", "")),
    )
    if request.GET.get("template") in ("person", "pipeline", "outside_agent"):
        form.initial["kind"] = request.GET["template"]
    if form.is_valid():
        with refusals_shown_on(form):
            return redirect(changes.add_seat(actor=request.actor, team=team, **form.seat_fields()))
    return page(request, "agents/form.html", team=team, form=form)


@member_view(Role.ADMIN)
def seat_edit(request: OrgRequest, seat_id: UUID) -> HttpResponse:
    found = find(changes.seats_with_agents(request.actor), seat_id)
    form = SeatForm(posted(request), actor=request.actor, team=found.team, seat=found)
    if form.is_valid():
        autonomy = form.cleaned_data["autonomy"]
        if autonomy != found.autonomy and Proposal.objects.filter(seat=found).exists():
            replay = unseen_replay(
                actor=request.actor,
                change=autonomy_change(found, autonomy),
                seen_id=request.POST.get("replay"),
            )
            if replay:
                return page(
                    request, "agents/form.html", team=found.team, seat=found, form=form, replay=replay
                )
        with refusals_shown_on(form):
            return redirect(changes.change_seat(actor=request.actor, seat=found, **form.seat_fields()))
    return page(request, "agents/form.html", team=found.team, seat=found, form=form)


@member_view(Role.ADMIN, post_only=True)
def seat_pin(request: OrgRequest, seat_id: UUID) -> HttpResponse:
    found = find(changes.seats_with_agents(request.actor).filter(agent__isnull=False), seat_id)
    key, number = scrub(request.POST.get("key", "")), request.POST.get("version", "")
    pins = {
        name: pinned
        for name, pinned in found.agent.pinned_skills.items()
        if name != key and name in found.agent.skills
    }
    changes.change_seat(
        actor=request.actor,
        seat=found,
        agent={"pinned_skills": pins | ({key: int(number[:9])} if number.isdecimal() else {})},
    )
    messages.success(request, "Saved.")
    return go_back(request)


@member_view(Role.ADMIN, post_only=True)
def seat_delete(request: OrgRequest, seat_id: UUID) -> HttpResponse:
    found = find(changes.seats_with_agents(request.actor), seat_id)
    delete_seat(actor=request.actor, seat=found)
    messages.success(request, f"The seat {found.name} is deleted.")
    return redirect(found.team)
