"""The edge where a page request enters its tenant."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import resolve, reverse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers

from teamup.ground.actors import Actor
from teamup.ground.admission import admit_request
from teamup.ground.clock import organization_zone
from teamup.ground.db.prepared import prepared
from teamup.ground.errors import Conflict, Invalid, Refused
from teamup.ground.models import Organization, Role, User
from teamup.ground.tenancy import tenant_scope
from teamup.ground.web.failures import failure, not_found, previous_page
from teamup.ground.web.links import org_url
from teamup.members.entering import PAGE_AFTER_TWO_FACTOR, Obstacle, obstacle_to
from teamup.members.models import Membership

View = Callable[..., HttpResponseBase]


@prepared
def _membership(slug: str, user_id: UUID) -> QuerySet[Membership]:
    return Membership.before_tenant.select_related("organization").filter(
        organization__slug=slug, user=user_id
    )


@prepared
def _active_membership(organization_id: UUID, user_id: UUID) -> QuerySet[Membership]:
    memberships = Membership.before_tenant.filter(
        organization=organization_id, user=user_id, user__is_active=True
    )
    return memberships.select_related("organization", "user")


def actor_who_can_enter(organization: Organization, user: User) -> Actor | None:
    """As everything stands now, for a stream that outlasts its request."""
    membership = _active_membership.first(organization.pk, user.pk)
    if membership is None or obstacle_to(membership.organization, membership.user):
        return None
    return Actor.person(membership.user, membership.role, reads_journal=membership.reads_journal)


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
            membership = _membership.first(org, request.user.pk)
            if membership is None:
                return not_found(request)
            if request.method not in (("POST",) if post_only else ("GET", "HEAD", "POST")):
                return failure(request, 405, "method_not_allowed", "This address can't be opened that way.")
            if obstacle_to(membership.organization, request.user) == Obstacle.TWO_FACTOR:
                return _ask_for_second_factor(request, membership.organization)
            request.actor = Actor.person(
                request.user, membership.role, reads_journal=membership.reads_journal
            )
            with tenant_scope(membership.organization), timezone.override(organization_zone()):
                try:
                    admit_request(membership.organization, f"pages of {request.actor.label}")
                    request.actor.require(writes if writes and request.method == "POST" else role)
                    response = view(request, **kwargs)
                except Refused as refusal:
                    response = _present(request, refusal)
            add_never_cache_headers(response)
            return response

        enter.least_role = role  # type: ignore[attr-defined]
        return enter

    return decorate


def role_opens(actor: Actor, path: str) -> bool:
    """Whether the actor's role is enough for the page at this path."""
    return actor.has(resolve(path).func.least_role)  # type: ignore[attr-defined]


def go_back(request: Any, fallback: str = "") -> HttpResponse:
    return redirect(previous_page(request) or fallback or org_url("organization"))


def _ask_for_second_factor(request: Any, organization: Organization) -> HttpResponse:
    if request.htmx:
        return HttpResponse(status=401, headers={"HX-Redirect": reverse("mfa_activate_totp")})
    if request.method == "GET":
        request.session[PAGE_AFTER_TWO_FACTOR] = request.get_full_path()
    messages.info(request, f"{organization} requires two-factor sign-in. Set it up to go on.")
    return redirect("mfa_activate_totp")


def _present(request: Any, refusal: Refused) -> HttpResponse:
    if isinstance(refusal, Invalid | Conflict) and request.method == "POST" and not request.htmx:
        # A button with no form of its own was refused: say why on the page that it was on.
        messages.error(request, refusal.for_people)
        return go_back(request)
    if refusal.status == 404:
        return not_found(request)
    return failure(request, refusal.status, refusal.code, refusal.for_people, refusal.headers)
