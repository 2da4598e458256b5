"""The address guard, tried with a fake resolver and this test's own loopback server."""

import gzip
import time

import httpx
import pytest

from teamup.ground.outbound.addresses import AddressNotAllowed, resolve_allowed
from teamup.ground.outbound.transport import ReplyTooLarge, guarded_client
from tests.support.model import Raw


@pytest.fixture
def post(acme):
    def post(url, seconds=30):
        with acme.scope(), guarded_client(seconds=seconds, max_bytes=10_000) as client:
            return client.post(url, json={})

    return post


@pytest.mark.parametrize(
    "addresses",
    [
        *([one] for one in ("127.0.0.2", "10.1.2.3", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1")),
        *(
            [one]
            for one in ("::1", "fd00::1", "fe80::1", "::ffff:10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::")
        ),
        ["93.184.216.34", "10.1.2.3"],
    ],
)
def test_a_name_with_a_non_public_address_is_refused(resolver, addresses):
    resolver["model.test"] = [addresses]
    with pytest.raises(AddressNotAllowed):
        resolve_allowed("model.test", 443, ())


@pytest.mark.parametrize(
    ("entry", "address"), [("", "93.184.216.34"), ("10.0.0.0/8", "10.1.2.3"), ("model.test:443", "10.1.2.3")]
)
def test_public_and_listed_addresses_pass(resolver, settings, entry, address):
    resolver["model.test"], settings.TEAMUP_EGRESS_ALLOW = [[address]], [entry]
    assert resolve_allowed("model.test", 443, ()) == [address]


def test_the_name_is_resolved_once_and_kept_in_the_host_header(resolver, model, post):
    resolver["model.test"] = [["127.0.0.1"]]
    assert post(f"http://model.test:{model.server_port}/").status_code == 200
    assert model.headers[0]["Host"] == f"model.test:{model.server_port}"


def test_a_redirect_is_not_followed(model, other_model, post):
    model.will(Raw(status=307, headers={"Location": other_model.url}))
    assert (post(model.url).status_code, other_model.requests) == (307, [])


@pytest.mark.parametrize(
    "reply", [Raw(b"x" * 10_001), Raw(gzip.compress(b"x" * 1_000_000), headers={"Content-Encoding": "gzip"})]
)
def test_a_reply_is_capped_in_bytes(model, post, reply):
    model.will(reply)
    with pytest.raises(ReplyTooLarge):
        post(model.url)


def test_keep_alives_do_not_outlast_the_deadline(model, post):
    class Drip:
        def send(self, handler):
            Raw().send(handler)
            while True:
                handler.wfile.write(b" ")
                time.sleep(0.05)

    model.will(Drip())
    with pytest.raises(httpx.TimeoutException):
        post(model.url, seconds=0.5)


class TestModelConnections:
    @pytest.fixture(autouse=True)
    def nothing_is_allowed(self, settings):
        settings.TEAMUP_EGRESS_ALLOW = []

    def save(self, person, model, **more):
        fields = {"provider": "ollama", "model": "small", "base_url": model.url, **more}
        return person.submit("settings/models/new/", **fields)

    def test_a_run_does_not_reach_a_private_address(self, owner, model, give):
        assert (owner.run_of(give())["error"]["code"], model.requests) == ("address_not_allowed", [])

    def test_an_admin_cannot_allow_one(self, owner, model):
        assert "Ask an operator" in self.save(owner, model, allow_address="on").text
        assert owner.all("model-connections") == []

    def test_an_operator_allows_that_port_for_that_organization(self, owner, model, other_model):
        from tests.support.api import Office
        from tests.support.cast import Company

        owner.user.is_operator = True
        owner.user.save()
        self.save(owner, model, allow_address="on")
        offices = Office(owner, model), Office(owner, other_model), Office(Company("globex").owner, model)
        assert [one.api.do("model-connections", one.connection, "test")["ok"] for one in offices] == [
            True,
            False,
            False,
        ]
