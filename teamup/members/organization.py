"""An organization's own settings."""

from dataclasses import dataclass
from functools import cache
from typing import TypedDict, Unpack
from zoneinfo import available_timezones

from django.db import transaction

from teamup.ground.actors import Actor
from teamup.ground.errors import Invalid
from teamup.ground.events import emit
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.rows import apply
from teamup.ground.tenancy import current_organization
from teamup.members.two_factor import has_second_factor


@dataclass(frozen=True)
class TimeZoneChanged:
    pass


class OrganizationFields(TypedDict, total=False):
    name: str
    time_zone: str
    requires_two_factor: bool


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


@transaction.atomic
def update_organization(*, actor: Actor, **changes: Unpack[OrganizationFields]) -> None:
    actor.require(Role.ADMIN)
    organization = current_organization()
    if changes.get("time_zone", "UTC") not in time_zones():
        raise Invalid.field("time_zone", "Give a name such as Europe/Berlin.")
    if (
        changes.get("requires_two_factor")
        and actor.user
        and actor.kind == "person"
        and not has_second_factor(actor.user)
    ):
        raise Invalid.field("requires_two_factor", "Set up your own second factor first, under Your account.")
    if "time_zone" in (changed := apply(organization, changes)):
        emit(TimeZoneChanged())
    if changed:
        record(
            actor,
            "organization.changed",
            organization,
            changes={name: getattr(organization, name) for name in changed},
        )
