import json
from datetime import timedelta
from urllib.parse import parse_qs

import httpx
import pytest
from django.utils import timezone
from starlette.responses import JSONResponse

from governance.connectors.models import ConsentRequest
from teamup.ground.actors import Actor
from teamup.members.changes import add_member
from tests.support.cast import Company, whole_database, work
from tests.support.model import Raw, call
from tests.support.oauth_server import CLIENT_SECRET, OAuthServer
from tests.support.receiver import Then, connect_crm


@pytest.fixture
def oauth(monkeypatch):
    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")
    server = OAuthServer()
    yield server
    server.close()


@pytest.fixture
def crm(owner, receiver, oauth):
    def guarded(handler):
        is_known = handler.headers["Authorization"].removeprefix("Bearer ") in oauth.access_tokens
        Raw({"echo": oauth.issued}, 200 if is_known else 401).send(handler)

    receiver.otherwise = Then(guarded)
    return connect_crm(owner, receiver, **oauth.settings)


def way_back(person, connector):
    """Goes to the OAuth server, and returns where it sends the browser."""
    return httpx.get(person.do("connectors", connector, "consent")["url"], trust_env=False).headers[
        "Location"
    ]


def consent(person, connector):
    assert "has access" in person.browser.get(way_back(person, connector), follow=True).text
    work()


def test_a_call_waits_for_consent_and_then_runs_once_under_its_approval(
    act, owner, crm, model, receiver, oauth
):
    card = act(call("crm__send"), autonomy="supervised")
    owner.approve(owner.held()[0])
    work()
    (item,) = owner.open_items()
    assert (item["kind"], receiver.received, owner.run_of(card)["needs_person"]) == ("consent", [], True)
    assert "Give access" in owner.read(f"inbox/{item['id']}/")
    consent(owner, crm)
    (proposal,) = owner.all("proposals")
    assert (proposal["status"], len(proposal["reviews"]), len(receiver.received), owner.open_items()) == (
        "executed",
        1,
        1,
        [],
    )
    assert not [
        secret
        for secret in (*oauth.issued, CLIENT_SECRET)
        if secret in json.dumps(model.requests) + whole_database()
    ]


def test_a_token_is_refreshed_and_a_lost_grant_asks_again(act, owner, crm, model, oauth):
    consent(owner, crm)
    oauth.access_tokens.clear()
    act(call("crm__send"))
    assert owner.statuses("proposals") == ["executed"]
    assert not [token for token in oauth.issued if token in model.text()]
    oauth.access_tokens.clear()
    oauth.refresh_tokens.clear()
    act(call("crm__send"))
    assert [item["kind"] for item in owner.open_items()] == ["consent"]
    consent(owner, crm)
    assert owner.statuses("proposals") == ["executed"] * 2


@pytest.mark.parametrize("fault", ["used", "expired", "another person", "another organization"])
def test_a_state_works_once_soon_and_for_its_own_person(acme, owner, crm, oauth, fault):
    link, browser = way_back(owner, crm), owner.browser
    if fault == "used":
        browser.get(link.replace("code=", "ignored="))
    elif fault == "expired":
        with acme.scope():
            ConsentRequest.objects.update(created_at=timezone.now() - timedelta(minutes=11))
    elif fault == "another person":
        browser = acme.hire("admin").browser
    else:
        with Company("globex").scope():
            add_member(actor=Actor.operator(), user=owner.user, role="owner")
        link = link.replace("/o/acme/", "/o/globex/")
    assert "Start again" in browser.get(link, follow=True).text
    assert (oauth.issued, owner.get("connectors", crm)["needs_consent"]) == ([], True)


def test_an_mcp_server_names_its_own_oauth_server(owner, oauth, tool_server):
    server = tool_server()

    def guard(path, headers):
        if path == "/about":
            return JSONResponse({"resource": server.url, "authorization_servers": [oauth.url]})
        if headers.get("authorization", "").removeprefix("Bearer ") not in oauth.access_tokens:
            return JSONResponse(
                {}, 401, {"WWW-Authenticate": f'Bearer resource_metadata="{server.url[:-4]}/about"'}
            )

    server.guard = guard
    made = owner.add("connectors", name="notes", kind="mcp", url=server.url, auth="oauth")
    consent(owner, made)
    assert len(owner.get("connectors", made)["actions"]) == 2
    assert parse_qs(oauth.received[-1].body.decode())["resource"] == [server.url]
