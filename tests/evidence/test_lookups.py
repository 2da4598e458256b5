"""The gate judges by what TeamUp has looked up, and only reviewers see that."""

import json
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from assembler.operations.retention import forget_old_transcripts
from governance.proposals.lost_jobs import find_lost_sends
from teamup.ground.jobs.runner import claimable, run_job
from teamup.ground.models import Job
from teamup.ground.tenancy import operator_scope
from tests.support.cast import whole_database, work
from tests.support.model import Raw, call
from tests.support.receiver import HANG_UP
from tests.support.shop import ANN, BOB, OWN_ORDER, SECRET, allow_refunds, look_up_the_order, refund

SENTENCE = {
    "sentence": "Refund {cents} of {lookups.order.cents} on order {order_id}",
    "formats": {"cents": "USD cents"},
}


@pytest.fixture
def order(owner, desk):
    return look_up_the_order(owner)


def later(seconds):
    return time_machine.travel(timezone.now() + timedelta(seconds=seconds))


def set_refund(owner, **fields):
    (connector,) = owner.all("connectors")
    actions = [one | fields if one["name"] == "refund" else one for one in connector["actions"]]
    owner.change("connectors", connector, actions=actions)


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


def test_looked_up_values_reach_only_reviewers(acme, owner, office, model, shop):
    shop.connect(owner, sentence="Refund the order of {lookups.order.note}")
    look_up_the_order(owner)
    owner.rule("deny", "arguments.cents > lookups.order.cents", explanation="Refund no more than the price.")
    owner.rule("hold", "arguments[lookups.order.note] == 1", name="Errs", action="shop__refund")
    owner.add("channels", name="Hook", kind="webhook", url=f"{shop.url}/messages")
    member, reviewer, stranger = acme.hire("member"), acme.hire("reviewer"), acme.hire("reviewer", "other")
    owner.add("team-members", team=office.team["id"], member=str(reviewer.member.pk), is_reviewer=True)
    model.will(refund(cents=5000), refund(cents=100))
    run = owner.run_of(office.card(office.seat(actions=["shop__refund"]), requester=ANN))
    work()
    denied, held = owner.all("proposals")
    (item,) = owner.open_items()

    def everything_seen_by(person):
        pages = [
            f"inbox/{item['id']}/",
            "inbox/?show=decided",
            f"runs/{run['id']}/",
            f"proposals/{denied['id']}/",
        ]
        return [*map(person.read, pages), json.dumps([person.all("proposals"), person.all("inbox-items")])]

    assert "Refund no more than the price." in model.results()[0]["message"]
    assert [("Blue-Heron" in seen) for seen in everything_seen_by(reviewer)] == [
        True,
        False,
        False,
        True,
        True,
    ]
    assert not any(
        "Blue-Heron" in seen for person in (member, stranger) for seen in everything_seen_by(person)
    )
    owner.reject(held, note="No")
    work()
    assert "Blue-Heron" in reviewer.read("inbox/?show=decided")
    assert "Blue-Heron" not in member.read("inbox/?show=decided")
    told = json.dumps([model.requests, shop.messages, owner.all("memories"), owner.all("journal")])
    assert shop.messages
    assert "Blue-Heron" not in told


def test_a_seats_token_sees_no_lookup_and_a_notification_does_once_an_admin_opts_in(owner, desk, shop, order):
    set_refund(owner, **SENTENCE)
    owner.add("channels", name="Hook", kind="webhook", url=f"{shop.url}/messages")
    held = desk.refund(cents=100)
    owner.policy(notifies_with_lookups=True)
    desk.refund(cents=200)

    assert (held["lookups"] != {}, desk.agent.get("proposals", held)["lookups"]) == (True, {})
    assert [one["data"]["headline"] for one in shop.messages] == ["", "Refund $2.00 of $19.00 on order 1001"]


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


@pytest.mark.parametrize(
    ("change", "status"),
    [({"note": "Packed"}, "executed"), ({"cents": 1000}, "held"), ({"email": BOB}, "denied")],
    ids=["no rule reads it", "a rule reads it", "a rule denies it"],
)
def test_a_start_looks_again_at_what_is_over_a_minute_old(owner, desk, shop, order, change, status):
    allow_refunds(owner, f"{OWN_ORDER} && arguments.cents < 100")
    owner.rule("deny", "lookups.order.email != card.requester", action="shop__refund")
    fresh, old = desk.refund(cents=1500), desk.refund(cents=1600)
    assert (desk.approve(fresh)["status"], len(shop.reads)) == ("executed", 2)
    shop.records["/orders/1001"] |= change

    with later(61):
        after = desk.approve(old)
        assert (after["status"], len(shop.reads), len(shop.refunds)) == (
            status,
            3,
            1 + (status == "executed"),
        )
        if status == "held":
            assert "no longer what was approved" in after["reason"]
            assert desk.approve(after)["status"] == "executed"


def test_what_the_gate_allowed_is_looked_up_again_if_its_job_had_to_wait(acme, owner, desk, shop, order):
    allow_refunds(owner)
    made = desk.agent.add(
        "proposals",
        action="shop__refund",
        arguments={"order_id": "1001", "cents": 1900},
        work_item=desk.card["id"],
    )
    run_job(claimable().get().pk)
    assert owner.get("proposals", made)["status"] == "approved"
    shop.records["/orders/1001"]["cents"] = 0

    with later(61):
        work()
    assert (owner.get("proposals", made)["status"], shop.refunds) == ("held", [])


def test_an_edit_looks_up_again(owner, desk, shop, order):
    allow_refunds(owner, f"{OWN_ORDER} && arguments.cents < 100")
    owner.rule("deny", "arguments.cents > lookups.order.cents", action="shop__refund")
    lowered, moved, raised = (desk.refund(cents=cents) for cents in (1500, 1600, 1700))

    assert desk.approve(lowered, arguments={"order_id": "1001", "cents": 1400})["status"] == "executed"
    assert len(shop.reads) == 4

    # The old order's price must not deny it, and nobody has seen the new order.
    moved = desk.approve(moved, arguments={"order_id": "1003", "cents": 5000})
    assert (moved["status"], moved["lookups"]["order"]["email"]) == ("held", BOB)

    edit = {"fingerprint": raised["fingerprint"], "arguments": {"order_id": "1001", "cents": 5000}}
    assert owner.refused(409, "POST", f"proposals/{raised['id']}/approve/", edit)["code"] == "denied"
    assert shop.refunds == [("1001", 1400)]


def test_an_edit_that_is_undone_shows_the_record_that_it_now_names(owner, desk, order):
    held = desk.refund("1001")
    owner.policy(undo_seconds=600)
    assert owner.approve(held, arguments={"order_id": "1003", "cents": 5})["lookups"] == {}

    owner.do("proposals", held, "undo")
    work()
    assert [one["lookups"]["order"]["email"] for one in owner.held()] == [BOB]


def test_the_rules_page_says_when_a_lookup_has_lost_its_read(owner, order):
    (connector,) = owner.all("connectors")
    assert "can&#x27;t be made" not in owner.read("settings/rules/")

    owner.change(
        "connectors", connector, actions=[one for one in connector["actions"] if one["name"] == "refund"]
    )
    assert "can&#x27;t be made" in owner.read("settings/rules/")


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


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"using": "shop__notify"}, "using", "risk read"),
        ({"using": "search_board"}, "using", "connector's action"),
        ({"action": "shop__get_order"}, "action", "changes something"),
        ({"name": "the order"}, "name", "letters"),
        ({"name": "in"}, "name", "word of CEL"),
        ({"arguments": {}}, "arguments.order_id", "needs this"),
        ({"arguments": {"order_id": "arguments.order"}}, "arguments.order_id", "has no argument “order”"),
        ({"arguments": {"order_id": "seat.id"}}, "arguments.order_id", "“seat” is unknown"),
        ({"arguments": {"order_id": "lookups.cart.id"}}, "arguments", "no other lookup named “cart”"),
        ({"name": "order"}, "name", "already has"),
    ],
)
def test_a_lookup_that_could_not_work_is_refused_with_the_cause(owner, order, fields, field, words):
    good = {name: order[name] for name in ("action", "using", "arguments")} | {"name": "second"}

    assert words in owner.refused(400, "POST", "lookups/", good | fields)["fields"][field][0]


def test_lookups_are_suggested_by_their_parameters_and_tried_on_a_past_proposal(owner, desk, shop):
    past = desk.refund("1002")

    def suggestions():
        return owner.expect("GET", "lookups/suggestions/?action=shop__refund")["results"]

    (suggested,) = suggestions()
    assert (suggested["name"], suggested["arguments"]) == ("order", {"order_id": "arguments.order_id"})
    tried = owner.do("lookups", owner.add("lookups", **suggested), "try", proposal=past["id"])
    assert (tried["lookups"]["order"]["cents"], owner.get("proposals", past)["lookups"]) == (26_000, {})
    assert [one["arguments"] for one in suggestions()] == [{"customer_id": "lookups.order.customer_id"}]
    form = owner.open("settings/rules/new/?action=shop__refund", headers={"HX-Request": "true"}).text
    assert f'<option value="lookups.order.email">{ANN}</option>' in form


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


@pytest.mark.parametrize("way", ["erasure", "retention"])
def test_erasure_and_retention_cover_what_was_looked_up(owner, desk, shop, order, way):
    set_refund(owner, sentence="Refund {lookups.order.note}")
    shop.records["/orders/1001"]["echo"] = SECRET
    done = desk.approve(desk.refund())
    owner.do("lookups", order, "try", proposal=done["id"])
    assert ("Blue-Heron" in whole_database(), SECRET in whole_database()) == (True, False)

    if way == "erasure":
        owner.do("work-items", desk.card, "erase")
    else:
        owner.expect("PATCH", "organization/profile/", {"transcript_days": 1})
        with later(2 * 86_400), operator_scope():
            forget_old_transcripts()
    assert "Blue-Heron" not in whole_database()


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


@pytest.mark.parametrize("joined", [" || ".join, lambda parts: " || ".join(reversed(parts))])
def test_a_missing_argument_does_not_hide_a_missing_field(owner, shop, desk, joined):
    look_up_the_order(owner)
    allow_refunds(owner, "true")
    when = joined(["lookups.order.is_fraud == true", 'arguments.reason == "fraud"'])
    owner.rule("deny", when, action="shop__refund")

    assert "there is no field “is_fraud”" in desk.refund()["reason"]
    assert shop.refunds == []
