"""The edge where a page request enters its tenant."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme

from teamup.ground.actors import Actor
from teamup.ground.admission import admit_request
from teamup.ground.clock import organization_zone
from teamup.ground.errors import Conflict, Invalid, Refused
from teamup.ground.models import Role
from teamup.ground.tenancy import tenant_scope
from teamup.ground.web.failures import failure, not_found
from teamup.ground.web.links import org_url
from teamup.members.models import Membership
from teamup.members.two_factor import lacks_second_factor

View = Callable[..., HttpResponseBase]


def member_view(
    role: str = Role.VIEWER, *, writes: str = "", post_only: bool = False
) -> Callable[[View], View]:
    """`role` is the least role that may open the view, and `writes` the least that may post to it."""

    def decorate(view: View) -> View:
        @wraps(view)
        def enter(request: Any, org: str, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                if request.htmx:
                    return HttpResponse(status=401, headers={"HX-Redirect": reverse("account_login")})
                return redirect_to_login(request.get_full_path())
            memberships = Membership.before_tenant.select_related("organization")
            membership = memberships.filter(organization__slug=org, user=request.user).first()
            if membership is None:
                return not_found(request)
            if request.method not in (("POST",) if post_only else ("GET", "HEAD", "POST")):
                return failure(request, 405, "method_not_allowed", "This address can't be opened that way.")
            if lacks_second_factor(membership.organization, request.user):
                if request.htmx:
                    return HttpResponse(status=401, headers={"HX-Redirect": reverse("mfa_activate_totp")})
                messages.info(
                    request, f"{membership.organization} requires two-factor sign-in. Set it up to go on."
                )
                return redirect("mfa_activate_totp")
            request.actor = Actor.person(request.user, membership.role)
            with tenant_scope(membership.organization), timezone.override(organization_zone()):
                try:
                    admit_request(membership.organization, f"pages of {request.actor.label}")
                    request.actor.require(writes if writes and request.method == "POST" else role)
                    response = view(request, **kwargs)
                except Refused as refusal:
                    response = _present(request, refusal)
            add_never_cache_headers(response)
            return response

        return enter

    return decorate


def go_back(request: Any, fallback: str = "") -> HttpResponse:
    previous = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(previous, {request.get_host()})
    return redirect(previous if is_ours else fallback or org_url("organization"))


def _present(request: Any, refusal: Refused) -> HttpResponse:
    if isinstance(refusal, Invalid | Conflict) and request.method == "POST" and not request.htmx:
        # A button with no form of its own was refused: say why on the page that it was on.
        messages.error(request, refusal.message)
        return go_back(request)
    if refusal.status == 404:
        return not_found(request)
    return failure(request, refusal.status, refusal.code, refusal.message, refusal.headers)
