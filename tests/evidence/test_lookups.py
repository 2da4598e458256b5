"""The gate judges by what TeamUp has looked up."""

import pytest

from governance.proposals.lost_jobs import find_lost_sends
from teamup.ground.jobs.runner import claimable, run_job
from teamup.ground.models import Job
from teamup.ground.tenancy import operator_scope
from tests.evidence.helpers import SENTENCE, set_refund
from tests.support.cast import work
from tests.support.model import call
from tests.support.shop import ANN, OWN_ORDER, allow_refunds, look_up_the_order, refund


def test_a_rule_sees_what_is_true_and_each_hold_has_its_own_reason(owner, desk, shop, order):
    set_refund(owner, **SENTENCE)
    allow_refunds(owner, f"{OWN_ORDER} && arguments.cents <= 5000")

    own, strangers, over_price, large = (
        desk.refund("1001", 1900),
        desk.refund("1003", 1000),
        desk.refund("1001", 4900),
        desk.refund("1002", 24_000),
    )

    assert (own["status"], shop.refunds) == ("executed", [("1001", 1900)])
    assert own["lookups"] == {"order": shop.records["/orders/1001"]}
    assert strangers["reason"].startswith(
        "The order's email is not the requester, so “Small refunds” does not apply."
    )
    assert over_price["reason"].startswith("The amount is over the order's amount, so")
    assert large["reason"].startswith("The amount is over the $50.00 that “Small refunds” allows.")
    assert "Refund $240.00 of $260.00 on order 1002" in owner.read("inbox/")
    assert shop.reads == ["/orders/1001", "/orders/1003", "/orders/1001", "/orders/1002"]


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ("1000 >= arguments.cents", "The amount is over the 1000 that"),
        ("arguments.order_id in lookups.order.parts", "The order id is not among the order's parts, so"),
        (
            'lookups.order.lines.all(one, one.sent_on >= "2026-05-15")',
            "The sent on of one of the order's lines is before “2026-05-15”, so",
        ),
        (
            '(arguments.cents < 5 || lookups.order.note == "a && b") && true',
            "The amount is not under 5 and the order's note is not “a && b”, so",
        ),
        ("size(lookups.order.parts) > 3", "“Small refunds” needs size(lookups.order.parts) > 3."),
    ],
)
def test_the_condition_that_was_not_met_is_put_in_words(owner, desk, shop, order, when, words):
    shop.records["/orders/1001"] |= {"parts": ["7"], "lines": [{"sent_on": "2026-05-01"}]}
    allow_refunds(owner, when)

    assert desk.refund()["reason"].startswith(words)


def test_nothing_is_held_or_sent_until_its_lookups_are_done(owner, desk, shop, order):
    made = desk.agent.add("proposals", action="shop__refund", arguments={"order_id": "1001", "cents": 5})

    assert (made["status"], owner.open_items(), shop.received) == ("checking", [], [])
    owner.refused(409, "POST", f"proposals/{made['id']}/approve/", {"fingerprint": made["fingerprint"]})
    work()
    assert owner.statuses("proposals") == ["held"]
    codes = [one["code"] for one in owner.all("journal") if one["subject"] == f"proposal:{made['id']}"]
    assert codes == ["proposal.received", "lookup.started", "lookup.finished", "proposal.judged"]


def test_one_lookup_uses_another_whatever_their_order(owner, desk, shop, order):
    customer = owner.add(
        "lookups",
        action="shop__refund",
        name="customer",
        using="shop__get_customer",
        arguments={"customer_id": "lookups.order.customer_id"},
    )
    allow_refunds(owner, 'lookups.customer.tier == "gold"')

    assert [desk.refund(key)["status"] for key in ("1001", "1003")] == ["executed", "held"]
    missing = desk.refund("9999")
    assert missing["lookup_problems"] == {
        "order": "It answered 404 Not Found.",
        "customer": "It needs the lookup “order”.",
    }
    circle = owner.refused(
        400, "PATCH", f"lookups/{order['id']}/", {"arguments": {"order_id": "lookups.customer.tier"}}
    )
    assert "needs it" in circle["message"]
    assert "“customer” uses this one" in owner.refused(409, "DELETE", f"lookups/{order['id']}/")["message"]
    assert "“Small refunds” reads" in owner.refused(409, "DELETE", f"lookups/{customer['id']}/")["message"]


@pytest.mark.parametrize(
    "when",
    [
        "lookups.order.email == card.requester",
        "card.requester.lowerAscii() == lookups.order.email.lowerAscii()",
        "!(lookups.order.email != card.requester)",
        "lookups.order.owner == lookups.order.payer",
        "lookups.order.id.endsWith(card.requester)",
        "card.requester in [lookups.order.email]",
    ],
)
def test_an_empty_value_equals_nothing(owner, office, desk, shop, order, when):
    shop.records["/orders/1001"] |= {"email": "", "owner": None, "payer": None}
    shop.records["/orders/1002"] |= {"id": f"order of {ANN}", "owner": 7, "payer": 7}
    allow_refunds(owner, when)

    assert desk.refund("1001", card=office.card())["status"] == "held"
    assert desk.refund("1002")["status"] == "executed"


def test_a_rule_can_ask_whether_there_is_a_requester(owner, office, desk):
    owner.rule("deny", 'card.requester == "" && now > timestamp("2020-01-01T00:00:00Z")')

    assert [desk.refund(card=card)["status"] for card in (office.card(), desk.card)] == ["denied", "held"]


def test_a_rule_about_a_lookup_leaves_other_actions_alone(owner, desk, order):
    owner.change("seats", desk.agent.seat, autonomy="autonomous")
    owner.rule("deny", "lookups.order.email != card.requester")

    assert desk.propose("comment", body="Hello")["status"] == "executed"
    assert desk.refund("1003")["status"] == "denied"


def test_a_lookup_waits_for_a_stop_and_outlives_its_job(owner, desk, shop, order):
    stop = owner.add("stops")
    made = desk.refund()
    assert (made["status"], shop.received) == ("checking", [])

    Job.objects.all().delete()
    owner.delete("stops", stop)
    with operator_scope():
        find_lost_sends()
    work()
    assert owner.get("proposals", made)["status"] == "held"


def test_a_cancelled_run_takes_back_what_is_being_looked_up(owner, office, model, shop, order):
    model.will(refund())
    run = owner.run_of(office.card(office.seat(actions=["shop__refund"])))
    run_job(claimable().get().pk)
    assert owner.statuses("proposals") == ["checking"]

    owner.do("runs", run, "cancel")
    work()
    assert (owner.statuses("proposals"), shop.received) == (["withdrawn"], [])


def test_a_built_in_action_and_a_later_seat_get_their_lookups(owner, office, give, shop, desk):
    owner.add(
        "lookups",
        action="comment",
        name="order",
        using="shop__get_order",
        arguments={"order_id": "card.title"},
    )
    owner.rule("allow", "lookups.order.email == card.requester", action="comment")

    own = give(call("comment", body="Yours"), card={"title": "1001", "requester": ANN})
    give(call("comment", body="Not yours"), name="Another", card={"title": "1003", "requester": ANN})

    assert (office.comments(own), owner.statuses("proposals")) == (["Yours"], ["executed", "held"])


def test_an_mcp_tool_is_read_by_its_structured_result(owner, desk, tool_server):
    connector = owner.add("connectors", name="notes", kind="mcp", url=tool_server().url)
    owner.do("connectors", connector, "discover")
    owner.change("connectors", connector, actions=[{"name": "look", "risk": "read", "is_enabled": True}])
    lookup = owner.add(
        "lookups",
        action="shop__refund",
        name="seen",
        using="notes__look",
        arguments={"structured": '{"cents": arguments.cents}'},
    )
    assert desk.refund(cents=5)["lookups"] == {"seen": {"cents": 5}}

    owner.change("lookups", lookup, arguments={})
    assert "no structured result" in desk.refund(cents=6)["reason"]


def test_a_replay_judges_by_stored_lookups_and_counts_those_without(owner, desk, shop):
    desk.approve(desk.refund(cents=100))
    look_up_the_order(owner)
    desk.approve(desk.refund(cents=200))
    owner.reject(desk.refund("1003"))
    reads = len(shop.reads)

    replay = owner.add(
        "replays", rule_fields={"name": "Own", "action": "shop__refund", "when": OWN_ORDER, "effect": "allow"}
    )
    figures = [replay[name] for name in ("total", "without_lookup", "reviews_saved", "errors", "regrets")]
    assert (figures, len(shop.reads)) == ([3, 1, 1, 0, []], reads)


def test_an_outside_agents_claims_are_shown_as_claims(owner, desk):
    claims = {"because": "She <b>asked</b>", "on_behalf_of": ANN, "link": "https://tickets.example/7"}
    body = {"action": "shop__refund", "arguments": {"order_id": "1001", "cents": 5}}

    assert (
        "link"
        in desk.agent.refused(400, "POST", "proposals/", body | {"link": "javascript:alert(1)"})["fields"]
    )
    assert claims.items() <= desk.agent.add("proposals", **body, **claims).items()
    page = owner.read("inbox/")
    assert all(
        words in page for words in ("own claim", "She &lt;b&gt;asked", 'href="https://tickets.example/7"')
    )
