"""A customer's message is shown as it was written, and everything else as Markdown."""

import json
from datetime import UTC, datetime
from importlib import import_module

import pytest
from django.apps import apps
from standardwebhooks import Webhook

from teamup.board.models import WorkItem
from tests.conftest import lacking
from tests.intake.test_mail import check, mail
from tests.intake.test_webhooks import post
from tests.support.dovecot import PASSWORD, PROGRAM, run_dovecot
from tests.support.model import call

FIRST = "I paid 2*3*4 euros <b>twice</b>."
FIRST_AS_HTML = "I paid 2*3*4 euros &lt;b&gt;twice&lt;/b&gt;."
FOLLOW_UP = "It is in __init__.py"


@pytest.fixture
def mail_server(owner, office, model):
    if not PROGRAM:
        lacking("Dovecot: apt-get install dovecot-imapd")
    with run_dovecot() as server:
        model.will(call("comment", body="We will look."))
        account = {"url": server.url, "username": "help", "password": PASSWORD}
        owner.add("mailboxes", team=office.team["id"], seat=office.seat()["id"], name="Help", **account)
        yield server


def deliver(owner, office, **templates):
    hook = owner.add(
        "webhooks",
        team=office.team["id"],
        name="Form",
        title_template="Help",
        description_template="{text}",
        **templates,
    )
    body = json.dumps({"text": "2*3*4", "from": "ann@rider.example"})
    now = datetime.now(UTC)
    signature = Webhook(hook["secret"]).sign("1", now, body)
    headers = {
        "webhook-id": "1",
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signature,
    }
    assert post(hook, body, headers).status_code == 201


def test_a_mail_and_its_follow_up_stay_plain_on_the_card_and_in_the_inbox(owner, office, mail_server):
    mail_server.receive(mail(FIRST))
    mail_server.receive(mail(FOLLOW_UP, "2", In_Reply_To="<1@rider.example>"))
    check()
    (card,) = owner.all("work-items")
    office.say(card, "A **colleague**")
    for path in (f"cards/{card['id']}/", f"inbox/{owner.open_items()[0]['id']}/"):
        page = owner.read(path)
        assert FIRST_AS_HTML in page
        assert FOLLOW_UP in page
        assert "A <strong>colleague</strong>" in page
    owner.refused(403, "PATCH", f"comments/{owner.all('comments')[0]['id']}/", {"body": "Reworded"})


@pytest.mark.parametrize("is_stored_by_first_release", [False, True])
def test_only_a_customers_message_is_plain(acme, owner, office, mail_server, is_stored_by_first_release):
    mail_server.receive(mail("2*3*4"))
    mail_server.receive("From: ann@rider.example\n\nWithout a subject or an id\n2*3*4")
    check()
    deliver(owner, office, requester_template="{from}")
    deliver(owner, office)
    office.card(description="2*3*4", requester="ann@rider.example")
    if is_stored_by_first_release:
        with acme.scope():
            WorkItem.objects.update(has_plain_description=False)
        import_module("teamup.migrations.0005_fill_comment_authors_and_plain_text").fill(apps, None)
    pages = [owner.read(f"cards/{card['id']}/") for card in owner.all("work-items")]
    assert ["2<em>3</em>4" in page for page in pages] == [False, False, False, True, True]
