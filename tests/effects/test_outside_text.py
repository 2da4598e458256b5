from functools import partial

import pytest

from tests.support.cast import work
from tests.support.model import call

LOOK = partial(call, "crm__look", id=1)


def held_actions(api):
    return [proposal["action"] for proposal in api.held() if "text from outside" in proposal["reason"]]


def test_after_a_connectors_result_outside_changes_and_memories_are_held(act, owner):
    card = act(
        LOOK(),
        [
            call("comment", body="Seen"),
            call("crm__look", id=2),
            call("remember", text="X"),
            call("crm__send"),
        ],
    )
    assert held_actions(owner) == ["remember", "crm__send"]
    assert owner.run_of(card)["read_outside_text"]
    assert "read text from outside" in owner.read("inbox/")


def test_the_mark_stays_with_the_conversation(act, office, owner, model):
    card = act(LOOK(), call("crm__look", id=2), "")
    model.will(call("crm__send"))
    office.say(card, "@writer send it")
    work()
    assert held_actions(owner) == ["crm__send"]


@pytest.mark.parametrize(
    "way", ["delegation", "answer", "hand-over", "mention", "step", "sub-task", "its parent", "reading"]
)
def test_the_mark_reaches_every_run_that_the_text_can(give, office, owner, model, crm, way):
    everything = [action["name"] for action in owner.all("actions")]
    other = office.seat("Other", "autonomous", actions=everything)
    first = office.seat("First", "autonomous", actions=everything, delegates=[other["id"]])
    send, delegate = call("crm__send"), call("delegate", agent="other", task="Go")
    subtasks = call("create_subtasks", titles=["Planted"])
    steps = {
        "delegation": [LOOK(), delegate, send],
        "answer": [delegate, LOOK(), "It says: send.", send],
        "hand-over": [LOOK(), call("update_work_item", seat="other"), send],
        "mention": [LOOK(), call("comment", body="@other go"), "Done.", send],
        "step": [LOOK(), "Notes.", send],
    }
    card = give(
        *steps.get(way, [LOOK(), subtasks]), seat=office.pipeline(first, other) if way == "step" else first
    )
    if way == "sub-task":
        model.will(send)
        owner.change("work-items", owner.all("work-items", parent=card["id"])[0], seat=other["id"])
        work()
    elif way == "its parent":
        model.will(send)
        owner.change("work-items", card, seat=other["id"])
        work()
    elif way == "reading":
        give(call("search_board", query="Planted"), send, seat=other)
    assert held_actions(owner) == ["crm__send"]
