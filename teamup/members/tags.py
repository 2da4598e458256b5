from django import template

from teamup.ground.models import Organization, User
from teamup.members import accounts
from teamup.members.models import Membership

register = template.Library()
register.simple_tag(accounts.needs_first_operator, name="needs_first_operator")


@register.simple_tag
def organizations_of(user: User) -> list[Organization]:
    memberships = Membership.before_tenant.filter(user=user).select_related("organization")
    return [membership.organization for membership in memberships.order_by("organization__name")]
