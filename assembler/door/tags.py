from django import template

from assembler.door.switch import is_door_open

register = template.Library()
register.simple_tag(is_door_open)
