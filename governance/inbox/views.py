from typing import Any
from uuid import UUID

from django.http import HttpResponse

from governance.inbox.items import visible_items, waiting_for
from governance.inbox.kinds import details
from governance.inbox.models import InboxItem
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.pages import OrgRequest, newest_page, page
from teamup.members.access import member_view

MAX_ROWS = 100


@member_view()
def inbox(request: OrgRequest) -> HttpResponse:
    listing = _listing(request, decided=request.GET.get("show") == "decided")
    first = listing["items"][0] if listing["items"] else None
    return _show(request, listing, first, is_chosen=False)


@member_view(writes=Role.MEMBER)
def inbox_item(request: OrgRequest, inbox_item_id: UUID) -> HttpResponse:
    item = find(visible_items(request.actor), inbox_item_id)
    decided = request.GET["show"] == "decided" if "show" in request.GET else not item.is_open
    return _show(request, _listing(request, decided=decided), item, is_chosen=True)


@member_view()
def inbox_count(request: OrgRequest) -> HttpResponse:
    return page(request, "inbox/count.html")


def _listing(request: OrgRequest, *, decided: bool) -> dict[str, Any]:
    if decided:
        items, older = newest_page(
            request, visible_items(request.actor).filter(status=InboxItem.Status.CLOSED)
        )
        return {"items": items, "older": older, "decided": True}
    # Oldest first, so that new items arrive below the one being read.
    waiting = waiting_for(request.actor).select_related("team", "work_item__team").order_by("pk")
    items = list(waiting[:MAX_ROWS])
    return {"items": items, "more": waiting.count() - MAX_ROWS if len(items) == MAX_ROWS else 0}


def _show(request: Any, listing: dict[str, Any], item: InboxItem | None, *, is_chosen: bool) -> HttpResponse:
    list_url = f"{item.get_absolute_url() if item else request.path}?show=waiting"
    context = {**listing, "item": item, "is_chosen": is_chosen, "list_url": list_url}
    only_the_list = request.htmx and request.htmx.target == "live-items"
    if only_the_list and item and not is_chosen:
        # The inbox was empty when it was opened, so it has no pane to show this in.
        return HttpResponse(headers={"HX-Refresh": "true"})
    if item and not only_the_list and (is_chosen or request.method != "POST"):
        detail = details[item.kind](request, item)
        if isinstance(detail, HttpResponse):
            return detail
        context |= {**detail, "detail_template": f"inbox/kinds/{item.kind}.html#detail"}
    return page(request, "inbox/inbox.html", **context)
