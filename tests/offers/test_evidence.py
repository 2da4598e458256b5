"""An offer covers the part of the work that is safe, and reaches no further than its evidence."""

import pytest

from governance.actions.origin import Origin
from governance.actions.registry import Call
from teamup.board.changes import update_work_item
from teamup.board.models import WorkItem
from teamup.teams.models import Seat
from tests.support.cast import work
from tests.support.model import call
from tests.support.past import copy_into_history, decided
from tests.support.shop import ANN, BOB


def test_forty_untouched_refunds_earn_a_rule_that_keeps_every_tie(owner, refunds):
    refunds.have_been([refunds.case(cents=8000), *(refunds.case() for _ in range(39))])
    (offer,) = refunds.offers()
    (item,) = owner.open_items(kind="rule_draft")
    page = owner.read(f"inbox/{item['id']}/")
    for words in ("email is the requester", "at most $80.00", "went 40 for 40", "a day, with 10% checked?"):
        assert words in page
    assert "would correct at most 7%" in page
    assert refunds.now()["status"] == "held"
    owner.submit(f"inbox/{item['id']}/", confirm="")

    small = refunds.order(cents=4000)
    tried = {
        "like the rest": refunds.now(3000, order=small),
        "the same order again": refunds.now(2999, order=small),
        "another date": refunds.now(order=refunds.order(placed_on="2031-07-04")),
        "a stranger's": refunds.now(requester=BOB),
        "over its price": refunds.now(order=refunds.order(cents=1900)),
        "more than any before": refunds.now(8001),
        "a new status": refunds.now(order=refunds.order(status="disputed")),
        "a new label": refunds.now(labels=["legal"]),
    }
    assert [name for name, one in tried.items() if one["status"] != "held"] == [
        "like the rest",
        "another date",
    ]
    assert "delivered" not in tried["a new status"]["reason"]
    assert [one["seconds"] for one in offer["totals"]] == [86_400, None]


def test_its_daily_total_stops_a_flood(refunds):
    refunds.have_been([refunds.case(cents=3000 + number) for number in range(30)])
    refunds.accept()

    statuses = [refunds.now(3010)["status"] for _ in range(10)]
    assert statuses[0] == "executed"
    assert statuses[-2:] == ["held", "held"]


@pytest.mark.parametrize("arrangement", ["mixed", "bad first", "bad last"])
def test_a_poor_record_still_earns_its_safe_part_and_a_denial(refunds, arrangement):
    cases = [refunds.case() for _ in range(60)] + [refunds.strangers() for _ in range(25)]
    if arrangement == "mixed":
        refunds.dice.shuffle(cases)
    refunds.have_been(cases[::-1] if arrangement == "bad first" else cases)
    refunds.accept()
    refunds.accept("deny")

    denied = refunds.now(requester=BOB)
    assert (refunds.now()["status"], denied["status"]) == ("executed", "denied")
    assert "Only refund the requester's own order." in denied["error"]
    assert refunds.now(order=refunds.order(email=BOB), requester=" ")["status"] == "held"


def test_a_fault_that_takes_two_fields_to_see_is_left_out(owner, refunds):
    def case():
        tier = refunds.dice.choice(["gold", "basic"])
        cents = refunds.dice.randint(500, 8000)
        return refunds.case(
            "rejected" if tier == "basic" and cents > 5000 else "approved", cents=cents, tier=tier
        )

    refunds.have_been([case() for _ in range(300)])
    for offer in refunds.offers():
        owner.change("rules", offer, is_enabled=True)

    tried = [("gold", 7000), ("gold", 2000), ("basic", 2000), ("basic", 7000)]
    statuses = [refunds.now(cents, order=refunds.order(tier=tier))["status"] for tier, cents in tried]
    assert statuses == ["executed", "executed", "executed", "held"]


def test_an_age_can_tell_the_refused_from_the_approved(refunds):
    dates = {"approved": "2021-06-{:02}", "rejected": "2020-06-{:02}"}
    decisions = ["approved", "approved", "rejected"] * 50
    refunds.have_been(
        [refunds.case(one, placed_on=dates[one].format(refunds.dice.randint(1, 28))) for one in decisions]
    )
    refunds.accept()

    days = ("2021-06-20", "2020-06-20")
    assert [refunds.now(order=refunds.order(placed_on=day))["status"] for day in days] == ["executed", "held"]


def test_faults_that_nothing_shows_earn_nothing(refunds):
    refunds.have_been(
        [refunds.case("rejected" if refunds.dice.random() < 0.2 else "approved") for _ in range(300)]
    )

    assert "Add a lookup for what reviewers go by" in refunds.obstacle()
    assert refunds.offers("deny") == []


def test_a_short_record_is_told_how_many_more_it_needs(owner, refunds):
    refunds.have_been([refunds.case() for _ in range(16)])

    assert refunds.obstacle() == "It needs 9 more untouched approvals."
    assert "It needs 9 more" in owner.read("insights/")


def test_an_echo_of_the_key_ties_nothing_down(refunds):
    ids = [f"A-{number}" for number in range(40)]
    refunds.have_been([decided({"order_id": one, "cents": 500}, {"order": {"id": one}}) for one in ids])

    assert refunds.obstacle().startswith("The order id differs from call to call, and nothing ties it down")


def test_an_amount_that_only_has_a_range_is_not_enough_for_an_outside_agent(refunds):
    cases = [refunds.case() for _ in range(40)]
    for case in cases:
        del case["lookups"]["order"]["cents"]
    refunds.have_been(cases)

    assert refunds.obstacle().startswith("The amount differs from call to call")


def test_a_hundred_fields_make_a_rule_that_works(refunds):
    def fields():
        numbers = {f"measure_{number}": refunds.dice.randint(0, 999) for number in range(50)}
        return numbers | {f"kind_{number}": refunds.dice.choice("abc") for number in range(50)}

    refunds.have_been([refunds.case(**fields()) for _ in range(120)])
    refunds.accept()

    assert refunds.now(order=refunds.order(**fields()))["status"] == "executed"


@pytest.mark.parametrize(
    ("name", "values", "is_offered"),
    [
        ("path", [f"/srv/{number}" for number in range(30)], False),
        ("text", [f"Hello {number}" for number in range(30)], False),
        ("channel", ["sales", "support"] * 15, True),
        ("send_on", [f"2026-03-{number + 1:02}" for number in range(30)], True),
    ],
)
def test_only_some_arguments_may_go_unpinned(acme, owner, desk, name, values, is_offered):
    original = owner.reject(desk.propose("shop__notify", **{name: "first"}))
    with acme.scope():
        copy_into_history(original["id"], [decided({name: value}) for value in values])
    offers = owner.expect("POST", "rules/suggest/")["results"]
    for offer in offers:
        owner.change("rules", offer, is_enabled=True)

    assert desk.propose("shop__notify", **{name: values[0]})["status"] == (
        "executed" if is_offered else "held"
    )
    assert desk.propose("shop__notify", **{name: "elsewhere"})["status"] == "held"
    assert desk.propose("shop__notify", **{name: values[1]}, cc=BOB)["status"] == "held"


def test_free_text_to_the_requester_is_earned_by_label_with_a_check(owner, office, desk, other_model):
    owner.policy(bar_percent=50)

    def write(number, labels=("shipping",)):
        card = office.card(requester=ANN, labels=list(labels))
        return desk.propose("shop__notify", card, to=ANN, text=f"Your parcel {number} is on its way.")

    for number in range(3):
        desk.approve(write(number))
    assert "Add a check for this action" in owner.read("insights/")

    other_model.otherwise = '{"verdict": "pass", "reasons": []}'
    checker = office.connect(other_model, name="Checker")["id"]
    owner.add("checks", name="Tone", action="shop__notify", model_connection=checker, instructions="Be kind.")
    for number in range(3, 12):
        desk.approve(write(number))
    (item,) = owner.open_items(kind="rule_draft")
    assert "No person reads the text before it goes out" in owner.read(f"inbox/{item['id']}/")
    owner.submit(f"inbox/{item['id']}/", confirm="")

    tried = [write(20), write(21, ["legal"]), write(22, [])]
    assert [one["status"] for one in tried] == ["executed", "held", "held"]


def test_a_label_that_an_agent_set_meets_no_offer(acme, office, refunds):
    cases = [refunds.case() for _ in range(30)]
    for case in cases:
        case["card"]["labels"] = ["refund"]
    refunds.have_been(cases)
    refunds.accept()
    order = refunds.shop.records["/orders/7"] = refunds.order(id="7")
    card = office.card(requester=order["email"])
    with acme.scope():
        # As a plugin's action would. No built-in one sets labels.
        agent = Call(Seat.objects.get(pk=refunds.desk.agent.seat["id"]), {}, "", Origin()).actor
        update_work_item(actor=agent, work_item=WorkItem.objects.get(pk=card["id"]), labels=["refund"])

    assert refunds.desk.refund("7", 3000, card)["status"] == "held"
    assert refunds.now(labels=["refund"])["status"] == "executed"


@pytest.mark.parametrize("name", ["vendor", "bucket"])
def test_a_few_numbers_that_are_no_amounts_are_no_range(owner, office, shop, give, name):
    shop.connect(owner)
    owner.policy(bar_percent=80)
    seat = office.seat(actions=["shop__notify"])

    def pay(number, cents):
        give(call("shop__notify", **{name: number, "cents": cents}), seat=seat)

    for cents in range(100, 112):
        pay((10_017, 48_213, 90_552)[cents % 3], cents)
        owner.approve(owner.held()[0])
        work()
    (offer,) = owner.expect("POST", "rules/suggest/")["results"]
    owner.change("rules", offer, is_enabled=True)
    pay(48_213, 105)
    assert owner.held() == []
    pay(55_555, 105)
    assert len(owner.held()) == 1
