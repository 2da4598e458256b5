from uuid import UUID

from django import template
from django.db.models import QuerySet
from django.utils.html import format_html
from django.utils.safestring import SafeString

from teamup.ground.actors import Actor
from teamup.ground.db.prepared import prepared
from teamup.ground.web.tags import icon, initials
from teamup.teams.access import visible_teams
from teamup.teams.models import Seat, Team

register = template.Library()
_SEAT_ICONS = {"agent": "bot", "outside_agent": "cable", "pipeline": "workflow"}


@register.simple_tag
def seat_avatar(seat: Seat) -> SafeString:
    """A person's initials, an icon for what else fills the seat, or nothing for an empty one."""
    kind = seat.kind
    face = ""
    if kind == "person":
        face = initials(seat.member)
    elif kind in _SEAT_ICONS:
        face = icon(_SEAT_ICONS[kind])
    return format_html('<span class="avatar {}" aria-hidden="true">{}</span>', kind, face)


@prepared
def teams_by_name(actor: Actor) -> QuerySet[Team]:
    return visible_teams(actor).order_by("name")


@register.simple_tag
def teams_of(actor: Actor) -> list[Team]:
    return teams_by_name.all(actor)


@prepared
def _first_agents(team_id: UUID) -> QuerySet[Seat]:
    return Seat.objects.filter(team=team_id, filler=Seat.Filler.AGENT).order_by("slug")[:8]


@register.simple_tag
def mentionable(team: Team) -> list[Seat]:
    return _first_agents.all(team.pk)
