"""The two governed runs whose statements are pinned, and whose CPU is measured."""

from tests.support.model import call
from tests.support.receiver import connect_crm


def plain_seat(office, receiver):
    """Its agent proposes one comment, which is held."""
    return office.seat()


def full_seat(office, receiver):
    """It also has a budget, a rule, a skill and a memory, and what it proposes is an outside effect."""
    api = office.api
    connect_crm(api, receiver)
    office.skill("replies", action="comment")
    seat = office.seat("Sender", actions=["crm__send", "comment"], skills=["replies"])
    api.add("budgets", seat=seat["id"], period="month", unit="tokens", limit=100_000_000)
    api.rule("hold", when='action == "crm__send"', seat=seat["id"])
    api.add("memories", team=office.team["id"], text="Export rides as CSV in UTF-8.")
    return seat


def proposes_once(asked):
    """For the scripted model."""
    if asked["messages"][-1]["role"] == "tool":
        return "Done."
    if any(tool["function"]["name"] == "crm__send" for tool in asked.get("tools", ())):
        return call("crm__send", text="On it.")
    return call("comment", body="On it.")
