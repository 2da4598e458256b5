from django import template

from assembler.agents.changes import seats_with_agents
from assembler.agents.pin_form import PinForm, published_numbers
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


@register.simple_tag
def pin_forms(actor: Actor, skill_key: str) -> list[PinForm]:
    """One for each seat that uses the skill."""
    numbers = published_numbers(skill_key)
    forms = []
    for seat, _ in seats_using(actor, skill_key):
        form = PinForm(None, agent=seat.agent, key=skill_key, numbers=numbers)
        form.fields["version"].disabled = not actor.is_admin
        form.fields["version"].widget.attrs["data-submit-on-change"] = True
        forms.append(form)
    return forms
