from django import template

from governance.gate.stops import visible_stops
from governance.gate.wording import rule_label, verdict_label

register = template.Library()
register.simple_tag(visible_stops, name="visible_stops")
register.filter(rule_label)
register.filter(verdict_label)
