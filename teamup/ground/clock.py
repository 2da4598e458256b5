"""Dates as the organization in scope counts them."""

from datetime import date
from zoneinfo import ZoneInfo

from django.utils import timezone

from teamup.ground.tenancy import current_organization


def organization_zone() -> ZoneInfo:
    return ZoneInfo(current_organization().time_zone)


def organization_today() -> date:
    return timezone.localdate(timezone=organization_zone())
