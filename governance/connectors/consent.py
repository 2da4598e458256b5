"""An admin's trip to an OAuth server and back: the authorization code flow, with PKCE."""

import base64
import hashlib
import secrets
from datetime import timedelta
from urllib.parse import urlencode

from django.db import transaction
from django.utils import timezone

from governance.connectors import oauth
from governance.connectors.changes import ConnectorChanged
from governance.connectors.models import Connector, ConsentRequest
from governance.connectors.oauth import OAuthFailed
from governance.connectors.oauth_discovery import discover
from teamup.ground.actors import Actor
from teamup.ground.errors import Conflict
from teamup.ground.events import emit
from teamup.ground.journal.writer import record
from teamup.ground.models import Role
from teamup.ground.rows import apply
from teamup.ground.secrets import decrypt, encrypt, token_hash
from teamup.ground.web.links import org_url, public_link

STATE_LASTS = timedelta(minutes=10)


def redirect_uri() -> str:
    return public_link(org_url("consent_return"))


def begin_consent(*, actor: Actor, connector: Connector) -> str:
    """The address to open. Only this person can come back from it, once."""
    actor.require(Role.ADMIN)
    if connector.auth != Connector.Auth.OAUTH or actor.user is None:
        raise Conflict("This connector does not use OAuth.")
    found = {} if connector.authorize_url else discover(connector, redirect_uri())
    state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
    with transaction.atomic():
        apply(connector, found)
        ConsentRequest.objects.create(
            connector=connector,
            user=actor.user,
            token_hash=token_hash(state),
            encrypted_verifier=encrypt(verifier),
        )
    query = {
        "response_type": "code",
        "client_id": connector.client_id,
        "redirect_uri": redirect_uri(),
        "state": state,
        "code_challenge": base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
        .decode()
        .rstrip("="),
        "code_challenge_method": "S256",
        **({"scope": connector.scopes} if connector.scopes else {}),
        **oauth.resource_of(connector),
    }
    return f"{connector.authorize_url}{'&' if '?' in connector.authorize_url else '?'}{urlencode(query)}"


def finish_consent(*, actor: Actor, state: str, code: str, issuer: str = "") -> Connector:
    actor.require(Role.ADMIN)
    own = ConsentRequest.objects.filter(token_hash=token_hash(state), user=actor.user)
    trip = own.select_related("connector").filter(created_at__gt=timezone.now() - STATE_LASTS).first()
    if trip is None or not own.delete()[0]:
        raise OAuthFailed("This link was used, has expired, or is someone else's. Start again.")
    connector = trip.connector
    if not code:
        raise OAuthFailed(f"{connector.name} was not given access. Its calls go on waiting.")
    if issuer and connector.issuer and issuer != connector.issuer:
        raise OAuthFailed("Another OAuth server answered than the one that was asked.")
    try:
        proof = {
            "code": code,
            "redirect_uri": redirect_uri(),
            "code_verifier": decrypt(trip.encrypted_verifier),
        }
        grant = oauth.ask_for_tokens(connector, grant_type="authorization_code", **proof)
    except oauth.NeedsConsent:
        raise OAuthFailed("The OAuth server refused the code. Check the client's id and secret.") from None
    with transaction.atomic():
        same = Connector.objects.filter(pk=connector.pk, url=connector.url, token_url=connector.token_url)
        if not same.update(encrypted_grant=grant.sealed(), refreshing_until=None):
            raise OAuthFailed("The connector was changed meanwhile. Start again.")
        emit(ConnectorChanged(actor, connector, "consented"))
        record(actor, "connector.consented", connector, name=connector.name)
    return connector


def forget_unused_states() -> None:
    ConsentRequest.objects.filter(created_at__lt=timezone.now() - STATE_LASTS).delete()
