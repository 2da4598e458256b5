"""Accounts, which belong to the installation and not to any organization."""

from typing import TypedDict, Unpack

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict, Missing
from teamup.ground.journal.writer import lock_chain, record
from teamup.ground.models import User
from teamup.ground.rows import apply, locked, save_valid
from teamup.ground.tenancy import operator_scope
from teamup.ground.web.links import public_link
from teamup.members.models import ApiToken


class AccountFields(TypedDict, total=False):
    name: str
    is_active: bool
    is_operator: bool


def account_for(email: str) -> User:
    """The account that an operator means by this address, made without a password if there is none.

    An unproved one loses its password and sessions, so that only whoever gets the operator's link has it.
    """
    email = email.strip().lower()
    user = User.objects.filter(email=email).first() or User(email=email, is_unproved=True)
    if user.is_unproved:
        user.set_unusable_password()
        user.is_unproved = False
        # Whoever had it first may have added a second factor, or made tokens.
        Authenticator.objects.filter(user=user.pk).delete()
        ApiToken.before_tenant.filter(member__user=user.pk).delete()
        save_valid(user, unique="email")
    return user


@transaction.atomic
def update_account(*, actor: Actor, user: User, **changes: Unpack[AccountFields]) -> User:
    if user != actor.user or set(changes) - {"name"}:
        actor.require_operator()
    with operator_scope():
        user = lock_account(user)
        was_operator = user.is_staff
        if apply(user, changes):
            record(actor, "account.changed", user, email=user.email, **changes)
        if was_operator and not User.objects.filter(is_operator=True, is_active=True).exists():
            raise Conflict("The installation needs an operator. Make someone else one first.")
    return user


def lock_account(user: User) -> User:
    # The installation's chain first, so that two operators can't each remove the other at once.
    with operator_scope():
        lock_chain("installation")
    return locked(user)


@transaction.atomic
def password_link(*, actor: Actor, user: User) -> str:
    """Lets its holder set this account's password, once, within three days."""
    actor.require_operator()
    with operator_scope():
        record(actor, "account.link_made", user, email=user.email)
    parts = {"uidb36": user_pk_to_url_str(user), "key": default_token_generator.make_token(user)}
    return public_link(reverse("account_reset_password_from_key", kwargs=parts))


@transaction.atomic
def sign_up(*, name: str, email: str, password: str) -> User:
    """Nothing proves the address, so the account gives way to whoever later does."""
    if not settings.TEAMUP_OPEN_SIGNUP:
        raise Missing
    user = User(email=email.strip().lower(), name=name, is_unproved=True)
    user.set_password(password)
    return save_valid(user, unique="email")


def needs_first_operator() -> bool:
    return not User.objects.filter(is_operator=True).exists()


def setup_link() -> str:
    return public_link(reverse("setup", args=[_setup_token()]))


def check_setup_token(token: str) -> None:
    if not (constant_time_compare(token, _setup_token()) and needs_first_operator()):
        raise Missing


@transaction.atomic
def create_first_operator(*, token: str, name: str, email: str, password: str) -> User:
    with operator_scope():
        lock_chain("installation")
        check_setup_token(token)
        user = account_for(email)
        user.name, user.is_operator = name, True
        user.set_password(password)
        save_valid(user)
        record(Actor.operator(user), "installation.set_up", user, email=user.email)
    return user


def _setup_token() -> str:
    # Derived, so it survives restarts; it stops working once an operator exists.
    return salted_hmac("first-operator", "", algorithm="sha256").hexdigest()[:40]
