"""Agents that change each other's cards at the same moment take turns, and no model call is wasted."""

import re
import threading

import pytest

from tests.support.api import Office, eventually
from tests.support.model import call

AGENTS = 12


@pytest.mark.usefixtures("postgresql")
def test_twelve_agents_that_change_each_others_cards_make_twenty_four_calls(install, model):
    running = install().serve()
    api = running.organization()
    office = Office(api, model)
    cards = [office.card(title=f"Task number {number}") for number in range(AGENTS)]
    all_are_asking = threading.Barrier(AGENTS)
    have_asked = set()

    def change_the_other_cards(request):
        if request["messages"][-1]["role"] == "tool":
            return "That is all."
        number = int(re.search(r"Task number (\d+)", request["messages"][-1]["content"])[1])
        if number not in have_asked:
            have_asked.add(number)
            all_are_asking.wait(120)
        # Each starts at its own neighbour, so no two want the cards in the same order.
        others = cards[number + 1 :] + cards[:number]
        return [
            call("update_work_item", work_item=card["key"], description=f"Seen by agent {number}.")
            for card in others
        ]

    model.otherwise = change_the_other_cards
    for number, card in enumerate(cards):
        seat = office.seat(f"Agent {number}", autonomy="autonomous", actions=["update_work_item"])
        api.change("work-items", card, seat=seat["id"])
    eventually(lambda: not {"queued", "running"} & set(api.statuses("runs")), 300, pause=0.5)

    assert (len(model.requests), api.statuses("runs")) == (2 * AGENTS, ["completed"] * AGENTS)
    assert len(api.all("charges")) == 2 * AGENTS
    assert api.statuses("proposals") == ["executed"] * AGENTS * (AGENTS - 1)
    # The order of the locks prevents the deadlock, so not even a step is tried again.
    assert "deadlock" not in running.log.read_text()
