import hmac
import json
from datetime import UTC, datetime, timedelta

from standardwebhooks import Webhook

from tests.support.api import local_client
from tests.support.cast import whole_database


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
