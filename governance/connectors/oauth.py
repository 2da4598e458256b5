"""OAuth 2 tokens: getting, keeping and refreshing them."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any
from urllib.parse import quote

import httpx
from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.connectors.models import Connector
from teamup.ground.errors import Conflict
from teamup.ground.outbound.addresses import AddressNotAllowed, endpoint_of
from teamup.ground.outbound.transport import ReplyTooLarge, guarded_client
from teamup.ground.secrets import decrypt, encrypt
from teamup.ground.text import BadJSON, parse_json

CALL_SECONDS = 20
# A token that ends sooner than this may not last until the request arrives.
MARGIN_SECONDS = 30


class NeedsConsent(Exception):
    pass


class RefreshUnderWay(Exception):
    """Another worker is at it. A refresh token often works only once."""


class OAuthFailed(Conflict):
    code = "oauth_failed"


@dataclass(frozen=True, repr=False)
class Grant:
    access_token: str
    refresh_token: str = ""
    expires_at: float | None = None
    # They may still work, so they too are kept out of results.
    earlier_tokens: Sequence[str] = ()

    @property
    def is_stale(self) -> bool:
        return self.expires_at is not None and self.expires_at < time.time()

    def sealed(self) -> str:
        return encrypt(json.dumps(asdict(self)))


def fresh_grant(connector: Connector) -> Grant:
    grant = _grant_of(connector)
    if not grant.is_stale:
        return grant
    now, row = timezone.now(), _unchanged(connector)
    unclaimed = row.filter(Q(refreshing_until=None) | Q(refreshing_until__lt=now))
    if not unclaimed.update(refreshing_until=now + timedelta(seconds=CALL_SECONDS * 2)):
        raise RefreshUnderWay
    news: dict[str, Any] = {"refreshing_until": None}
    try:
        if not grant.refresh_token:
            raise NeedsConsent
        fresh = ask_for_tokens(connector, grant_type="refresh_token", refresh_token=grant.refresh_token)
        earlier = (grant.access_token, grant.refresh_token, *grant.earlier_tokens)[:6]
        fresh = replace(
            fresh, refresh_token=fresh.refresh_token or grant.refresh_token, earlier_tokens=earlier
        )
        news["encrypted_grant"] = fresh.sealed()
        return fresh
    except NeedsConsent:
        news["encrypted_grant"] = ""
        raise
    finally:
        row.update(**news)
        connector.encrypted_grant = news.get("encrypted_grant", connector.encrypted_grant)


def distrust_token(connector: Connector, *, for_good: bool) -> None:
    """After a 401, the next call refreshes the token first, or asks for consent."""
    _unchanged(connector).update(
        encrypted_grant="" if for_good else replace(_grant_of(connector), expires_at=0).sealed()
    )


def ask_for_tokens(connector: Connector, **form: str) -> Grant:
    """Raises NeedsConsent if the server refuses the grant, and OAuthFailed if it gives no answer."""
    form |= {"client_id": connector.client_id, **resource_of(connector)}
    secret = decrypt(connector.encrypted_secret)
    basic = (quote(connector.client_id, safe=""), quote(secret, safe="")) if secret else None
    status, reply = ask_server("POST", connector.token_url, data=form, auth=basic)
    if secret and (status == 401 or reply.get("error") in ("invalid_client", "incorrect_client_credentials")):
        # Servers must take Basic, but some take the secret only in the form.
        status, reply = ask_server("POST", connector.token_url, data=form | {"client_secret": secret})
    token, refresh_token = reply.get("access_token"), reply.get("refresh_token")
    if status == 200 and isinstance(token, str) and re.fullmatch("[!-~]+", token):
        lasts = re.fullmatch(r"[0-9]{1,10}(\.[0-9]*)?", str(reply.get("expires_in")))
        seconds = lasts and max(float(lasts[0]) - MARGIN_SECONDS, float(lasts[0]) / 2)
        return Grant(
            token,
            refresh_token if isinstance(refresh_token, str) else "",
            time.time() + seconds if seconds else None,
        )
    if status in (400, 401, 403) or (status == 200 and "error" in reply):
        raise NeedsConsent
    raise OAuthFailed(f"The OAuth server answered {status}, with no token.")


def resource_of(connector: Connector) -> dict[str, str]:
    return {"resource": connector.url} if connector.kind == Connector.Kind.MCP else {}


def ask_server(method: str, url: str, **options: Any) -> tuple[int, dict[str, Any]]:
    try:
        with guarded_client(seconds=CALL_SECONDS, max_bytes=200_000) as client:
            response = client.request(method, url, headers={"Accept": "application/json"}, **options)
    except AddressNotAllowed as refusal:
        raise OAuthFailed(str(refusal)) from None
    except (httpx.HTTPError, ReplyTooLarge):
        raise OAuthFailed(f"The OAuth server at {endpoint_of(url)[0]} gave no answer.") from None
    try:
        reply = parse_json(response.content)
    except BadJSON:
        reply = None
    return response.status_code, reply if isinstance(reply, dict) else {}


def _grant_of(connector: Connector) -> Grant:
    if not connector.encrypted_grant:
        raise NeedsConsent
    return Grant(**json.loads(decrypt(connector.encrypted_grant)))


def _unchanged(connector: Connector) -> QuerySet[Connector]:
    return Connector.objects.filter(pk=connector.pk, encrypted_grant=connector.encrypted_grant)
