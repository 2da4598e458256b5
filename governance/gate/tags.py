from django import template

from governance.actions.on_pages import action_on_page
from governance.gate.models import Stop, Total
from governance.gate.shortfalls import limit_in_words
from governance.gate.stops import visible_stops
from governance.gate.wording import rule_label, verdict_label
from teamup.ground.actors import Actor
from teamup.ground.db.prepared import prepared

register = template.Library()
register.filter(rule_label)
register.filter(verdict_label)
_stops = prepared(visible_stops)


@register.simple_tag(name="visible_stops")
def stops_in_force(actor: Actor) -> list[Stop]:
    return _stops.all(actor)


@register.simple_tag(takes_context=True)
def total_in_words(context: template.Context, total: Total, action_name: str) -> str:
    action = action_on_page(action_name, context)
    return limit_in_words(total, action.formats if action else {})
