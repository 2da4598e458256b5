import random
from itertools import count

import pytest

from tests.support.past import copy_into_history, decided
from tests.support.shop import ANN, look_up_the_order

_numbers = count(5000)


class Refunds:
    """Orders that differ in all but their kind, with refunds that were decided or are tried now."""

    def __init__(self, acme, office, shop, desk):
        self.acme = acme
        self.office = office
        self.api = office.api
        self.shop = shop
        self.desk = desk
        self.dice = random.Random(1)

    def order(self, **fields):
        number = next(_numbers)
        usual = {
            "id": str(number),
            "email": f"customer{number}@customer.example",
            "name": f"Customer {number}",
            "placed_on": f"2026-01-{self.dice.randint(1, 28):02}",
            "cents": self.dice.randint(8000, 30_000),
            "status": self.dice.choice(["delivered", "shipped"]),
        }
        return usual | fields

    def case(self, decision="approved", *, cents=None, requester=None, note="", **fields):
        order = self.order(**fields)
        arguments = {"order_id": order["id"], "cents": cents or self.dice.randint(500, 8000)}
        card = {"requester": requester or order["email"]}
        return decided(arguments, {"order": order}, decision=decision, note=note, **card)

    def strangers(self):
        return self.case("rejected", requester=ANN, note="Only refund the requester's own order.")

    def have_been(self, cases):
        original = self.api.reject(self.now(1, requester=ANN), lesson_scope="none")
        with self.acme.scope():
            copy_into_history(original["id"], cases)

    def now(self, cents=3000, *, order=None, requester=None, **card):
        order = order or self.order()
        self.shop.records[f"/orders/{order['id']}"] = order
        card = self.office.card(requester=requester or order["email"], **card)
        return self.desk.refund(order["id"], cents, card)

    def offers(self, effect="allow"):
        return [
            one for one in self.api.expect("POST", "rules/suggest/")["results"] if one["effect"] == effect
        ]

    def accept(self, effect="allow"):
        (offer,) = self.offers(effect)
        return self.api.change("rules", offer, is_enabled=True)

    def obstacle(self):
        assert self.offers() == []
        records = self.api.expect("GET", "insights/records/")["results"]
        (obstacle,) = [one["obstacle"] for one in records if one["action"] == "shop__refund"]
        return obstacle


@pytest.fixture
def refunds(acme, office, shop, desk):
    (connector,) = office.api.all("connectors")
    actions = [one | {"formats": {"cents": "USD cents"}} for one in connector["actions"]]
    office.api.change("connectors", connector, actions=actions)
    look_up_the_order(office.api)
    return Refunds(acme, office, shop, desk)
