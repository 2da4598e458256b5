import pytest

from tests.support.cast import work
from tests.support.model import call


def test_cards_are_filtered(acme, owner, office):
    mine = owner.add("seats", team=office.team["id"], name="Lead", member=str(owner.member.pk))
    office.card(mine, "Mine", labels=["ios"], due_on="2020-01-01")
    office.card(title="Urgent", labels=["ios-app"], priority="urgent")
    for asked, title in (
        ({"label": "ios"}, "Mine"),
        ({"priority": "urgent"}, "Urgent"),
        ({"assignee": "me"}, "Mine"),
        ({"assignee": "nobody"}, "Urgent"),
        ({"due": "overdue"}, "Mine"),
    ):
        assert [card["title"] for card in owner.all("work-items", **asked)] == [title]
    assert "Mine" in owner.read("my-work/")
    assert "Mine" not in acme.hire("member").read("my-work/")


def test_an_agent_reads_a_text_attachment(owner, office, model):
    card = office.card()
    owner.add("attachments", work_item=card["id"], name="log.txt", text="Dock 9 timed out.")
    model.will(call("read_work_item", document="log.txt"))
    owner.change("work-items", card, seat=office.seat()["id"])
    work()
    assert "log.txt" in model.text(0)
    assert "Dock 9 timed out." in model.text()


def test_bulk_assignment_shows_its_cost_first_and_a_review_limit_paces_it_by_priority(owner, office):
    seat = owner.change("seats", office.seat(), review_limit=2)
    cards = {
        office.card(title=name or "none", priority=name)["id"]: name
        for name in ("low", "", "urgent", "medium", "high")
    }
    asked = {"work_items": list(cards), "seat": seat["id"]}
    estimate = owner.add("work-items/assign", **asked)
    work()
    assert (estimate["count"], estimate["tokens"] > 0, owner.all("runs")) == (5, True, [])

    owner.add("work-items/assign", confirm=True, **asked)
    for waiting in (["urgent", "high"], ["high", "medium"], ["medium", "low"], ["low", ""], [""]):
        work()
        assert [cards[proposal["work_item"]] for proposal in owner.held()] == waiting
        owner.reject(owner.held()[0])


def test_a_column_gives_whatever_enters_it_to_its_seat(owner, office):
    seat, card = office.seat(), office.card()
    owner.add("columns", team=office.team["id"], name="Triage", stage="todo", seat=seat["id"])
    assert owner.change("work-items", card, status="triage")["seat"] == seat["id"]
    assert office.card(status="triage")["seat"] == seat["id"]
    work()
    assert len(owner.held()) == len(owner.all("runs")) == 2


@pytest.mark.parametrize("limited", ["pipeline", "step"])
def test_a_pipeline_keeps_to_a_review_limit(owner, office, limited):
    line = office.pipeline(step := office.seat(), autonomy="supervised")
    owner.change("seats", step if limited == "step" else line, review_limit=1)
    for _ in range(2):
        office.card(line)
    for _ in range(2):
        work()
        (proposal,) = owner.held()
        owner.approve(proposal)
