"""Each figure counts what happened, on the day that it happened, and links to exactly that."""

import re
from datetime import UTC, datetime, timedelta
from html import unescape

import pytest
from django.utils import timezone

from governance.insights.tags import percent
from governance.proposals.models import Proposal
from tests.support.cast import work


@pytest.fixture
def redate(acme):
    def redate(proposal, **moments):
        with acme.scope():
            Proposal.objects.filter(pk=proposal["id"]).update(**moments)

    return redate


def figures(api, query=""):
    return api.expect("GET", f"insights/figures/?{query}")


def listed(person, link):
    return [str(proposal.pk) for proposal in person.browser.get(unescape(link)).context["proposals"]]


def record_links(person):
    """The number and the link of each count in the table of records."""
    table = person.read("insights/").partition("Earned autonomy")[2]
    return [(int(number), link) for link, number in re.findall(r'<a href="([^"]*figure=[^"]*)">(\d+)', table)]


def test_a_review_is_charted_on_the_organizations_day_of_its_decision(owner, propose, redate):
    owner.expect("PATCH", "organization/profile/", {"time_zone": "Asia/Tokyo"})
    day = timezone.now().date() - timedelta(days=2)
    evening = datetime(day.year, day.month, day.day, 20, tzinfo=UTC)
    approved = owner.approve(propose())
    redate(approved, created_at=evening - timedelta(days=20), decided_at=evening)

    day_in_tokyo = str(day + timedelta(days=1))
    week = figures(owner, "days=7")
    assert [row["day"] for row in week["days"] if row["reviewed"]] == [day_in_tokyo]
    assert week["reviewed"] == 1
    bars = re.findall(r'href="([^"]*day=[^"]*)" aria-label="[^"]*: 1"', owner.read("insights/?days=7"))
    assert [(day_in_tokyo in link, listed(owner, link)) for link in bars] == [(True, [approved["id"]])]


@pytest.mark.parametrize(("hours", "median"), [([1, 3], "02:00:00"), ([1, 3, 11], "03:00:00"), ([], None)])
def test_the_median_wait(owner, propose, redate, hours, median):
    now = timezone.now()
    for wait in hours:
        redate(
            owner.approve(propose(f"After {wait}")), created_at=now - timedelta(hours=wait), decided_at=now
        )
    assert figures(owner)["median_wait"] == median


@pytest.fixture
def spot_checked(owner, propose):
    """Three approvals earn a rule, and the first thing that it lets through is found wrong."""
    owner.policy(bar_percent=50, sample_percent=100)
    for number in range(3):
        owner.approve(propose(f"Good {number}"))
    work()
    owner.change("rules", owner.all("rules")[0], is_enabled=True)
    return owner.do("proposals", propose("Wrong"), "spot-check", is_fine=False)


def test_a_spot_check_found_wrong_counts_against_untouched(owner, spot_checked):
    counted = figures(owner)
    assert (counted["untouched_rate"], counted["found_wrong"]) == (0.75, 1)
    (link,) = re.findall(r'href="([^"]*found_wrong)"', owner.read("insights/"))
    assert listed(owner, link) == [spot_checked["id"]]


def test_a_record_that_started_again_links_only_to_what_it_counts(owner, propose, spot_checked):
    assert [(number, listed(owner, link)) for number, link in record_links(owner)] == [(0, [])] * 3
    fresh = owner.approve(propose("Fresh"))
    number, link = record_links(owner)[0]
    assert (number, listed(owner, link)) == (1, [fresh["id"]])


def test_a_bad_sample_of_an_admins_own_rule_is_on_the_seats_record(owner, propose):
    owner.approve(propose("Good"))
    owner.rule("allow", sample_percent=100)
    wrong = owner.do("proposals", propose("Wrong"), "spot-check", is_fine=False)
    number, link = record_links(owner)[2]
    assert (number, listed(owner, link)) == (1, [wrong["id"]])


def test_the_figures_of_an_emptied_seat_still_open(owner, propose):
    approved = owner.approve(propose())
    owner.change("seats", propose.seat, outside_agent=None)
    page = owner.open(f"insights/proposals/?seat={propose.seat['id']}")
    assert page.status_code == 200
    assert approved["id"] in page.text


def test_a_share_is_never_rounded_to_all_or_to_none():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", "99%", "100%"]


def test_a_bad_sample_withdraws_an_offer_whose_record_it_spoils(owner, propose):
    owner.policy(bar_percent=50)
    for number in range(3):
        owner.approve(propose(f"Good {number}"))
    work()
    assert owner.open_items(kind="rule_draft")
    owner.rule("allow", sample_percent=100)
    owner.do("proposals", propose("Wrong"), "spot-check", is_fine=False)
    work()
    assert owner.open_items(kind="rule_draft") == []
