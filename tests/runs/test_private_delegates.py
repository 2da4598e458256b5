"""Work that crosses between a public team and a private one names no private seat to outsiders."""

import json

import pytest

from tests.support.api import Office
from tests.support.cast import work
from tests.support.model import call


@pytest.fixture
def legal(owner, model):
    office = Office(owner, model, "Legal")
    owner.change("teams", office.team, is_private=True)
    return office


def everything_about(person, run):
    conversation = {"id": run["conversation"]}
    paths = [f"runs/{run['id']}/", f"conversations/{run['conversation']}/", "inbox/", "inbox/?show=decided"]
    paths += [f"proposals/{one['id']}/" for one in person.all("proposals")]
    replies = [
        person.get("runs", run),
        person.all("proposals"),
        person.all("inbox-items"),
        person.snapshot(conversation),
        person.expect("GET", f"conversations/{run['conversation']}/turns/"),
    ]
    return (json.dumps(replies) + "".join(map(person.read, paths))).lower()


def test_a_private_delegate_is_not_named(acme, owner, office, legal, model, give):
    counsel = legal.seat("Merger counsel", "autonomous")
    outsider = acme.hire("reviewer")
    owner.add("team-members", team=office.team["id"], member=str(outsider.member.pk), is_reviewer=True)
    calls = [
        call("delegate", agent="nobody", task="Check"),
        call("delegate", agent=counsel["slug"], task="Check"),
    ]
    run = owner.run_of(give(*calls, delegates=[counsel["id"]]))
    assert "merger" not in everything_about(outsider, run)

    (held,) = outsider.held()
    edit = {"decision": "edit", "fingerprint": held["fingerprint"], "argument-task": "Check clause 4"}
    outsider.submit(f"inbox/{outsider.open_items()[0]['id']}/", **edit)
    work()
    assert [one["message"] for one in owner.all("runs", parent=run["id"])] == ["Check clause 4"]
    assert "merger" not in everything_about(outsider, run)
    assert "merger-counsel (merger counsel)" in everything_about(owner, run)


def test_a_private_seat_that_delegates_is_not_named(acme, owner, office, legal, model):
    helper = office.seat("Helper")
    model.will(
        call("delegate", agent=helper["slug"], task="Count the rides"), call("remember", text="42 rides")
    )
    legal.card(legal.seat("Merger counsel", "autonomous", delegates=[helper["id"]]))
    work()
    outsider = acme.hire("member")
    (run,) = outsider.all("runs")
    assert "Merger counsel" in owner.get("runs", run)["prompt"]
    paths = [f"runs/{run['id']}/", f"proposals/{outsider.held()[0]['id']}/"]
    assert "merger" not in (json.dumps(run) + "".join(map(outsider.read, paths))).lower()
