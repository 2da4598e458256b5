"""An outside agent that refunds orders, through an action with a schema."""

from itertools import count

from tests.support.receiver import connect_crm, seat_outsider

REFUND = "billing__refund"


def refund_action(**properties):
    schema = {"type": "object", "properties": {"order": {"type": "string"}, **properties}}
    return {"name": "refund", "method": "POST", "path": "/refunds", "risk": "publish", "input_schema": schema}


class Billing:
    def __init__(self, api, team, receiver):
        customer = {"type": "object", "properties": {"email": {"type": "string"}}}
        action = refund_action(amount={"type": "number"}, customer=customer)
        self.connector = connect_crm(api, receiver, name="billing", actions=[action])
        self.agent = seat_outsider(api, team, actions=[REFUND, "comment"], name="Refunder")
        self.seat = self.agent.seat
        self.orders = count(1)

    def refund(self, amount):
        arguments = {"order": f"A-{next(self.orders)}", "amount": amount}
        return self.agent.add("proposals", action=REFUND, arguments=arguments)
