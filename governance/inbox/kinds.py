"""Each kind of inbox item brings `templates/inbox/kinds/KIND.html`, with a row and a detail partial."""

from collections.abc import Callable
from typing import Any

from django.http import HttpResponse

from governance.inbox.models import InboxItem
from teamup.ground.web.pages import OrgRequest

# Returns the detail's context. After a POST that settled the item, it returns where to go next instead.
Detail = Callable[[OrgRequest, InboxItem], dict[str, Any] | HttpResponse]
details: dict[str, Detail] = {}


def inbox_kind(kind: str) -> Callable[[Detail], Detail]:
    def register(detail: Detail) -> Detail:
        details[kind] = detail
        return detail

    return register
