"""Offers widen, give way and come back, and a spot check can end them."""

import pytest

from governance.gate.models import Rule
from tests.support.cast import work
from tests.support.model import call


def states(owner):
    return [rule["state"] for rule in owner.all("rules")]


def test_asking_twice_makes_one_offer_and_only_admins_ask(acme, owner, refunds):
    refunds.have_been([refunds.case() for _ in range(30)])

    assert refunds.offers() == refunds.offers()
    assert len(owner.open_items(kind="rule_draft")) == 1
    acme.hire("reviewer").refused(403, "POST", "rules/suggest/", {})


def test_a_wider_offer_replaces_the_rule_that_it_outgrows(owner, refunds):
    refunds.have_been([refunds.case(cents=1000 + number) for number in range(40)])
    refunds.accept()
    assert refunds.offers() == []
    for cents in (1100, 1200, 1300):
        refunds.desk.approve(refunds.now(cents))
    assert states(owner) == ["in_force", "draft"]

    refunds.accept()
    assert (states(owner), refunds.offers()) == (["off", "in_force"], [])
    assert refunds.now(1250)["status"] == "executed"


def test_what_an_admin_cut_from_an_offer_is_not_offered_again(owner, refunds):
    refunds.have_been([refunds.case() for _ in range(40)])
    (offer,) = refunds.offers()
    owner.change("rules", offer, when=offer["when"] + " && arguments.cents <= 2000", is_enabled=True)
    for cents in (3000, 3100, 3200, 3300):
        refunds.desk.approve(refunds.now(cents))

    assert refunds.offers() == []


def test_a_declined_denial_is_not_offered_again(owner, refunds):
    refunds.have_been([one() for one in (refunds.case, refunds.case, refunds.strangers) * 20])
    (offer,) = refunds.offers("deny")
    owner.expect("DELETE", f"rules/{offer['id']}/")

    assert refunds.offers("deny") == []


def test_approvals_in_bulk_count_only_if_they_were_opened(owner, propose):
    owner.policy(bar_percent=50)

    def approve_together(proposals):
        chosen = [{"id": one["id"], "fingerprint": one["fingerprint"]} for one in proposals]
        owner.expect("POST", "proposals/decide/", {"decision": "approve", "proposals": chosen})
        work()

    approve_together([propose(f"Unread {number}") for number in range(5)])
    assert "5 that were approved in bulk, unopened" in owner.read("insights/")
    assert owner.all("rules") == []

    read = [propose(f"Read {number}") for number in range(3)]
    for one in read:
        owner.read(f"proposals/{one['id']}/")
    approve_together(read)
    assert states(owner) == ["draft"]


def test_a_bad_spot_check_ends_the_rule_and_lists_what_went_unchecked(owner, refunds):
    owner.policy(sample_percent=100)
    refunds.have_been([refunds.case() for _ in range(60)])
    refunds.accept()
    before, good, between, bad, after = [refunds.now(cents) for cents in range(2001, 2006)]
    owner.do("proposals", good, "spot-check", is_fine=True)
    owner.do("proposals", bad, "spot-check", is_fine=False, note="It was paid by hand.")

    (item,) = owner.open_items(kind="rule_ended")
    page = owner.read(f"inbox/{item['id']}/")
    assert [one["id"] in page for one in (before, good, between, after)] == [False, False, True, True]
    assert "It was paid by hand." in page
    assert "amount $20.03" in page
    assert (states(owner), refunds.now()["status"]) == (["off"], "held")
    assert refunds.obstacle() == "It needs 25 more untouched approvals."


def test_a_bad_sample_of_a_replaced_rule_ends_its_successor(owner, refunds):
    owner.policy(sample_percent=100)
    refunds.have_been([refunds.case(cents=1000 + number) for number in range(40)])
    refunds.accept()
    sampled = refunds.now(1010)
    for cents in (1100, 1200, 1300):
        refunds.desk.approve(refunds.now(cents))
    refunds.accept()
    owner.do("proposals", sampled, "spot-check", is_fine=False)

    assert states(owner) == ["off", "off"]


@pytest.mark.parametrize("ending", ["a bad spot check", "an admin"])
def test_a_wider_offer_goes_when_the_record_starts_again(owner, refunds, ending):
    owner.policy(sample_percent=100)
    refunds.have_been([refunds.case(cents=1000 + number) for number in range(70)])
    rule = refunds.accept()
    sampled = refunds.now(1010)
    for cents in (1100, 1200, 1300):
        refunds.desk.approve(refunds.now(cents))
    assert len(refunds.offers()) == 1

    if ending == "an admin":
        owner.change("rules", rule, is_enabled=False)
    else:
        owner.do("proposals", sampled, "spot-check", is_fine=False)
        assert owner.open_items(kind="rule_draft") == []
    assert refunds.offers() == []


def test_spot_checks_taper_but_never_end(acme, owner, refunds):
    owner.policy(sample_percent=100)
    refunds.have_been([refunds.case() for _ in range(30)])
    refunds.accept()
    owner.do("proposals", refunds.now(), "spot-check", is_fine=True)
    with acme.scope():
        assert Rule.objects.get().samples_found_fine == 1

    def percent(set_to, found_fine):
        return Rule(
            earned_under="", sample_percent=set_to, samples_found_fine=found_fine
        ).present_sample_percent

    assert [percent(10, fine) for fine in (29, 30, 60, 9999)] + [percent(1, 9999)] == [10, 5, 3, 3, 1]


def test_after_new_instructions_a_rule_returns_on_a_short_probation(owner, office, give):
    owner.policy(bar_percent=80, sample_percent=1)
    seat = office.seat()
    written = []

    def approvals_until_offered():
        for count in range(1, 20):
            written.append(f"Comment {len(written)}")
            give(call("comment", body=written[-1]), seat=seat)
            owner.approve(owner.held()[0])
            work()
            if drafts := [rule for rule in owner.all("rules") if rule["drafted_by"]]:
                owner.change("rules", drafts[0], is_enabled=True)
                return count
        return None

    assert approvals_until_offered() == 11
    owner.change("seats", seat, agent={"instructions": "Be bold."})
    assert approvals_until_offered() == 8
    assert states(owner) == ["off", "in_force"]


def test_an_offers_limits_can_be_lowered_as_it_is_accepted(owner, refunds):
    refunds.have_been([refunds.case(cents=1000 + 100 * number) for number in range(40)])
    refunds.offers()
    (item,) = owner.open_items(kind="rule_draft")
    path = f"inbox/{item['id']}/"
    amount, daily = owner.open(path).context["limits"]
    assert (amount.label, amount.shown) == ("The amount at most, in USD", "49")

    for text in ("49.01", "NaN", "twenty", "-1", ""):
        assert "above 0 and up to 49" in owner.submit(path, confirm="", **{amount.name: text}).text
    owner.submit(path, confirm="", **{amount.name: "20", daily.name: "30.50"})

    assert [refunds.now(cents)["status"] for cents in (2001, 2000, 1051, 1050)] == [
        "held",
        "executed",
        "held",
        "executed",
    ]
    page = owner.read(path)
    assert "$30.50 a day" in page
    assert "$30.50 a day" in owner.read("settings/rules/")
    assert "An admin has changed this rule" in page
