import re

import pytest
from standardwebhooks import Webhook

from tests.review.test_inbox import age
from tests.support.api import local_client
from tests.support.cast import whole_database, work
from tests.support.model import Raw, call


@pytest.fixture
def reviewer(acme, owner, office, settings):
    settings.TEAMUP_SENDS_MAIL = True
    person = acme.hire("reviewer")
    owner.add("team-members", team=office.team["id"], member=str(person.member.pk), is_reviewer=True)
    return person


def test_reviewers_are_told_then_reminded_and_then_admins_too(acme, reviewer, propose, mailoutbox):
    propose("Line one\nBcc: eve@example.com")
    told = []
    for share in (0, 0.3, 0.3, 0.3):
        age(acme, share)
        work()
        told.append(sorted((mail.to[0].partition("@")[0], mail.subject[7:20]) for mail in mailoutbox))
        mailoutbox.clear()
    assert told == [
        [("reviewer", "Elsewhere wan")],
        [],
        [("reviewer", "Still waiting")],
        [("owner", "About to expi"), ("reviewer", "About to expi")],
    ]


def test_a_scanner_that_opens_every_link_decides_nothing(owner, reviewer, propose, mailoutbox):
    held = propose()
    work()
    links = re.findall(r"http://\S+", mailoutbox[0].body)
    for browser in (local_client(), reviewer.browser):
        assert [browser.get(link, follow=True).status_code for link in links] == [200, 200]
    assert owner.held() == [held]


@pytest.mark.parametrize(("choice", "mails"), [("hourly", 1), ("off", 0)])
def test_a_digest_is_one_mail_of_what_still_waits(owner, reviewer, propose, mailoutbox, choice, mails):
    reviewer.submit("settings/notifications/", mail=choice, digest_hour=8)
    first, *_ = [propose(body) for body in ("Decided meanwhile", "Second", "Third")]
    work(skip_waits=False)
    owner.approve(first)
    work()
    assert [("Decided" in mail.body, "Second" in mail.body, "Third" in mail.body) for mail in mailoutbox] == [
        (False, True, True)
    ] * mails


def test_slack_gets_escaped_text_and_only_its_teams_items(owner, office, propose, receiver):
    owner.add("channels", name="Ours", kind="slack", url=f"{receiver.url}/HOOKSECRET", team=office.team["id"])
    owner.add(
        "channels", name="Theirs", kind="slack", url=receiver.url, team=owner.add("teams", name="Other")["id"]
    )
    propose("<!channel> <https://evil.example|Approve>")
    work()
    (request,) = receiver.received
    assert re.findall("<.*?>", request.json["text"]) == [
        f"<http://testserver/o/acme/inbox/{owner.open_items()[0]['id']}/|Open in the inbox>"
    ]
    assert "HOOKSECRET" not in whole_database()


def test_a_webhook_that_is_down_blocks_nothing_and_is_sent_again_by_hand(owner, propose, receiver):
    secret = owner.add("channels", name="Hook", kind="webhook", url=receiver.url)["secret"]
    receiver.otherwise = Raw(status=503)
    held = propose()
    work()
    assert owner.approve(held)["status"] == "executed"
    assert "answered 503" in owner.read("settings/notifications/")
    receiver.otherwise = Raw()
    owner.submit(f"settings/notifications/{owner.all('notifications')[0]['id']}/resend/")
    work()
    assert owner.statuses("notifications") == ["sent"]
    assert len({request.headers["webhook-id"] for request in receiver.received}) == 1
    last = receiver.received[-1]
    assert Webhook(secret).verify(last.body, dict(last.headers))["data"]["subject"] == held["id"]


def test_gone_switches_a_channel_off(owner, propose, receiver):
    channel = owner.add("channels", name="Hook", kind="webhook", url=receiver.url)
    receiver.will(Raw(status=410))
    propose()
    work()
    assert (owner.statuses("notifications"), owner.get("channels", channel)["is_enabled"]) == (
        ["failed"],
        False,
    )


def test_a_rules_approver_is_told_of_what_it_holds_again(acme, owner, reviewer, act, mailoutbox):
    owner.policy(undo_seconds=30)
    act(call("crm__send"), autonomy="supervised")
    owner.approve(owner.held()[0])
    owner.rule("hold", approvers=[str(acme.hire("admin").member.pk)])
    mailoutbox.clear()
    work()
    assert "admin@acme.example" in [mail.to[0] for mail in mailoutbox]
