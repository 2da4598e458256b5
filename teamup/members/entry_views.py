"""Pages for someone who is not inside an organization yet."""

from typing import Any, cast

from allauth.core import ratelimit
from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from teamup.ground.actors import Actor
from teamup.ground.errors import Missing
from teamup.ground.models import Organization, Role, User
from teamup.ground.tenancy import tenant_scope
from teamup.ground.web.failures import failure
from teamup.ground.web.forms import posted, refusals_shown_on
from teamup.members import accounts, invitations
from teamup.members.changes import create_organization
from teamup.members.entering import PAGE_AFTER_TWO_FACTOR, home_organization
from teamup.members.forms import AccountForm, JoinForm, NameForm, SetupForm
from teamup.members.two_factor import has_second_factor


@login_required
def home(request: Any) -> HttpResponse:
    if PAGE_AFTER_TWO_FACTOR in request.session and has_second_factor(request.user):
        return redirect(request.session.pop(PAGE_AFTER_TWO_FACTOR))
    if organization := home_organization(request.user):
        return redirect("organization", organization.slug)
    return (
        redirect("organization_new")
        if request.user.is_operator or settings.TEAMUP_OPEN_SIGNUP
        else render(request, "members/no_organization.html")
    )


@never_cache
def setup(request: HttpRequest, token: str) -> HttpResponse:
    form = SetupForm(posted(request))
    try:
        accounts.check_setup_token(token)
        if form.is_valid():
            with refusals_shown_on(form):
                fields = dict(form.cleaned_data)
                name = fields.pop("organization")
                with transaction.atomic():
                    user = accounts.create_first_operator(token=token, **fields)
                    organization = create_organization(actor=Actor.operator(user), name=name, owner=user)
                login(request, user)
                return redirect("organization", organization.slug)
    except Missing:
        return failure(request, 404, "not_found", "This set-up link has been used, or is incomplete.")
    return render(request, "members/setup.html", {"form": form})


@never_cache
def sign_up(request: HttpRequest) -> HttpResponse:
    if not settings.TEAMUP_OPEN_SIGNUP:
        return failure(
            request, 404, "not_found", "Accounts here are made by invitation. Ask an admin for one."
        )
    if refusal := ratelimit.consume_or_429(request, action="signup"):
        return cast(HttpResponse, refusal)
    form = SetupForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            fields = dict(form.cleaned_data)
            name = fields.pop("organization")
            with transaction.atomic():
                user = accounts.sign_up(**fields)
                organization = create_organization(actor=Actor.operator(user), name=name, owner=user)
            login(request, user)
            return redirect("organization", organization.slug)
    return render(request, "members/sign_up.html", {"form": form})


@login_required
def organization_new(request: Any) -> HttpResponse:
    if not (request.user.is_operator or settings.TEAMUP_OPEN_SIGNUP):
        return failure(request, 403, "forbidden", "Only an operator can create an organization.")
    form = NameForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            made = create_organization(
                actor=Actor.operator(request.user), owner=request.user, **form.cleaned_data
            )
            return redirect("organization", made.slug)
    return render(request, "members/organization_new.html", {"form": form})


@login_required
def account(request: Any) -> HttpResponse:
    form = AccountForm(posted(request), row=request.user)
    if form.is_valid():
        with refusals_shown_on(form), form.saving():
            actor = Actor.person(request.user, Role.VIEWER)
            accounts.update_account(actor=actor, user=request.user, **form.changes)
            return redirect("home")
    return render(request, "members/account.html", {"form": form})


@never_cache
def invitation(request: Any, org: str, token: str) -> HttpResponse:
    try:
        organization = Organization.objects.filter(slug=org).first()
        if organization is None:
            raise Missing
        with tenant_scope(organization):
            return _join(request, organization, token)
    except Missing:
        return failure(request, 404, "not_found", "This invitation was used, withdrawn or has expired.")


def _join(request: Any, organization: Organization, token: str) -> HttpResponse:
    invited = invitations.open_invitation(token)
    is_invitee = request.user.is_authenticated and request.user.email == invited.email
    has_account = User.objects.filter(email=invited.email).exists()
    form = JoinForm(None if has_account else posted(request))
    if is_invitee and request.method == "POST":
        invitations.accept_invitation(invitation=invited, user=request.user)
        return redirect("organization", organization.slug)
    if form.is_valid():
        with refusals_shown_on(form):
            login(request, invitations.join_with_new_account(invitation=invited, **form.cleaned_data))
            return redirect("organization", organization.slug)
    context = {"invitation": invited, "form": form, "is_invitee": is_invitee, "has_account": has_account}
    return render(request, "members/join.html", context)
