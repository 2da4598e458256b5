from typing import Any

from django.conf import settings
from django.urls import reverse

from teamup.ground.tenancy import current_organization


def org_url(name: str, *args: Any) -> str:
    """The path of a page in the organization that is in scope."""
    return reverse(name, args=[current_organization().slug, *args])


def public_link(path: str) -> str:
    return settings.TEAMUP_PUBLIC_URL + path
