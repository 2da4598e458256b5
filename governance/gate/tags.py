from django import template

from governance.gate.models import Stop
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
