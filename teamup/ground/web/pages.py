"""What views share."""

from typing import Any, TypeVar

from django.conf import settings
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.middleware import HtmxDetails

from teamup.ground.actors import Actor
from teamup.ground.errors import Missing
from teamup.ground.ids import parse_id
from teamup.ground.tenancy import scoped_organization

M = TypeVar("M", bound=Model)
PAGE_SIZE = 50


class OrgRequest(HttpRequest):
    """A request from a member, inside their organization's scope."""

    actor: Actor
    htmx: HtmxDetails


def page_context(request: HttpRequest) -> dict[str, Any]:
    return {
        "actor": getattr(request, "actor", None),
        "organization": scoped_organization(),
        "single_sign_on": settings.TEAMUP_OIDC_NAME,
        "is_sign_up_open": settings.TEAMUP_OPEN_SIGNUP,
        "sends_mail": settings.TEAMUP_SENDS_MAIL,
        "upload_limit": settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    }


def page(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    """The page, or for htmx the partial that has the name of its target."""
    htmx = getattr(request, "htmx", None)
    if htmx and htmx.target and htmx.target.startswith("live-"):
        template = f"{template}#{htmx.target}"
    return render(request, template, context)


def newest_page(request: HttpRequest, rows: QuerySet[M]) -> tuple[list[M], str]:
    """One page, newest first, and the query string of the next one if there is more."""
    if before := parse_id(request.GET.get("before")):
        rows = rows.filter(pk__lt=before)
    return cut_page(request, list(newest_first(rows)))


def newest_first(rows: QuerySet[M]) -> QuerySet[M]:
    """One page and one row, which tells `cut_page` that there is more."""
    return rows.order_by("-pk")[: PAGE_SIZE + 1]


def cut_page(request: HttpRequest, found: list[M]) -> tuple[list[M], str]:
    if len(found) <= PAGE_SIZE:
        return found, ""
    query = request.GET.copy()
    query["before"] = str(found[PAGE_SIZE - 1].pk)
    return found[:PAGE_SIZE], f"?{query.urlencode()}"


def versions_context(request: HttpRequest, rows: QuerySet[Any]) -> dict[str, Any]:
    """All versions, the one that `?version=` asks for (or else the latest), and the one before that."""
    versions = list(rows.order_by("-number"))
    wanted = request.GET.get("version") or str(versions[0].number)
    shown = next((version for version in versions if str(version.number) == wanted), None)
    if shown is None:
        raise Missing
    previous = next((version for version in versions if version.number < shown.number), None)
    return {"versions": versions, "shown": shown, "previous": previous}
