import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.model import call
from tests.support.pages import open_form


def lane(owner, office, key, query=""):
    lanes = owner.open(f"teams/{office.team['id']}/board/{query}").context["lanes"]
    return next([card.title for card in one["cards"]] for one in lanes if one["column"].key == key)


def test_cards_keep_the_order_in_which_they_were_dropped(owner, office):
    first, second, third = (office.card(title=title) for title in "ABC")
    # Often enough to exhaust the room between two floats.
    for moved in (third, second) * 30:
        owner.do("work-items", moved, "move", status="todo", after=first["id"])
    assert lane(owner, office, "todo") == ["A", "B", "C"]
    owner.do("work-items", third, "move", status="todo")
    assert lane(owner, office, "todo") == ["C", "A", "B"]


@pytest.mark.parametrize("query", ["csv RIDES", "commuters", "pro-1"])
def test_search_matches_words_and_keys(owner, office, query):
    office.card(description="For commuters")
    office.card(title="Other")
    assert lane(owner, office, "todo", f"?q={query}") == ["Export rides as CSV"]
    assert len(owner.all("work-items", q=query)) == 1


def test_columns_are_added_renamed_ordered_and_removed(owner, office):
    owner.submit(f"teams/{office.team['id']}/columns/", name="Ice box", stage="todo")
    added = owner.all("columns")[-1]
    owner.change("columns", added, position=0, name="Later")
    card = office.card()
    assert card["status"] == "ice-box"
    assert "still has cards" in owner.refused(409, "DELETE", f"columns/{added['id']}/")["message"]
    owner.change("work-items", card, status="todo")
    owner.delete("columns", added)
    assert [column["position"] for column in owner.all("columns")] == [0, 1, 2, 3]


def test_links_stay_within_the_team_and_make_no_cycle(owner, office):
    parent = office.card()
    child, elsewhere = office.card(parent=parent["id"]), owner.add("teams", name="Finance")["id"]
    assert (
        "parent"
        in owner.refused(400, "PATCH", f"work-items/{parent['id']}/", {"parent": child["id"]})["fields"]
    )
    for field, value in (("parent", parent["id"]), ("seat", office.seat()["id"])):
        assert (
            field
            in owner.refused(400, "POST", "work-items/", {"team": elsewhere, "title": "x", field: value})[
                "fields"
            ]
        )
    owner.delete("work-items", parent)
    assert owner.get("work-items", child)["parent"] is None


def test_a_document_keeps_every_version_and_warns_before_overwriting(owner, office):
    document = owner.add("documents", work_item=office.card()["id"], title="Spec", body="One")
    owner.change("documents", document, body="Two")
    refused = owner.submit(f"documents/{document['id']}/edit/", body="MINE", based_on=1)
    assert "has saved version 2" in refused.text
    assert "MINE" in refused.text
    owner.submit(
        f"documents/{document['id']}/edit/", body="MINE", based_on=refused.context["form"]["based_on"].value()
    )
    versions = owner.expect("GET", f"documents/{document['id']}/versions/")["results"]
    assert [version["body"] for version in versions] == ["MINE", "Two", "One"]
    assert "<del>One</del><ins>Two</ins>" in owner.read(f"documents/{document['id']}/?version=2")


def test_a_team_is_deleted_only_when_it_is_empty(owner, office, give):
    card = give(call("comment", body="Hi"), autonomy="gated")
    owner.refused(409, "DELETE", f"teams/{office.team['id']}/")
    owner.delete("work-items", card)
    owner.delete("seats", {"id": card["seat"]})
    owner.delete("teams", office.team)
    assert owner.all("teams") == []


def test_the_team_page_shows_what_each_agent_is_doing(owner, office, give):
    give(call("create_subtasks", titles=["One"]), autonomy="gated")
    text = owner.read(f"teams/{office.team['id']}/")
    assert all(shown in text for shown in ("Gated", "Needs a person", "Export rides as CSV"))


@pytest.mark.parametrize(
    "path", ["teams/{team}/board/", "teams/{team}/", "teams/{team}/memory/", "inbox/", "runs/"]
)
def test_a_list_page_makes_no_more_queries_as_it_grows(owner, office, give, path):
    def grow_and_count(times):
        for _ in range(times):
            give(call("comment", body="Hi"))
            owner.add("memories", team=office.team["id"], text="Export it.")
        # The first look at an inbox item also notes that it was opened.
        owner.read(path.format(team=office.team["id"]))
        with CaptureQueriesContext(connection) as queries:
            owner.read(path.format(team=office.team["id"]))
        return len(queries)

    assert grow_and_count(2) == grow_and_count(4)


def test_saving_a_cards_form_undoes_nobody_elses_change(owner, office):
    card = office.card(description="Old")
    path = f"cards/{card['id']}/edit/"
    shown = open_form(owner, path, "title").value("shown")
    owner.change("work-items", card, description="Theirs")
    owner.submit(path, title="Mine", description="Old", shown=shown)
    assert [owner.get("work-items", card)[name] for name in ("title", "description")] == ["Mine", "Theirs"]
    assert "meanwhile" in owner.submit(path, title=card["title"], description="Also mine", shown=shown).text
