import copy
import re
from typing import Any, cast
from urllib.parse import urlencode
from uuid import UUID

from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect

from governance.inbox import items
from governance.inbox.kinds import Next, Shown, details
from governance.inbox.listing import InboxFilters, Listing
from governance.inbox.models import InboxItem
from teamup.ground.models import Role
from teamup.ground.rows import finder
from teamup.ground.web.links import org_url
from teamup.ground.web.pages import OrgRequest, page
from teamup.members.access import member_view

_PANE = "live-detail"
_LIST = "live-items"
_TYPED_FIELDS = ("note", "answer")
_find_item = finder(items.visible_items)


@member_view()
def inbox(request: OrgRequest) -> HttpResponse:
    listing = Listing(request.actor, request.GET)
    is_history = request.GET.get("show") == "decided"
    return _show(_as_get(request), listing, None, is_history=is_history, is_chosen=False)


@member_view(writes=Role.MEMBER)
def inbox_item(request: OrgRequest, inbox_item_id: UUID) -> HttpResponse:
    item = _find_item(request.actor, inbox_item_id)
    is_history = (
        request.GET["show"] == "decided"
        if "show" in request.GET
        else not item.is_open and request.method != "POST"
    )
    return _show(request, Listing(request.actor, request.GET), item, is_history=is_history, is_chosen=True)


@member_view(Role.MEMBER, post_only=True)
def inbox_claim(request: OrgRequest, inbox_item_id: UUID) -> HttpResponse:
    item = _find_item(request.actor, inbox_item_id)
    wanted = request.POST.get("claim")
    is_mine = wanted == "take" if wanted else item.claimant != request.actor.user
    items.claim(actor=request.actor, item=item, is_mine=is_mine)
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
        context |= listing.decided(request.GET.get("before")) if is_history else listing.rows(item)
        item = item or (context["items"][0] if context["items"] and wanted != _LIST else None)
    if item and wanted != _LIST:
        detail = _detail(request, item)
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


def _detail(request: OrgRequest, item: InboxItem) -> Shown:
    """The item's own detail. A post that comes after the item was closed never reaches its kind."""
    if request.method != "POST":
        return details[item.kind](request, item)
    if item.is_open:
        detail = details[item.kind](request, item)
        if not isinstance(detail, dict):
            return detail
        # The post was refused, perhaps because a colleague was quicker.
        item.refresh_from_db()
        if item.is_open:
            return detail
    detail = details[item.kind](_as_get(request), item)
    assert isinstance(detail, dict)
    return detail | {"came_too_late": True, "unsaved_texts": _typed_texts(request.POST)}


def _typed_texts(posted: QueryDict) -> list[str]:
    names = [name for name in posted if name in _TYPED_FIELDS]
    if posted.get("decision") == "edit":
        names = [name for name in posted if name.startswith("argument-")] + names
    return [text for name in names if (text := str(posted[name]).strip())]


def _as_get(request: Any) -> Any:
    """What was posted was meant for another item."""
    fresh = copy.copy(request)
    fresh.method, fresh.POST = "GET", QueryDict()
    return fresh
