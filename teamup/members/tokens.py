import secrets
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from teamup.ground.actors import Actor
from teamup.ground.db.prepared import prepared
from teamup.ground.errors import Forbidden, Invalid, Missing, Refused
from teamup.ground.journal.writer import record
from teamup.ground.models import Organization
from teamup.ground.rows import save_valid
from teamup.ground.secrets import token_hash
from teamup.members.changes import require_may_grant
from teamup.members.models import ApiToken, Membership
from teamup.members.two_factor import lacks_second_factor

# Coarse, so that reading through the API is not a write every time.
LAST_USE_PRECISION = timedelta(minutes=5)


class Unauthenticated(Refused):
    status = 401
    code = "unauthenticated"


def visible_tokens(actor: Actor) -> QuerySet[ApiToken]:
    tokens = ApiToken.objects.select_related("member__user")
    return tokens if actor.is_admin else tokens.filter(member__user=actor.user)


@transaction.atomic
def create_token(
    *,
    actor: Actor,
    name: str,
    member: Membership | None = None,
    is_read_only: bool = False,
    expires_at: datetime | None = None,
) -> ApiToken:
    if expires_at and expires_at <= timezone.now():
        raise Invalid.field("expires_at", "That is in the past.")
    # Otherwise a token could outlive itself by making another.
    expires_at = min(filter(None, (expires_at, actor.token_expires_at)), default=None)
    if member is None:
        member = Membership.objects.get(user=actor.user)
    elif member.user != actor.user:
        actor.require_operator()
    secret = f"tu_{secrets.token_urlsafe(32)}"
    token = save_valid(
        ApiToken(
            member=member,
            name=name,
            token_hash=token_hash(secret),
            is_read_only=is_read_only,
            expires_at=expires_at,
        )
    )
    token.secret = secret
    record(actor, "token.created", token, name=name, holder=member.user.email)
    return token


@transaction.atomic
def revoke_token(*, actor: Actor, token: ApiToken) -> None:
    if token.member.user != actor.user:
        require_may_grant(actor, token.member.role)
    record(actor, "token.revoked", token, name=token.name)
    token.delete()


def bearer_secret(authorization: str) -> str:
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthenticated("Send the header `Authorization: Bearer TOKEN`.")
    return secret.strip()


def authenticate(secret: str, organization_slug: str) -> tuple[Organization, Actor]:
    """The token's holder, with the role that they have now."""
    token = use_token(_usable_token.first(token_hash(secret)), organization_slug)
    if token.expires_at and token.expires_at <= timezone.now():
        raise Unauthenticated("This token has expired.")
    if lacks_second_factor(token.organization, token.member.user):
        raise Forbidden(
            "This organization requires two-factor sign-in, and this token's holder has not set it up.",
            code="two_factor_required",
        )
    actor = Actor.person(token.member.user, token.member.role, reads_journal=token.member.reads_journal)
    return token.organization, replace(
        actor, is_read_only=token.is_read_only, token_expires_at=token.expires_at
    )


@prepared
def _usable_token(secret_hash: str) -> QuerySet[ApiToken]:
    tokens = ApiToken.before_tenant.filter(token_hash=secret_hash, member__user__is_active=True)
    return tokens.select_related("member__user", "organization")


def use_token(token: Any, organization_slug: str) -> Any:
    """For a person's token or a seat's, as it was found by its secret."""
    if token is None:
        raise Unauthenticated("This token is unknown or was revoked.")
    if token.organization.slug != organization_slug:
        raise Missing
    now = timezone.now()
    if not token.last_used_at or token.last_used_at < now - LAST_USE_PRECISION:
        type(token).before_tenant.filter(pk=token.pk).update(last_used_at=now)
    return token
