"""Steps that the tests of lookups share."""

from datetime import timedelta

import time_machine
from django.utils import timezone

SENTENCE = {
    "sentence": "Refund {cents} of {lookups.order.cents} on order {order_id}",
    "formats": {"cents": "USD cents"},
}


def later(seconds):
    return time_machine.travel(timezone.now() + timedelta(seconds=seconds))


def set_refund(owner, **fields):
    (connector,) = owner.all("connectors")
    actions = [one | fields if one["name"] == "refund" else one for one in connector["actions"]]
    owner.change("connectors", connector, actions=actions)
