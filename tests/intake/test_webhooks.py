import hmac
import json
import re
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from standardwebhooks import Webhook

from tests.support.api import local_client
from tests.support.cast import whole_database
from tests.support.pages import open_form


def post(hook, body, headers):
    return local_client().post(hook["url"], body, "application/json", headers=headers)


def test_a_signed_delivery_makes_one_card_from_its_fields(owner, office):
    templates = {
        "title_template": "Alert: {alert.name}",
        "description_template": "{lines.0}",
        "labels_template": "{tags}",
    }
    hook = owner.add("webhooks", team=office.team["id"], seat=office.seat()["id"], name="Alerts", **templates)
    body = json.dumps({"alert": {"name": "Dock 9"}, "lines": ["It is down.", "x"], "tags": ["a", "b"]})

    def deliver(body=body, sent=body, key="msg_1", age=0):
        at = datetime.now(UTC) - timedelta(minutes=age)
        signature = Webhook(hook["secret"]).sign(key, at, body)
        return post(
            hook,
            sent,
            {
                "webhook-id": key,
                "webhook-timestamp": str(int(at.timestamp())),
                "webhook-signature": signature,
            },
        ).status_code

    assert [deliver(sent=body + " "), deliver(age=10), post(hook, body, {}).status_code] == [401] * 3
    assert [deliver(), deliver(), deliver("{", "{", "msg_2")] == [201, 200, 400]
    (card,) = owner.all("work-items")
    assert (
        card.items()
        >= {
            "title": "Alert: Dock 9",
            "description": "It is down.",
            "labels": ["a", "b"],
            "has_outside_text": True,
        }.items()
    )
    assert len(owner.all("runs")) == 1
    assert owner.get("webhooks", hook)["secret"] == ""
    assert hook["secret"] not in whole_database()


def test_a_github_issue_makes_one_card_and_other_events_none(owner, office):
    hook = owner.add("webhooks", team=office.team["id"], name="GitHub", signing="github")
    issue = {
        "number": 4,
        "title": "Crash",
        "body": None,
        "labels": [{"name": "bug"}],
        "user": {"login": "sample"},
    }

    def deliver(event, action="opened", secret=hook["secret"], **more):
        body = json.dumps(
            {"action": action, "issue": issue, "repository": {"full_name": "acme/app"}, **more}
        ).encode()
        signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
        return (
            post(hook, body, {"X-GitHub-Event": event, "X-Hub-Signature-256": signature})
            .json()
            .get("outcome")
        )

    outcomes = [
        deliver("issues", secret="wrong"),
        deliver("ping"),
        deliver("issues", "labeled"),
        deliver("issues"),
        deliver("issues"),
        deliver("issues", again=1),
    ]
    assert outcomes == [None, "ignored", "ignored", "created", "duplicate", "duplicate"]
    (card,) = owner.all("work-items")
    assert (card["title"], card["external_key"], card["labels"]) == ("Crash", "acme/app#4", ["bug"])


def test_a_key_belongs_to_its_own_webhook(owner, office):
    first, second = (
        owner.add("webhooks", team=office.team["id"], name=name, title_template="A card", key_template="{id}")
        for name in "AB"
    )

    def deliver(hook, key):
        at, body = datetime.now(UTC), '{"id": 8}'
        headers = {
            "webhook-id": key,
            "webhook-timestamp": str(int(at.timestamp())),
            "webhook-signature": Webhook(hook["secret"]).sign(key, at, body),
        }
        return post(hook, body, headers).json()["outcome"]

    assert [deliver(first, "1"), deliver(second, "2"), deliver(first, "3")] == [
        "created",
        "created",
        "duplicate",
    ]


def from_github(hook, number=4, title="Crash", secret=None, **more):
    issue = {"number": number, "title": title}
    body = json.dumps({"action": "opened", "issue": issue, "repository": {"full_name": "acme/app"}, **more})
    signature = hmac.new((secret or hook["secret"]).encode(), body.encode(), "sha256").hexdigest()
    return post(hook, body, {"X-GitHub-Event": "issues", "X-Hub-Signature-256": f"sha256={signature}"})


@pytest.fixture
def github(owner, office):
    return lambda **fields: owner.add(
        "webhooks", team=office.team["id"], name="GitHub", signing="github", **fields
    )


def test_reloading_the_page_with_a_new_secret_makes_no_second_webhook(owner, office):
    form = open_form(owner, f"teams/{office.team['id']}/intake/new/?kind=webhook", having="signing")
    shown = form.save(name="Alerts")
    assert shown.wsgi_request.method == "GET"
    (secret,) = re.findall(r'value="(whsec_[^"]+)"', shown.text)
    assert secret not in owner.browser.get(shown.wsgi_request.path).text
    assert secret not in whole_database()
    assert len(owner.all("webhooks")) == 1


@pytest.mark.parametrize("mended_by", ["a good delivery", "a new secret"])
def test_a_wrongly_signed_delivery_shows_until_it_is_mended(owner, office, github, mended_by):
    hook = github()
    listing = f"teams/{office.team['id']}/intake/"
    from_github(hook)
    assert from_github(hook, 5, secret="wrong").status_code == 401
    owner.change("webhooks", hook, name="Renamed")
    assert "Failing" in owner.read(listing)
    assert "missing or wrong" in owner.read(f"webhooks/{hook['id']}/")
    assert owner.get("webhooks", hook)["health"] == "failing"

    if mended_by == "a good delivery":
        from_github(hook, 5)
    else:
        owner.change("webhooks", hook, secret="the sender's own")
    assert "Failing" not in owner.read(listing)
    assert owner.get("webhooks", hook).items() >= {"health": "ok", "error": ""}.items()


def test_unsigned_deliveries_write_once_a_minute(github):
    hook = github()
    states = set()
    with time_machine.travel(datetime.now(UTC), tick=False) as clock:
        for _ in range(12):
            assert post(hook, "{}", {}).status_code == 401
            states.add(whole_database())
            clock.shift(timedelta(seconds=10))
    assert len(states) == 2


def test_a_new_webhook_does_not_bring_back_an_erased_issue(owner, github):
    hook = github()
    from_github(hook)
    owner.do("work-items", owner.all("work-items")[0], "erase")
    assert from_github(hook).json()["outcome"] == "duplicate"
    owner.delete("webhooks", hook)
    assert from_github(github()).json()["outcome"] == "duplicate"
    assert owner.all("work-items") == []


def test_an_issue_is_one_card_whether_it_is_delivered_or_imported(owner, github, bring):
    hook = github()
    from_github(hook, 4)
    issues = (
        "Title,URL\nCrash,https://github.com/acme/app/issues/4\nHang,https://github.com/acme/app/issues/5"
    )
    assert bring(issues, source="Project") == ["unchanged", "created"]
    assert from_github(hook, 5, "Hang, renamed").json()["outcome"] == "duplicate"


def test_a_sheets_key_does_not_swallow_a_delivery_with_the_same_number(owner, github, bring):
    hook = github(title_template="{issue.title}", key_template="{issue.number}")
    bring("ID,Title\n1,Login\n2,Search")
    assert from_github(hook, 1, "Crash").json()["outcome"] == "created"
    assert from_github(hook, 2, "Search").json()["outcome"] == "duplicate"
    assert bring("ID,Title\n1,Login\n2,Search") == ["unchanged", "unchanged"]
