from functools import lru_cache
from typing import Any
from uuid import UUID

from django.conf import settings
from django.urls import reverse

from teamup.ground.tenancy import current_organization

_ANY_ID = UUID(int=2**128 - 1)


def org_url(name: str, *args: Any) -> str:
    """The path of a page in the organization that is in scope."""
    if len(args) == 1 and isinstance(args[0], UUID):
        return _path(current_organization().slug, name, _ANY_ID).replace(str(_ANY_ID), str(args[0]))
    return _path(current_organization().slug, name, *args)


@lru_cache(maxsize=4096)
def _path(slug: str, name: str, *args: Any) -> str:
    """A list has a link in each row, and reversing one is slow."""
    return reverse(name, args=[slug, *args])


def public_link(path: str) -> str:
    return settings.TEAMUP_PUBLIC_URL + path
