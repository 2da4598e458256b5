"""The calls of one turn are steps. What was approved without knowing of an upset is not sent."""

import re

import pytest

from tests.support.cast import work
from tests.support.model import Raw, Say, call
from tests.support.shop import ANN, allow_refunds, look_up_the_order, refund

TELL = call("shop__notify", text="We refunded $240")
ACTIONS = ["shop__refund", "shop__notify", "shop__get_order"]


@pytest.fixture
def turn(owner, give, desk):
    def propose_both():
        give([refund("1002", 24_000), TELL], actions=ACTIONS, card={"requester": ANN})
        return owner.all("proposals")

    return propose_both


def approve_all(person, step):
    """As the page's own button does."""
    response = person.open(f"proposals/{step['id']}/", follow=True)
    hidden = re.findall(r'name="(proposal|looked_up|upset|fingerprint)"\s+value="([^"]*)"', response.text)
    fields = {name: [value for other, value in hidden if other == name] for name, _ in hidden}
    assert "Approve all 2" in response.text
    person.browser.post(response.redirect_chain[-1][0], fields | {"together": ""})
    work()


@pytest.mark.parametrize("upset", ["reject", "send back", "edit", "failure"])
def test_a_later_step_that_was_approved_before_an_upset_returns_to_the_reviewer(owner, shop, turn, upset):
    money, mail = turn()
    owner.approve(mail)
    if upset == "reject":
        owner.reject(money)
    elif upset == "send back":
        owner.do("proposals", money, "send-back", note="Less")
    elif upset == "edit":
        owner.approve(money, arguments={"order_id": "1002", "cents": 100})
    else:
        shop.refund_reply = Raw({}, 400)
        owner.approve(money)
    work()

    returned = owner.get("proposals", mail)
    assert (returned["status"], shop.messages) == ("held", [])
    assert "An earlier step of this turn" in returned["reason"]
    owner.approve(returned)
    work()
    assert len(shop.messages) == 1


def test_a_later_step_that_the_gate_allowed_returns_to_the_agent_after_an_edit(
    owner, model, shop, desk, turn
):
    owner.rule("allow", action="shop__notify")
    money, mail = turn()
    desk.approve(money, arguments={"order_id": "1002", "cents": 100})

    assert (owner.get("proposals", mail)["status"], shop.messages) == ("skipped", [])
    assert "edited an earlier call" in model.results()[1]["message"]


def test_steps_are_shown_and_approved_together_and_go_in_order(owner, shop, turn):
    look_up_the_order(owner)
    money, mail = turn()
    assert "We refunded $240" in owner.read(f"proposals/{money['id']}/")
    assert "later-step" in owner.read("inbox/")

    approve_all(owner, mail)
    assert [one.path for one in shop.received if one.method == "POST"] == ["/refunds", "/messages"]


def test_steps_that_were_approved_together_stop_at_a_failure(owner, shop, turn):
    shop.refund_reply = Raw({}, 400)
    money, _ = turn()

    approve_all(owner, money)
    assert (owner.statuses("proposals"), shop.messages) == (["failed", "held"], [])


def test_an_approval_from_a_page_that_did_not_show_the_upset_sends_nothing(owner, shop, turn):
    money, mail = turn()
    item = owner.open_items()[1]
    owner.reject(money)

    owner.submit(
        f"inbox/{item['id']}/",
        decision="approve",
        fingerprint=mail["fingerprint"],
        looked_up=f"{mail['id']} ",
    )
    work()
    assert (owner.statuses("proposals"), shop.messages) == (["rejected", "held"], [])


def test_a_step_is_looked_up_after_the_one_before_it_has_changed_the_record(owner, give, shop, desk):
    look_up_the_order(owner)
    allow_refunds(owner, "arguments.cents <= lookups.order.cents")

    class LowersThePrice(Raw):
        def send(self, handler):
            shop.records["/orders/1001"]["cents"] -= handler.asked.json["cents"]
            super().send(handler)

    shop.refund_reply = LowersThePrice({})
    give([refund(cents=1000), refund(cents=1001)], actions=ACTIONS)
    assert owner.statuses("proposals") == ["executed", "held"]


def test_an_item_shows_what_the_agent_read_and_why_it_says_it_acts(owner, give, desk):
    said = Say("She paid twice.", calls=[refund()], finish="tool_calls")
    give(call("shop__get_order", order_id="1003"), said, actions=ACTIONS)

    page = owner.read("inbox/")
    assert owner.held()[0]["because"] == "She paid twice."
    assert re.search(r"read and did before this.*get order.*1003", page, re.DOTALL)
    assert re.search(r"own claim.*She paid twice", page, re.DOTALL)


def test_a_bulk_decision_shows_each_request_beside_its_answer(owner, give, office):
    seat = office.seat()
    for name in ("Ann", "Bob"):
        give(call("comment", body=f"Dear {name}"), seat=seat, card={"description": f"{name} asks"})

    page = owner.read(f"inbox/similar/{owner.held()[0]['id']}/")
    assert re.search(r"Ann asks.*Dear Ann.*Bob asks.*Dear Bob", page, re.DOTALL)


def test_a_send_back_quotes_passages_each_with_its_note(owner, give, model):
    give(call("write_document", title="Spec", body="We ship on Monday. It is free."))
    (held,) = owner.held()
    passages = [
        {"quote": "on Monday", "note": "Promise no date."},
        {"quote": "It is free", "note": "Name the price."},
    ]

    owner.refused(
        400, "POST", f"proposals/{held['id']}/send-back/", {"passages": [{"quote": "free", "note": " "}]}
    )
    owner.do("proposals", held, "send-back", passages=passages)
    work()
    assert model.results()[0]["passages"] == passages
    assert owner.all("memories")[0]["text"] == "Promise no date. Name the price."


def test_a_step_that_rests_on_an_edit_returns_when_the_edit_is_taken_back(owner, shop, turn):
    owner.policy(undo_seconds=60)
    money, mail = turn()
    owner.approve(money, arguments={"order_id": "1002", "cents": 10_000})
    owner.approve(mail, arguments={"text": "We refunded $100"})
    owner.do("proposals", money, "undo")
    owner.approve(owner.get("proposals", money), arguments=money["arguments"])
    work()

    returned = owner.get("proposals", mail)
    assert (len(shop.refunds), shop.messages, returned["status"]) == (1, [], "held")
    assert "as it was first proposed" in returned["reason"]
