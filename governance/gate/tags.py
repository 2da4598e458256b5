from django import template

from governance.gate.stops import visible_stops

register = template.Library()
register.simple_tag(visible_stops, name="visible_stops")
