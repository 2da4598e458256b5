import copy
import re
from typing import Any, cast
from urllib.parse import urlencode
from uuid import UUID

from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect

from governance.inbox import items
from governance.inbox.kinds import Next, details
from governance.inbox.listing import InboxFilters, Listing
from governance.inbox.models import InboxItem
from teamup.ground.models import Role
from teamup.ground.rows import find
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, newest_page, page
from teamup.members.access import member_view

_PANE, _LIST = "live-detail", "live-items"


@member_view()
def inbox(request: OrgRequest) -> HttpResponse:
    listing = Listing(request.actor, request.GET)
    is_history = request.GET.get("show") == "decided"
    return _show(_as_get(request), listing, None, is_history=is_history, is_chosen=False)


@member_view(writes=Role.MEMBER)
def inbox_item(request: OrgRequest, inbox_item_id: UUID) -> HttpResponse:
    item = find(items.visible_items(request.actor), inbox_item_id)
    is_history = (
        request.GET["show"] == "decided"
        if "show" in request.GET
        else not item.is_open and request.method != "POST"
    )
    return _show(request, Listing(request.actor, request.GET), item, is_history=is_history, is_chosen=True)


@member_view(Role.MEMBER, post_only=True)
def inbox_claim(request: OrgRequest, inbox_item_id: UUID) -> HttpResponse:
    item = find(items.visible_items(request.actor), inbox_item_id)
    items.claim(actor=request.actor, item=item, is_mine=item.claimant != request.actor.user)
    item.refresh_from_db()
    return page(request, "inbox/state.html", item=item)


@member_view()
def inbox_count(request: OrgRequest) -> HttpResponse:
    return page(request, "inbox/count.html")


def _show(
    request: Any, listing: Listing, item: InboxItem | None, *, is_history: bool, is_chosen: bool
) -> HttpResponse:
    wanted = request.htmx.target if request.htmx else None
    context: dict[str, Any] = {"listing": listing, "decided": is_history, "is_chosen": is_chosen}
    if wanted != _PANE:
        context |= _rows(request, listing, item, is_history)
        item = item or (context["items"][0] if context["items"] and wanted != _LIST else None)
    if item and wanted != _LIST:
        detail = details[item.kind](request, item)
        if isinstance(detail, Next):
            following = listing.after(item)
            if wanted != _PANE:
                query = listing.filters | ({"bar": detail.bar_url} if detail.bar_url else {})
                return redirect(
                    (following.get_absolute_url() if following else org_url("inbox"))
                    + f"?{urlencode(query)}" * bool(query)
                )
            # The next item comes in the same reply, which saves a round trip.
            context |= {"settled": item, "bar_url": detail.bar_url}
            item, request = following, _as_get(request)
            detail = details[item.kind](request, item) if item else {}
        if not isinstance(detail, dict):
            return cast(HttpResponse, detail)
        context |= detail
    if wanted is None:
        context["filters"] = InboxFilters(request.GET, actor=request.actor)
        bar_url = request.GET.get("bar", "")
        context["bar_url"] = (
            bar_url if re.fullmatch(rf"{org_url('organization')}reviews/[\w-]+/", bar_url) else ""
        )
    return page(request, "inbox/inbox.html", item=item, **context)


def _rows(request: OrgRequest, listing: Listing, item: InboxItem | None, is_history: bool) -> dict[str, Any]:
    if not is_history:
        return listing.rows(item)
    closed = listing.filtered(items.visible_items(request.actor)).filter(status=InboxItem.Status.CLOSED)
    found, older = newest_page(request, closed)
    return {"items": found, "older": older}


def _as_get(request: Any) -> Any:
    """What was posted was meant for another item."""
    fresh = copy.copy(request)
    fresh.method, fresh.POST = "GET", QueryDict()
    return fresh
