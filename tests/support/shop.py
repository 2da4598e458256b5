"""A sample shop on loopback, with orders to look up and refunds to make."""

from tests.support.model import Raw, call
from tests.support.receiver import Receiver, Then, seat_outsider

ANN = "ann@customer.example"
BOB = "bob@customer.example"
SECRET = "shop-secret-0123456789"
REFUND_SCHEMA = {
    "type": "object",
    "properties": {"order_id": {"type": "string"}, "cents": {"type": "integer"}},
    "required": ["order_id", "cents"],
    "additionalProperties": False,
}
ACTIONS = [
    {"name": "get_order", "method": "GET", "path": "/orders/{order_id}", "risk": "read"},
    {"name": "get_customer", "method": "GET", "path": "/customers/{customer_id}", "risk": "read"},
    {
        "name": "refund",
        "method": "POST",
        "path": "/refunds",
        "risk": "publish",
        "input_schema": REFUND_SCHEMA,
    },
    {"name": "notify", "method": "POST", "path": "/messages", "risk": "publish"},
]
OWN_ORDER = "lookups.order.email == card.requester && arguments.cents <= lookups.order.cents"


def refund(order_id="1001", cents=1900):
    return call("shop__refund", order_id=order_id, cents=cents)


class Shop(Receiver):
    def __init__(self):
        super().__init__()
        self.records = {
            "/orders/1001": {
                "id": "1001",
                "email": ANN,
                "cents": 1900,
                "customer_id": "C-7",
                "note": "Blue-Heron",
            },
            "/orders/1002": {"id": "1002", "email": ANN, "cents": 26_000, "customer_id": "C-7"},
            "/orders/1003": {"id": "1003", "email": BOB, "cents": 9900, "customer_id": "C-8"},
            "/customers/C-7": {"tier": "gold"},
            "/customers/C-8": {"tier": "new"},
        }
        self.refund_reply = Raw({"id": "REFUND-1"})
        self.otherwise = Then(self._answer)

    @property
    def reads(self):
        return [one.path for one in self.received if one.method == "GET"]

    @property
    def refunds(self):
        return [(one.json["order_id"], one.json["cents"]) for one in self.received if one.path == "/refunds"]

    @property
    def messages(self):
        return [one.json for one in self.received if one.path == "/messages"]

    def connect(self, api, **refund_fields):
        api.policy(undo_seconds=0)
        actions = [one | refund_fields if one["name"] == "refund" else one for one in ACTIONS]
        return api.add("connectors", name="shop", kind="http", url=self.url, secret=SECRET, actions=actions)

    def _answer(self, handler):
        if handler.command != "GET":
            reply = self.refund_reply if handler.path == "/refunds" else Raw({"id": "MESSAGE-1"})
        else:
            found = self.records.get(handler.path, Raw({"error": "No such record"}, 404))
            reply = Raw(found) if isinstance(found, dict) else found
        reply.send(handler)


def look_up_the_order(api):
    return api.add(
        "lookups",
        action="shop__refund",
        name="order",
        using="shop__get_order",
        arguments={"order_id": "arguments.order_id"},
    )


def allow_refunds(api, when=OWN_ORDER, name="Small refunds", **fields):
    return api.rule("allow", when, name=name, action="shop__refund", covers_outside_text=True, **fields)


class Desk:
    """An outside agent that proposes refunds on Ann's card, with a worker that then does all it can."""

    def __init__(self, office, work):
        self.api = office.api
        self.agent = seat_outsider(
            office.api, office.team, actions=["shop__refund", "shop__notify", "comment"]
        )
        self.card = office.card(title="A refund, please", requester=ANN)
        self._work = work

    def propose(self, action, card=None, **arguments):
        made = self.agent.add(
            "proposals", action=action, arguments=arguments, work_item=(card or self.card)["id"]
        )
        self._work()
        return self.api.get("proposals", made)

    def refund(self, order_id="1001", cents=1900, card=None):
        return self.propose("shop__refund", card, order_id=order_id, cents=cents)

    def approve(self, proposal, **fields):
        self.api.approve(proposal, **fields)
        self._work()
        return self.api.get("proposals", proposal)
