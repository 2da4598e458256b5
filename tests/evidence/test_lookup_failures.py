"""A lookup that proves nothing holds the proposal, and never allows it."""

import pytest

from tests.support.cast import work
from tests.support.model import Raw
from tests.support.receiver import HANG_UP
from tests.support.shop import ANN, BOB, allow_refunds, look_up_the_order


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Raw({"error": "Down"}, 500), "It answered 500"),
        (HANG_UP, "The connection broke"),
        (Raw("<html>Sign in</html>"), "not JSON"),
        (Raw({"email": ANN, "cents": 1900, "history": "x" * 60_000}), "too long"),
        (Raw({"email": ANN}), "there is no field “cents”"),
        (Raw({"email": ANN, "cents": None}), "different types"),
    ],
    ids=["error", "lost", "html", "cut", "field missing", "null"],
)
def test_a_lookup_that_proves_nothing_holds_and_can_be_made_again(owner, desk, shop, order, reply, cause):
    owner.change("seats", desk.agent.seat, autonomy="autonomous")
    allow_refunds(owner)
    good, shop.records["/orders/1001"] = shop.records["/orders/1001"], reply

    held = desk.refund()
    assert (held["status"], cause in held["reason"]) == ("held", True), held["reason"]
    assert "Look again" in owner.read("inbox/")

    shop.records["/orders/1001"] = good
    for _ in range(2):
        owner.do("proposals", held, "look-again")
    work()
    again = owner.get("proposals", held)
    assert (again["status"], again["lookups"], len(shop.reads), shop.refunds) == (
        "held",
        {"order": good},
        2,
        [],
    )
    assert desk.approve(again)["status"] == "executed"


def test_a_reviewer_may_approve_in_spite_of_a_failure_unless_a_deny_rule_needs_it(owner, desk, shop, order):
    first, second = desk.refund("9998"), desk.refund("9999")
    assert desk.approve(first)["status"] == "executed"

    owner.rule("deny", "lookups.order.email != card.requester", name="Strangers", action="shop__refund")
    refusal = owner.refused(
        409, "POST", f"proposals/{second['id']}/approve/", {"fingerprint": second["fingerprint"]}
    )
    assert refusal["code"] == "needs_lookup"

    shop.records["/orders/9999"] = {"email": BOB}
    owner.do("proposals", second, "look-again")
    work()
    assert (owner.get("proposals", second)["status"], owner.open_items(), len(shop.refunds)) == (
        "denied",
        [],
        1,
    )


def test_a_read_that_has_become_a_change_is_not_called(owner, desk, shop, order):
    (connector,) = owner.all("connectors")
    actions = [one | {"risk": "publish"} for one in connector["actions"]]
    owner.change("connectors", connector, actions=actions)

    assert "no longer a read" in desk.refund()["reason"]
    assert shop.received == []


def test_a_page_that_showed_other_facts_approves_nothing(owner, desk, shop, order):
    held = desk.refund()
    (item,) = owner.open_items()
    shown = owner.read(f"inbox/{item['id']}/").partition('name="looked_up" value="')[2].partition('"')[0]
    shop.records["/orders/1001"]["cents"] = 1
    owner.do("proposals", held, "look-again")
    work()

    page = owner.submit(
        f"inbox/{item['id']}/", decision="approve", fingerprint=held["fingerprint"], looked_up=shown
    )
    assert ("has changed since you saw it" in page.text, owner.statuses("proposals")) == (True, ["held"])


@pytest.mark.parametrize("joined", [" || ".join, lambda parts: " || ".join(reversed(parts))])
def test_a_missing_argument_does_not_hide_a_missing_field(owner, shop, desk, joined):
    look_up_the_order(owner)
    allow_refunds(owner, "true")
    when = joined(["lookups.order.is_fraud == true", 'arguments.reason == "fraud"'])
    owner.rule("deny", when, action="shop__refund")

    assert "there is no field “is_fraud”" in desk.refund()["reason"]
    assert shop.refunds == []
