"""Each kind of inbox item brings `templates/inbox/kinds/KIND.html`, with a row and a detail partial."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse

from governance.inbox.models import InboxItem
from teamup.ground.web.pages import OrgRequest


@dataclass(frozen=True)
class Next:
    """What a detail returns after a POST that dealt with its item."""

    # Where the bar that follows a decision is loaded from.
    bar_url: str = ""


Shown = dict[str, Any] | HttpResponse | Next
Detail = Callable[[OrgRequest, InboxItem], Shown]
details: dict[str, Detail] = {}


def register_inbox_kind(kind: str, detail: Detail) -> None:
    details[kind] = detail
