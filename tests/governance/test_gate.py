from pathlib import Path

import pytest

from governance.proposals.models import Proposal
from teamup.teams.models import Seat
from tests.support.api import Office
from tests.support.cast import work
from tests.support.model import call

CALLS = {
    "read": call("search_board"),
    "draft": call("comment", body="Hello"),
    "publish": call("create_subtasks", titles=["One"]),
    "destructive": call("delete_work_item", id="PRO-1"),
}
TABLE = {
    "supervised": ("allow", "hold", "hold", "hold"),
    "gated": ("allow", "allow", "hold", "hold"),
    "autonomous": ("allow", "allow", "allow", "hold"),
}


@pytest.mark.parametrize(
    ("autonomy", "risk", "verdict"),
    [(autonomy, *cell) for autonomy, row in TABLE.items() for cell in zip(CALLS, row, strict=True)],
)
def test_autonomy_by_risk(owner, give, autonomy, risk, verdict):
    give(CALLS[risk], autonomy=autonomy)
    proposal = owner.all("proposals")[0]
    assert (proposal["risk"], proposal["verdict"]) == (risk, verdict)
    assert proposal["status"] == {"allow": "executed", "hold": "held"}[verdict]
    assert risk in proposal["reason"].lower()


def test_an_action_that_the_seat_lacks_is_neither_offered_nor_run(owner, office, model, give):
    card = give(CALLS["publish"], autonomy="autonomous", actions=["comment"])
    assert [tool["function"]["name"] for tool in model.requests[0]["tools"]] == ["comment"]
    assert (model.results()[0]["status"], office.children(card)) == ("denied", [])


def test_the_gate_is_asked_again_at_approval(owner, office, give):
    card = give(CALLS["draft"])
    owner.change("seats", {"id": card["seat"]}, agent={"actions": []})
    assert (owner.approve(*owner.held())["status"], office.comments(card)) == ("denied", [])


def test_an_edit_that_the_gate_denies_is_refused_and_stays_held(owner, give):
    card = give(CALLS["draft"])
    owner.change("seats", {"id": card["seat"]}, agent={"actions": []})
    (held,) = owner.held()
    edit = {"fingerprint": held["fingerprint"], "arguments": {"body": "Edited"}}
    assert owner.refused(409, "POST", f"proposals/{held['id']}/approve/", edit)["code"] == "denied"
    assert owner.held() == [held]


def test_loosening_releases_nothing_that_is_held(owner, office, give):
    card = give(CALLS["draft"])
    owner.change("seats", {"id": card["seat"]}, autonomy="autonomous")
    work()
    assert (len(owner.held()), office.comments(card)) == (1, [])


def test_tightening_holds_an_allowed_call_that_has_not_run_yet(owner, office, give):
    card = give([CALLS["publish"], CALLS["draft"]], autonomy="gated")
    owner.change("seats", {"id": card["seat"]}, autonomy="supervised")
    owner.approve(*owner.held())
    assert ([one["action"] for one in owner.held()], office.comments(card)) == (["comment"], [])


def test_arguments_changed_behind_the_reviewers_back_do_not_run(acme, owner, office, give):
    card = give(CALLS["draft"])
    (held,) = owner.held()
    with acme.scope():
        Proposal.objects.update(arguments={"body": "Swapped"})
    assert (owner.approve(held)["status"], office.comments(card)) == ("denied", [])


def test_an_error_in_the_gate_lets_nothing_through(acme, owner, office, give, errors_logged):
    seat = office.seat(autonomy="autonomous")
    with acme.scope():
        Seat.objects.update(autonomy="corrupted")
    card = give(CALLS["draft"], seat=seat)
    assert (owner.all("proposals")[0]["status"], office.comments(card)) == ("denied", [])
    errors_logged.pop()


@pytest.mark.parametrize(
    "reach",
    [
        lambda key: call("read_work_item", work_item=key),
        lambda key: call("comment", body="Hi", work_item=key),
        lambda key: call("update_work_item", title="Mine", work_item=key),
        lambda key: call("delete_work_item", id=key),
    ],
)
def test_actions_reach_only_the_seats_own_team(owner, model, give, reach):
    foreign = Office(owner, model, "Finance").card(title="SECRET")
    give([reach(foreign["id"]), reach(foreign["key"]), call("search_board")], autonomy="autonomous")
    assert [result["status"] for result in model.results()] == ["error", "error", "executed"]
    assert "SECRET" not in model.text()
    assert owner.get("work-items", foreign) == foreign


def test_every_built_in_change_takes_effect(owner, office, model, give):
    other, person = office.card(title="Other"), owner.add("seats", team=office.team["id"], name="Lead")
    card = give(
        [call("write_document", title="Spec", body="One"), call("write_document", title="Spec", body="Two")],
        [call("remember", text="Docks hold 12 bikes."), call("search_memory", query="dock")],
        [
            call("update_work_item", work_item=other["key"], status="Done", seat="lead"),
            call("read_work_item", document="Spec"),
        ],
        autonomy="autonomous",
    )
    assert [(one["version"], one["body"]) for one in owner.all("documents", work_item=card["id"])] == [
        (2, "Two")
    ]
    assert model.results()[3]["result"]["memories"] == [{"kind": "fact", "text": "Docks hold 12 bikes."}]
    assert model.results()[5]["result"]["body"] == "Two"
    changed = owner.get("work-items", other)
    assert (changed["status"], changed["seat"]) == ("done", person["id"])


def test_an_agent_can_delete_its_own_card_once_approved(owner, give):
    give(CALLS["destructive"])
    assert owner.approve(*owner.held())["status"] == "executed"
    work()
    assert (owner.all("work-items"), owner.all("runs")[0]["status"]) == ([], "completed")


def test_only_one_module_performs_actions():
    root = Path(__file__).parents[2]
    sources = [
        file
        for package in ("teamup", "skills", "governance", "assembler")
        for file in (root / package).rglob("*.py")
    ]
    assert [file.name for file in sources if ".perform(" in file.read_text()] == ["execution.py"]
