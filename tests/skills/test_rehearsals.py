import pytest

from tests.support.cast import work
from tests.support.files import skill_text
from tests.support.model import call


@pytest.fixture
def reviewed(owner, office, give):
    skill = office.skill("tone", "Be casual.")
    give(call("comment", body="Hey you"), skills=["tone"])
    (proposal,) = owner.held()
    owner.approve(proposal, arguments={"body": "Dear rider"})
    work()
    owner.change("skills", skill, source=skill_text("tone", "Be formal."), is_draft=True)
    return proposal | {"draft": owner.all(f"skills/{skill['id']}/versions")[-1]["id"]}


def rehearse(owner, **fields):
    rehearsal = owner.add("rehearsals", **fields)
    work()
    return owner.get("rehearsals", rehearsal)


def test_a_draft_is_compared_with_what_was_approved_and_nothing_takes_effect(owner, model, reviewed):
    before = [owner.all(name) for name in ("proposals", "comments", "inbox-items", "runs")]
    model.will(call("search_board", query="rider"), call("comment", body="Dear rider"))
    rehearsal = rehearse(owner, skill_version=reviewed["draft"])
    (trial,) = rehearsal["trials"]
    assert [trial[name]["body"] for name in ("old_arguments", "arguments", "approved_arguments")] == [
        "Hey you",
        "Dear rider",
        "Dear rider",
    ]
    assert (trial["distance"], trial["tokens"]) == (0, 240)
    assert trial["old_distance"] > 0.5
    assert "Be formal." in model.text()
    assert "Be casual." not in model.text()
    assert "Dear rider" not in model.text(), "The lesson from this very review would give the answer away."
    assert [owner.all(name) for name in ("proposals", "comments", "inbox-items", "runs")] == before
    assert "Hey you" in owner.read(f"rehearsals/{rehearsal['id']}/")


def test_another_model_is_rehearsed_within_the_budget(owner, office, other_model, reviewed):
    asked = {"seat": reviewed["seat"], "connection": office.connect(other_model, name="Other")["id"]}
    budget = owner.add("budgets", unit="tokens", limit=100_000)
    other_model.will(call("delete_work_item", id="PRO-1"))
    (trial,) = rehearse(owner, **asked)["trials"]
    assert (trial["action"], trial["distance"], len(owner.all("work-items"))) == ("delete_work_item", 1, 1)
    assert float(owner.get("budgets", budget)["spent"]) == float(budget["spent"]) + 120

    owner.change("budgets", budget, limit=1)
    assert "budget" in rehearse(owner, **asked)["trials"][0]["error"]
    assert len(other_model.requests) == 1


def test_a_standing_example_is_rehearsed_however_old_it_is(owner, give, reviewed):
    owner.add("examples", proposal=reviewed["id"])
    for number in range(11):
        give(call("comment", body=f"Reply {number}"), seat={"id": reviewed["seat"]})
        owner.approve(owner.held()[0])
        work()
    trials = rehearse(owner, skill_version=reviewed["draft"])["trials"]
    assert len(trials) == 11
    assert [trial["proposal"] for trial in trials if trial["is_example"]] == [reviewed["id"]]
