from django import template
from django.db.models import QuerySet

from teamup.ground.actors import Actor
from teamup.teams.access import visible_teams
from teamup.teams.models import Seat, Team

register = template.Library()


@register.simple_tag
def teams_of(actor: Actor) -> QuerySet[Team]:
    return visible_teams(actor).order_by("name")


@register.simple_tag
def mentionable(team: Team) -> QuerySet[Seat]:
    return team.seats.filter(filler=Seat.Filler.AGENT).order_by("slug")[:8]
