"""A rule's totals hold exactly: over time, within a turn, across workers and in a replay."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from governance.lookups.forgetting import forget_evidence_before
from tests.support.api import Api
from tests.support.cast import work
from tests.support.model import Raw
from tests.support.receiver import seat_outsider
from tests.support.shop import ANN, allow_refunds, look_up_the_order, refund

A_DAY = {"sum": "arguments.cents", "per": "seat.id", "seconds": 86_400, "most": "20000"}
THE_PRICE = {"sum": "arguments.cents", "per": "lookups.order.id", "most": "lookups.order.cents"}


def statuses(desk, *amounts, order_id="1002"):
    return [desk.refund(order_id, cents)["status"] for cents in amounts]


def test_an_allow_rule_matches_only_within_all_its_totals(owner, office, shop, desk):
    (connector,) = owner.all("connectors")
    owner.change(
        "connectors",
        connector,
        actions=[one | {"formats": {"cents": "USD cents"}} for one in connector["actions"]],
    )
    look_up_the_order(owner)
    allow_refunds(owner, "true", totals=[A_DAY, THE_PRICE])

    assert statuses(desk, 1000, 900, order_id="1001") == ["executed", "executed"]
    over_price = desk.refund("1001", 1)
    assert (
        "It would pass the total that “Small refunds” allows: the order's amount for each order."
        in over_price["reason"]
    )
    assert statuses(desk, 14_100) == ["executed"]
    over_day = desk.refund("1002", 4001)
    assert "allows: $200.00 a day for each seat." in over_day["reason"]
    assert "$160.00 of $200.00 today" in owner.read(f"proposals/{over_day['id']}/")
    assert statuses(desk, 4000) == ["executed"]

    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        assert statuses(desk, 7901, 7900) == ["held", "executed"]


def test_what_people_approve_counts_and_what_they_refuse_or_undo_does_not(owner, desk):
    allow_refunds(owner, "arguments.cents <= 5000", totals=[A_DAY])
    owner.reject(desk.refund("1002", 19_000))
    owner.policy(undo_seconds=600)
    large = desk.refund("1002", 18_000)
    owner.approve(large)

    def verdict(cents):
        return desk.agent.add(
            "proposals", action="shop__refund", arguments={"order_id": "1", "cents": cents}
        )["verdict"]

    assert verdict(2001) == "hold"
    owner.do("proposals", large, "undo")
    assert verdict(2002) == "allow"
    work()
    assert desk.approve(large, arguments={"order_id": "1002", "cents": 17_000})["status"] == "executed"
    assert [verdict(999), verdict(998)] == ["hold", "allow"]


def test_an_unknown_outcome_counts_and_a_known_failure_does_not(owner, office, desk, shop):
    allow_refunds(owner, "true", totals=[A_DAY | {"per": ""}])
    shop.refund_reply = Raw({}, 400)
    assert statuses(desk, 20_000) == ["failed"]
    shop.refund_reply = Raw({}, 500)
    unknown = desk.refund("1002", 19_999)
    other = seat_outsider(owner, office.team, actions=["shop__refund"], name="Other")

    def verdict(cents):
        return other.add("proposals", action="shop__refund", arguments={"order_id": "1", "cents": cents})[
            "verdict"
        ]

    assert (unknown["status"], verdict(2)) == ("unconfirmed", "hold")
    owner.do("proposals", unknown, "reconcile", outcome="did_not_happen", note="Not in the shop")
    assert verdict(3) == "allow"


@pytest.mark.parametrize(("effect", "status"), [("hold", "held"), ("deny", "denied")])
def test_another_rule_matches_when_a_total_would_be_passed(owner, desk, effect, status):
    owner.change("seats", desk.agent.seat, autonomy="autonomous")
    owner.rule(effect, action="shop__notify", totals=[{"per": "arguments.to", "seconds": 86_400, "most": 3}])
    spellings = [
        ANN,
        ANN.upper(),
        [f" {ANN}", "bob@customer.example"],
        ["cy@customer.example", ANN],
        "bob@customer.example",
    ]

    sent = [desk.propose("shop__notify", to=to)["status"] for to in spellings]
    assert sent == ["executed"] * 3 + [status, "executed"]


def test_a_deny_rules_total_stops_what_people_approve_too(owner, desk, shop):
    owner.rule("deny", action="shop__refund", totals=[A_DAY])
    first, second = desk.refund("1002", 15_000), desk.refund("1002", 15_001)

    assert [desk.approve(one)["status"] for one in (first, second)] == ["executed", "denied"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"to": ANN}, "the sum of a total can't be worked out"),
        ({"to": ANN, "cents": -5}, "is negative"),
        ({"to": ANN, "cents": "5"}, "is not a number"),
        ({"to": ANN, "cents": True}, "is not a number"),
        ({"cents": 5}, "the key of a total can't be worked out"),
        ({"to": " ", "cents": 5}, "is empty"),
        ({"to": [], "cents": 5}, "is empty"),
    ],
)
@pytest.mark.parametrize("effect", ["allow", "deny"])
def test_a_sum_or_a_key_that_is_not_there_holds(owner, desk, effect, arguments, cause):
    owner.change("seats", desk.agent.seat, autonomy="autonomous")
    owner.rule(
        effect,
        action="shop__notify",
        totals=[{"sum": "arguments.cents", "per": "arguments.to", "most": "100"}],
    )

    held = desk.propose("shop__notify", **arguments)
    assert (held["status"], cause in held["reason"]) == ("held", True), held["reason"]


def test_fractions_add_up_exactly(owner, desk):
    owner.rule("allow", action="shop__notify", totals=[{"sum": "arguments.price", "most": "0.3"}])

    assert [desk.propose("shop__notify", price=one)["status"] for one in (0.1, 0.2, 0.000001)] == [
        "executed",
        "executed",
        "held",
    ]


@pytest.mark.parametrize("has_lookup", [False, True])
def test_the_calls_of_one_turn_share_the_room(owner, give, shop, desk, has_lookup):
    if has_lookup:
        look_up_the_order(owner)
    allow_refunds(owner, "true", totals=[A_DAY])

    give([refund("1002", cents) for cents in (9000, 9001, 9002)], actions=["shop__refund"])
    assert owner.statuses("proposals") == ["executed", "executed", "held"]


def test_agents_that_propose_at_the_same_moment_share_the_room(committed, owner, office, shop):
    shop.connect(owner)
    allow_refunds(owner, "true", totals=[A_DAY | {"per": ""}])
    agents = [
        seat_outsider(owner, office.team, actions=["shop__refund"], name=f"Agent {number}")
        for number in range(6)
    ]

    def propose(agent):
        try:
            own = Api(agent.slug, agent.token)
            return [
                own.add("proposals", action="shop__refund", arguments={"order_id": str(key), "cents": 3000})[
                    "verdict"
                ]
                for key in range(3)
            ]
        finally:
            connection.close()

    with ThreadPoolExecutor(len(agents)) as pool:
        verdicts = [verdict for three in pool.map(propose, agents) for verdict in three]
    work()
    assert (verdicts.count("allow"), len(shop.refunds)) == (6, 6)


@pytest.mark.parametrize("at_once", [300, 1])
def test_a_new_rule_counts_what_has_already_gone_out(owner, desk, monkeypatch, at_once):
    monkeypatch.setattr("governance.proposals.recounting.COUNTED_AT_ONCE", at_once)
    for cents in (9000, 9001):
        desk.approve(desk.refund("1002", cents))

    rule = allow_refunds(owner, "true", totals=[A_DAY])
    early = desk.agent.add("proposals", action="shop__refund", arguments={"order_id": "1", "cents": 2000})
    assert ("still being counted" in early["reason"]) == (at_once == 1)
    work()
    assert statuses(desk, 2000, 1999) == ["held", "executed"]

    owner.change("rules", rule, name="Renamed", totals=[A_DAY | {"most": "20005"}])
    work()
    assert statuses(desk, 6, 5) == ["held", "executed"]


def test_erasing_a_card_makes_no_room(owner, office, desk):
    allow_refunds(owner, "true", totals=[A_DAY])
    assert statuses(desk, 15_000) == ["executed"]
    owner.do("work-items", desk.card, "erase")

    assert desk.refund("1002", 15_000, card=office.card())["status"] == "held"


def test_a_replay_applies_totals_in_order_of_time(owner, desk):
    for day, amounts in enumerate([(9000, 9001, 9002), (9003, 12_000)]):
        with time_machine.travel(timezone.now() + timedelta(hours=25 * day)):
            for cents in amounts:
                desk.approve(desk.refund("1002", cents))

    fields = {"name": "A day", "action": "shop__refund", "when": "true", "effect": "allow", "totals": [A_DAY]}
    assert owner.add("replays", rule_fields=fields)["reviews_saved"] == 3


@pytest.mark.parametrize(
    ("total", "field"),
    [
        ({"sum": "arguments.cents"}, "totals.0.most"),
        ({"most": "5 +"}, "totals.0.most"),
        ({"most": "5", "per": "order.id"}, "totals.0.per"),
        ({"most": "5", "seconds": 0}, "totals.0.seconds"),
        ({"most": "5", "second": 60}, "totals.0"),
    ],
)
def test_a_total_that_could_not_work_is_refused(owner, total, field):
    refusal = owner.refused(
        400, "POST", "rules/", {"name": "Bad", "when": "true", "effect": "allow", "totals": [total]}
    )
    assert list(refusal["fields"]) == [field]


def test_a_changed_rule_still_counts_what_rests_on_forgotten_lookups(acme, owner, desk):
    look_up_the_order(owner)
    rule = allow_refunds(owner, totals=[THE_PRICE])
    assert statuses(desk, 1900, order_id="1001") == ["executed"]
    with acme.scope():
        forget_evidence_before(timezone.now() + timedelta(seconds=1))
    owner.change("rules", rule, is_enabled=False)
    owner.change("rules", rule, is_enabled=True)

    assert statuses(desk, 1899, order_id="1001") == ["held"]


def test_the_bulk_page_ticks_no_more_than_fits_in_a_total(owner, desk):
    look_up_the_order(owner)
    allow_refunds(owner, "arguments.cents <= 5000", totals=[THE_PRICE])
    first, *_ = [desk.refund("1002", cents) for cents in (14_000, 13_000, 12_000)]

    page = owner.read(f"inbox/similar/{first['id']}/")
    boxes = re.findall(r'name="proposal"[^>]*>', page)
    assert ["checked" in box for box in boxes] == [True, False, True]
    assert "27,000 with this" in page
