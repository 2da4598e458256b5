from django import template

from assembler.agents.changes import seats_with_agents
from teamup.ground.actors import Actor
from teamup.teams.models import Seat

register = template.Library()


@register.simple_tag
def seats_using(actor: Actor, skill_key: str) -> list[tuple[Seat, int | None]]:
    """Each with the version that it pins, if it does."""
    seats = seats_with_agents(actor).filter(agent__isnull=False).order_by("name")
    return [
        (seat, seat.agent.pinned_skills.get(skill_key)) for seat in seats if skill_key in seat.agent.skills
    ]
