import json

import pytest
from cryptography.fernet import Fernet

from tests.support.api import KEY
from tests.support.cast import whole_database
from tests.support.model import Raw


@pytest.mark.parametrize("echo", [Raw({"error": {"message": f"Bad key: {KEY}"}}, 401), f"Your key is {KEY}"])
def test_an_echoed_key_reaches_no_page_reply_row_or_log(owner, office, model, give, settings, echo):
    model.otherwise = echo
    run = owner.run_of(give())
    assert model.headers[0]["Authorization"] == f"Bearer {KEY}"
    log = settings.TEAMUP_HOME / "teamup.log"
    places = [
        json.dumps(
            [run, owner.all("model-connections"), owner.do("model-connections", office.connection, "test")]
        ),
        owner.read(f"runs/{run['id']}/"),
        owner.read(f"settings/models/{office.connection['id']}/"),
        whole_database(),
        log.read_text() if log.exists() else "",
    ]
    assert not [place for place in places if KEY in place]


def test_tokens_and_invitation_links_are_not_stored_in_clear(owner):
    link = owner.add("invitations", email="new@acme.example")["link"]
    made = owner.send("POST", "tokens/", {"name": "CI"}, **{"Idempotency-Key": "1"}).json()["token"]
    assert not [secret for secret in (owner.token, made, link.split("/")[-2]) if secret in whole_database()]


def test_an_older_encryption_key_still_opens_and_a_lost_one_is_named(owner, office, settings):
    new = Fernet.generate_key().decode()
    settings.TEAMUP_ENCRYPTION_KEYS = [new, *settings.TEAMUP_ENCRYPTION_KEYS]
    assert owner.do("model-connections", office.connection, "test")["ok"]
    settings.TEAMUP_ENCRYPTION_KEYS = [new]
    assert owner.do("model-connections", office.connection, "test")["error"]["code"] == "key_unreadable"


def test_a_new_endpoint_needs_the_key_again(owner, office, other_model):
    path = f"model-connections/{office.connection['id']}/"
    assert "api_key" in owner.refused(400, "PATCH", path, {"base_url": other_model.url})["fields"]
    assert owner.change("model-connections", office.connection, name="Renamed")["has_api_key"]


def test_a_refused_form_keeps_the_key_without_showing_it(owner, model):
    fields = {"provider": "openai", "base_url": model.url}
    refused = owner.submit("settings/models/new/", api_key=KEY, **fields)
    assert KEY not in refused.text
    owner.submit(
        "settings/models/new/",
        model="small",
        sealed_key=refused.context["form"]["sealed_key"].value(),
        **fields,
    )
    owner.do("model-connections", owner.all("model-connections")[0], "test")
    assert model.headers[0]["Authorization"] == f"Bearer {KEY}"
