import re
from datetime import timedelta

import httpx
import pyotp
import pytest
import time_machine
from django.contrib.sessions.backends import db
from django.utils import timezone
from oidc_provider_mock import run_server_in_thread

from teamup.ground.models import User
from teamup.members.commands import user_reset_two_factor
from tests.support.api import Api, local_client
from tests.support.cast import PASSWORD, whole_database


def sign_in(person):
    browser = local_client()
    return browser, browser.post(
        "/accounts/login/", {"login": person.user.email, "password": PASSWORD}, follow=True
    )


def set_up_second_factor(person):
    person.browser, _ = sign_in(person)
    person.browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    secret = person.browser.get("/accounts/2fa/totp/activate/").context["form"].secret
    page = person.browser.post(
        "/accounts/2fa/totp/activate/", {"code": pyotp.TOTP(secret).now()}, follow=True
    )
    return secret, page.context["unused_codes"]


def test_a_second_factor_is_asked_for_and_an_operator_can_reset_it(owner):
    secret, codes = set_up_second_factor(owner)
    assert secret not in whole_database()

    def gets_in(code):
        browser, _ = sign_in(owner)
        browser.post("/accounts/2fa/authenticate/", {"code": code})
        return browser.get("/o/acme/inbox/").status_code == 200

    assert [gets_in(code) for code in ("000000", pyotp.TOTP(secret).now(), codes[0], codes[0])] == [
        False,
        True,
        True,
        False,
    ]
    user_reset_two_factor(email=owner.user.email)
    assert gets_in("")


def test_an_organization_can_require_it_of_pages_and_tokens(acme, owner):
    member, asked = acme.hire("member"), {"requires_two_factor": True}
    assert "your own" in owner.refused(400, "PATCH", "organization/profile/", asked)["message"]
    set_up_second_factor(owner)
    owner.expect("PATCH", "organization/profile/", asked)
    assert "/2fa/" in member.open("inbox/").url
    member.refused(403, "GET", "teams/")
    set_up_second_factor(member)
    assert (member.open("inbox/").status_code, member.all("teams")) == (200, [])


def test_a_token_can_expire_and_be_read_only(owner):
    tomorrow = timezone.now() + timedelta(days=1)
    reader = Api(
        "acme",
        owner.add("tokens", name="Reports", is_read_only=True, expires_at=tomorrow.isoformat())["token"],
    )
    assert reader.all("teams") == []
    assert reader.refused(403, "POST", "tokens/", {"name": "More"})["code"] == "read_only"
    with time_machine.travel(tomorrow + timedelta(seconds=1)):
        assert "expired" in reader.refused(401, "GET", "teams/")["message"]


def test_sign_up_is_closed_until_the_operator_opens_it(owner, settings):
    fields = {
        "name": "Sample Person",
        "email": "new@globex.example",
        "password": PASSWORD,
        "organization": "Globex",
    }
    assert local_client().post("/sign-up/", fields).status_code == 404
    settings.TEAMUP_OPEN_SIGNUP = True
    assert local_client().post("/sign-up/", fields, follow=True).request["PATH_INFO"].startswith("/o/globex/")
    assert not User.objects.get(email=fields["email"]).is_operator


@pytest.fixture
def through_provider(settings, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    with (
        run_server_in_thread() as server,
        httpx.Client(base_url=f"http://localhost:{server.server_port}", trust_env=False) as provider,
    ):
        app = {
            "provider_id": "sso",
            "name": "Ours",
            "client_id": "teamup",
            "secret": "s",
            "settings": {"server_url": str(provider.base_url), "oauth_pkce_enabled": True},
        }
        settings.SOCIALACCOUNT_PROVIDERS, settings.TEAMUP_OIDC_NAME = (
            {"openid_connect": {"APPS": [app]}},
            "Ours",
        )

        def through_provider(email, is_verified=True):
            provider.put(
                f"/users/{email}",
                json={"email": email, "email_verified": is_verified, "name": "Sample Person"},
            )
            browser = local_client()
            start = re.search(r'href="(/accounts/oidc/[^"]+)"', browser.get("/accounts/login/").text)[1]
            back = provider.post(browser.get(start).url, data={"sub": email}).headers["Location"]
            return browser.get(back, follow=True)

        yield through_provider


def test_openid_connect_lets_in_members_and_the_invited_with_a_verified_address(owner, through_provider):
    assert "verified" in through_provider(owner.user.email, is_verified=False).text
    assert "has no account here" in through_provider("new@acme.example").text
    assert through_provider(owner.user.email).wsgi_request.user == owner.user
    owner.add("invitations", email="new@acme.example")
    newcomer = through_provider("new@acme.example")
    assert newcomer.wsgi_request.user.name == "Sample Person"
    assert newcomer.client.get("/accounts/2fa/totp/activate/").status_code == 200

    set_up_second_factor(owner)
    assert through_provider(owner.user.email).request["PATH_INFO"] == "/accounts/2fa/authenticate/"


def test_a_session_that_djangos_own_store_saved_stays_signed_in(owner):
    released = db.SessionStore()
    released.update(dict(owner.browser.session))
    released.create()
    owner.browser.cookies["teamup_session"] = released.session_key
    assert owner.open("runs/").status_code == 200
