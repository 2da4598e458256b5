from django import template

from governance.lookups.changes import visible_lookups
from governance.lookups.models import Lookup
from teamup.ground.actors import Actor

register = template.Library()


@register.simple_tag
def lookups_for(actor: Actor, action_name: str = "") -> list[Lookup]:
    lookups = visible_lookups(actor).defer("sample").order_by("action", "pk")
    return list(lookups.filter(action=action_name) if action_name else lookups)
