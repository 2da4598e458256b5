"""The switch of the OpenAI door, under Settings."""

from django.http import HttpResponse

from assembler.door.switch import set_door
from teamup.ground.models import Role
from teamup.ground.web.pages import OrgRequest
from teamup.members.access import go_back, member_view


@member_view(Role.ADMIN, post_only=True)
def door_switch(request: OrgRequest) -> HttpResponse:
    set_door(actor=request.actor, is_open="open" in request.POST)
    return go_back(request)
