"""An outside agent's token. A seat has one at a time."""

import secrets

from django.db import transaction

from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict
from teamup.ground.journal.writer import record
from teamup.ground.models import Organization, Role
from teamup.ground.rows import locked
from teamup.ground.secrets import token_hash
from teamup.ground.tenancy import tenant_scope
from teamup.members import tokens
from teamup.teams.models import Seat, SeatToken

PREFIX = "tus_"


@transaction.atomic
def issue_seat_token(*, actor: Actor, seat: Seat) -> str:
    """The one before it stops working."""
    actor.require(Role.ADMIN)
    if locked(seat).filler != Seat.Filler.OUTSIDE:
        raise Conflict("Only a seat that an outside agent fills has a token.")
    secret = PREFIX + secrets.token_urlsafe(32)
    SeatToken.objects.filter(seat=seat).delete()
    SeatToken.objects.create(seat=seat, token_hash=token_hash(secret))
    record(actor, "seat.token_issued", seat, name=seat.name)
    return secret


@transaction.atomic
def revoke_seat_token(*, actor: Actor, seat: Seat) -> None:
    actor.require(Role.ADMIN)
    if SeatToken.objects.filter(seat=seat).delete()[0]:
        record(actor, "seat.token_revoked", seat, name=seat.name)


def authenticate(authorization: str, organization_slug: str) -> tuple[Organization, Actor]:
    """The seat or the person whose token this is."""
    secret = tokens.bearer_secret(authorization)
    if not secret.startswith(PREFIX):
        return tokens.authenticate(secret, organization_slug)
    matching = SeatToken.before_tenant.filter(token_hash=token_hash(secret))
    token = tokens.use_token(matching.select_related("organization").first(), organization_slug)
    with tenant_scope(token.organization):
        seat = token.seat
    return token.organization, Actor(
        "agent", seat.name, Role.VIEWER, seat_id=seat.pk, team_id=seat.team_id, source=f"seat:{seat.pk}"
    )
