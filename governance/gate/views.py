from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse

from governance.gate import stops
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.pages import OrgRequest
from teamup.members.access import go_back, member_view
from teamup.teams.access import visible_seats, visible_teams


@member_view(Role.ADMIN, post_only=True)
def stop(request: OrgRequest) -> HttpResponse:
    team, seat = (request.POST.get(name) for name in ("team", "seat"))
    stops.stop(
        actor=request.actor,
        team=find(visible_teams(request.actor), team) if team else None,
        seat=find(visible_seats(request.actor), seat) if seat else None,
    )
    return go_back(request)


@member_view(Role.ADMIN, post_only=True)
def stop_lift(request: OrgRequest, stop_id: UUID) -> HttpResponse:
    stops.lift_stop(actor=request.actor, stop=find(stops.visible_stops(request.actor), stop_id))
    messages.success(request, "Resumed. What waited goes on.")
    return go_back(request)
