"""Finds an MCP server's OAuth server (RFC 9728, RFC 8414), and registers with it if need be (RFC 7591)."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx

from governance.connectors.models import Connector
from governance.connectors.oauth import CALL_SECONDS, OAuthFailed, ask_server
from teamup.ground.outbound.addresses import AddressNotAllowed, checked_url
from teamup.ground.outbound.transport import guarded_client
from teamup.ground.secrets import encrypt


def discover(connector: Connector, redirect_uri: str) -> dict[str, Any]:
    """The connector's missing OAuth fields."""
    resource = _first_document(
        [*_named_in_challenge(connector.url), *_well_known(connector.url, "oauth-protected-resource")]
    )
    issuer = checked_url(str(next(iter(_listed(resource, "authorization_servers")), _origin(connector.url))))
    server = _first_document(
        [
            _well_known(issuer, "oauth-authorization-server")[0],
            _well_known(issuer, "openid-configuration")[0],
            f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        ]
    )
    if str(server.get("issuer")).rstrip("/") != issuer.rstrip("/"):
        raise OAuthFailed("The server does not say where its OAuth server is. Enter the two OAuth addresses.")
    found = {
        "issuer": server["issuer"],
        "authorize_url": checked_url(str(server.get("authorization_endpoint")), "authorize_url"),
        "token_url": checked_url(str(server.get("token_endpoint")), "token_url"),
        "scopes": connector.scopes or " ".join(map(str, _listed(resource, "scopes_supported"))),
    }
    return found if connector.client_id else found | _register(server, redirect_uri)


def _register(server: dict[str, Any], redirect_uri: str) -> dict[str, Any]:
    client = {
        "client_name": "TeamUp",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }
    endpoint = server.get("registration_endpoint")
    reply = ask_server("POST", checked_url(str(endpoint)), json=client)[1] if endpoint else {}
    if not isinstance(reply.get("client_id"), str):
        raise OAuthFailed(
            "The OAuth server does not register clients by itself. Register one, and enter its id."
        )
    return {
        "client_id": reply["client_id"],
        "encrypted_secret": encrypt(str(reply.get("client_secret") or "")),
    }


def _named_in_challenge(url: str) -> list[str]:
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    with suppress(httpx.HTTPError, AddressNotAllowed):
        with (
            guarded_client(seconds=CALL_SECONDS, max_bytes=1) as client,
            client.stream("POST", url, json=ping) as response,
        ):
            named = re.findall(r'resource_metadata="([^"]+)"', response.headers.get("www-authenticate", ""))
        return [checked_url(one) for one in named[:1]]
    return []


def _first_document(urls: list[str]) -> dict[str, Any]:
    replies = (ask_server("GET", url) for url in dict.fromkeys(urls))
    return next((reply for status, reply in replies if status == 200 and reply), {})


def _listed(document: dict[str, Any], name: str) -> list[Any]:
    return document[name] if isinstance(document.get(name), list) else []


def _well_known(url: str, name: str) -> list[str]:
    root = f"{_origin(url)}/.well-known/{name}"
    return [root + urlsplit(url).path.rstrip("/"), root]


def _origin(url: str) -> str:
    return "{0.scheme}://{0.netloc}".format(urlsplit(url))
