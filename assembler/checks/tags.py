from django import template

from assembler.checks.changes import visible_checks
from assembler.checks.models import Check
from teamup.ground.actors import Actor

register = template.Library()


@register.simple_tag
def all_checks(actor: Actor) -> list[Check]:
    return list(visible_checks(actor).defer("instructions").order_by("name"))
