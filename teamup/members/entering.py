"""Which of their organizations a person can enter now, and what keeps them out of the others."""

from dataclasses import dataclass
from uuid import UUID

from django.db import models

from teamup.ground.db.prepared import prepared
from teamup.ground.models import Organization, User
from teamup.members.models import Membership
from teamup.members.two_factor import lacks_second_factor

# In the session: the page that someone asked for when they were sent to set up a second factor.
PAGE_AFTER_TWO_FACTOR = "page after two-factor"


class Obstacle(models.TextChoices):
    SUSPENDED = "suspended", "Suspended"
    TWO_FACTOR = "two_factor", "Needs two-factor"


@dataclass(frozen=True)
class Entrance:
    organization: Organization
    obstacle: Obstacle | None


def obstacle_to(organization: Organization, user: User) -> Obstacle | None:
    if organization.suspension:
        return Obstacle.SUSPENDED
    return Obstacle.TWO_FACTOR if lacks_second_factor(organization, user) else None


@prepared
def _memberships_of(user_id: UUID) -> models.QuerySet[Membership]:
    return Membership.before_tenant.filter(user=user_id).select_related("organization").order_by("pk")


def entrances_of(user: User) -> list[Entrance]:
    """In the order in which they were joined."""
    memberships = _memberships_of.all(user.pk)
    return [Entrance(one.organization, obstacle_to(one.organization, user)) for one in memberships]


def home_organization(user: User) -> Organization | None:
    """The first that is open to them, or else one that they can open themselves, or else a suspended one."""
    preferred = [None, Obstacle.TWO_FACTOR, Obstacle.SUSPENDED]
    best = min(entrances_of(user), key=lambda one: preferred.index(one.obstacle), default=None)
    return best.organization if best else None
