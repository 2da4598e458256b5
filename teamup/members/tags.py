from django import template

from teamup.ground.models import Organization, User
from teamup.members import accounts, entering

register = template.Library()
register.simple_tag(accounts.needs_first_operator, name="needs_first_operator")


@register.simple_tag
def entrances_of(user: User) -> list[entering.Entrance]:
    return sorted(entering.entrances_of(user), key=lambda one: one.organization.name.casefold())


@register.simple_tag
def organizations_requiring_two_factor(user: User) -> list[Organization]:
    return [one.organization for one in entrances_of(user) if one.organization.requires_two_factor]
