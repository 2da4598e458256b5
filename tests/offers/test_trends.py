"""Insights and the weekly mail say whether review is getting lighter."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from governance.insights.weekly_mail import queue_weekly_mails
from governance.proposals.models import Proposal
from teamup.ground.tenancy import operator_scope
from tests.support.cast import work


@pytest.fixture
def two_weeks(acme, owner, propose):
    """All of last week's were reviewed, and half of this week's."""
    with time_machine.travel(timezone.now() - timedelta(days=8)):
        for number in range(2):
            owner.approve(propose(f"Earlier {number}"))
    held = propose("Held")
    owner.read(f"proposals/{held['id']}/")
    owner.approve(held)
    with acme.scope():
        timed = Proposal.objects.filter(pk=held["id"]).exclude(opened_at=None)
        timed.update(opened_at=timed.get().decided_at - timedelta(seconds=90))
    rule = owner.rule("allow", sample_percent=100)
    owner.do("proposals", propose("Sampled"), "spot-check", is_fine=True)
    owner.change("rules", rule, sample_percent=0)
    for number in range(2):
        propose(f"Alone {number}")


def test_insights_opens_with_the_weeks_and_says_how_each_seat_has_changed(owner, two_weeks):
    page = owner.read("insights/?days=7")

    assert page.index("Reviews per 100 actions") < page.index("Edit distance")
    assert "and 100 the week before" in page
    assert "Elsewhere needed 50 reviews per 100 actions, down from 100, on 4 actions." in page
    assert "Spot checks found 0 of 1 wrong." in page
    assert "about <strong>3 min</strong>" in page


def test_each_admin_gets_one_mail_on_monday_with_the_open_offers(acme, owner, propose, settings, mailoutbox):
    owner.policy(bar_percent=50)
    acme.hire("reviewer")
    for number in range(3):
        owner.approve(propose(f"Good {number}"))
    work()
    settings.TEAMUP_SENDS_MAIL = True
    now = timezone.now()
    monday = (now + timedelta(days=-now.weekday() % 7)).replace(hour=23, minute=0)

    for moment in (monday, monday + timedelta(minutes=30), monday + timedelta(days=1)):
        with time_machine.travel(moment):
            with operator_scope():
                queue_weekly_mails()
            work()

    (mail,) = [one for one in mailoutbox if "This week" in one.subject]
    assert (mail.to, "100 reviews per 100 actions" in mail.subject) == ([owner.user.email], True)
    assert "Offer: Elsewhere may comment" in mail.body
