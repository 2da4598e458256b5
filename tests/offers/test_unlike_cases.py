"""What only looks like the approved calls is held, in lines of work with other shapes of argument."""

import pytest

from tests.support.past import decided
from tests.support.shop import ANN


class Work:
    """The shop's refund, with any arguments. Each call is about a new order of Ann's."""

    def __init__(self, refunds):
        self.refunds = refunds
        (connector,) = refunds.api.all("connectors")
        actions = [
            one | {"input_schema": {"type": "object"}} if one["name"] == "refund" else one
            for one in connector["actions"]
        ]
        refunds.api.change("connectors", connector, actions=actions)

    def earn(self, pairs):
        cases = []
        for arguments, fields in pairs:
            order = self.refunds.order(email=ANN, **fields)
            cases.append(decided({"order_id": order["id"], **arguments}, {"order": order}, requester=ANN))
        self.refunds.have_been(cases)
        return self.refunds.accept()

    def now(self, arguments, **fields):
        order = self.refunds.order(email=ANN, **fields)
        self.refunds.shop.records[f"/orders/{order['id']}"] = order
        return self.refunds.desk.propose("shop__refund", order_id=order["id"], **arguments)

    def goes_alone(self, arguments, **fields):
        return self.now(arguments, **fields)["status"] == "executed"


@pytest.fixture
def work(refunds):
    return Work(refunds)


def test_an_accidental_tie_does_not_free_a_records_field(work):
    work.earn(
        [({"cents": 1000 + 100 * n}, {"refunded_cents": 1000 * (n % 2) + 50 * (n % 2)}) for n in range(40)]
    )
    assert work.goes_alone({"cents": 4000}, refunded_cents=0)
    assert not work.goes_alone({"cents": 4000}, refunded_cents=4000)


def test_a_new_field_in_a_record_is_a_new_kind_of_case(work):
    work.earn([({"cents": 1000 + n}, {}) for n in range(30)])
    assert work.goes_alone({"cents": 1010})
    assert "A field of the order is unlike" in work.now({"cents": 1010}, fraud_hold=True)["reason"]


def test_values_that_were_never_approved_together_are_held(work):
    approved = [{"role": "admin", "stage": "sandbox"}, {"role": "viewer", "stage": "production"}]
    work.earn([(approved[n % 2], {}) for n in range(30)])
    assert all(map(work.goes_alone, approved))
    held = work.now({"role": "admin", "stage": "production"})
    assert "The role together with the stage is unlike" in held["reason"]


def test_an_argument_keeps_to_the_kinds_of_record_that_it_was_approved_for(work):
    pairs = [("read", "guest"), ("write", "staff"), ("read", "guest"), ("write", "staff"), ("read", "staff")]
    work.earn([({"role": role}, {"tier": tier}) for role, tier in pairs * 12])
    assert work.goes_alone({"role": "write"}, tier="staff")
    held = work.now({"role": "write"}, tier="guest")
    assert held["status"] == "held"
    assert "guest" not in held["reason"]


def test_each_currency_keeps_its_own_limit(work):
    dollars = [({"currency": "USD", "cents": 100 + n}, {}) for n in range(20)]
    yen = [({"currency": "JPY", "cents": 7000 + n}, {}) for n in range(20)]
    rule = work.earn([one for pair in zip(dollars, yen, strict=True) for one in pair])
    assert work.goes_alone({"currency": "USD", "cents": 110})
    assert work.goes_alone({"currency": "JPY", "cents": 7010})
    assert not work.goes_alone({"currency": "USD", "cents": 7010})
    assert ("1", 86_400) in [(one["sum"], one["seconds"]) for one in rule["totals"]]


def test_amounts_that_are_written_as_text_are_amounts(work):
    work.earn([({"amount": f"{20 + n}.50"}, {"total": f"{30 + 2 * n}.00"}) for n in range(30)])
    assert work.goes_alone({"amount": "33.33"}, total="40.00")
    assert not work.goes_alone({"amount": "45.00"}, total="40.00")
    assert not work.goes_alone({"amount": "99.00"}, total="100.00")
    assert not work.goes_alone({"amount": "NaN"}, total="40.00")


def test_a_list_can_be_tied_to_the_records_own(work):
    work.earn([({"skus": [f"A{n}"]}, {"skus": [f"A{n}", f"B{n}"]}) for n in range(30)])
    assert work.goes_alone({"skus": ["Y"]}, skus=["X", "Y"])
    assert not work.goes_alone({"skus": ["Y", "Z"]}, skus=["X", "Y"])


def test_a_date_must_be_one(work):
    work.earn([({"pay_on": f"2027-01-{1 + n % 28:02}"}, {}) for n in range(30)])
    assert work.goes_alone({"pay_on": "2027-02-03"})
    assert not work.goes_alone({"pay_on": "9999-99-99"})
