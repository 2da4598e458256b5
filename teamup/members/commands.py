"""The `teamup org` and `teamup user` commands."""

import json

from django.db import transaction

from teamup.ground.actors import Actor
from teamup.ground.errors import Missing
from teamup.ground.models import User
from teamup.ground.tenancy import tenant_scope
from teamup.members import accounts, changes, tokens
from teamup.members.models import Membership
from teamup.members.two_factor import reset_second_factor


def org_create(*, slug: str, owner: str, name: str, as_json: bool) -> None:
    actor = Actor.operator()
    with transaction.atomic():
        user = accounts.account_for(owner)
        organization = changes.create_organization(actor=actor, name=name or slug, slug=slug, owner=user)
        with tenant_scope(organization):
            token = tokens.create_token(actor=actor, name="Command line", member=Membership.objects.get())
        link = accounts.password_link(actor=actor, user=user)
    if as_json:
        print(json.dumps({"org": organization.slug, "token": token.secret, "login_url": link}))
    else:
        print(f"Made {organization.slug}.\nThe owner's API token: {token.secret}\nTo set a password: {link}")


def user_link(*, email: str) -> None:
    user = User.objects.filter(email=email.strip().lower()).first()
    if user is None:
        raise Missing(f"No account has the address {email}.")
    print(accounts.password_link(actor=Actor.operator(), user=user))


def user_reset_two_factor(*, email: str) -> None:
    user = User.objects.filter(email=email.strip().lower()).first()
    if user is None:
        raise Missing(f"No account has the address {email}.")
    reset_second_factor(actor=Actor.operator(), user=user)
    print(f"{user.email} signs in with a password alone, and can set up a new second factor.")
