"""Two people with the same card, document or columns open."""

import pytest

from tests.support.pages import form_in, forms_in, open_form


@pytest.fixture
def colleague(acme):
    return acme.hire("admin")


@pytest.fixture
def card(office):
    return office.card()


def field_of(person, card, name):
    return open_form(person, f"cards/{card['id']}/", name)


def column_rows(person, office):
    page = person.open(f"teams/{office.team['id']}/columns/")
    return [form for form in forms_in(page) if form.action.endswith("/change/")]


def column_names(owner):
    return [column["name"] for column in sorted(owner.all("columns"), key=lambda one: one["position"])]


def test_adding_a_label_keeps_a_colleagues_priority_and_due_date(owner, colleague, card):
    labels = field_of(colleague, card, "labels")
    field_of(owner, card, "priority").save(priority="high")
    field_of(owner, card, "due_on").save(due_on="2031-03-04")
    labels.save(labels="bug")
    saved = owner.get("work-items", card)
    assert (saved["priority"], saved["due_on"], saved["labels"]) == ("high", "2031-03-04", ["bug"])
    assert "labels to “bug”" in owner.read("audit/")


@pytest.mark.parametrize("name", ["status", "seat", "priority", "due_on", "labels", "parent"])
def test_an_untouched_field_of_a_stale_card_changes_nothing(owner, office, card, name):
    stale = field_of(owner, card, name)
    seat = owner.add("seats", team=office.team["id"], name="Open")
    changed = owner.change(
        "work-items",
        card,
        status="in_review",
        seat=seat["id"],
        priority="low",
        due_on="2031-03-04",
        labels=["a, b"],
        parent=office.card()["id"],
    )
    stale.save()
    assert owner.get("work-items", card) == changed


@pytest.mark.parametrize(
    ("name", "theirs", "mine", "as_read"),
    [("priority", "low", "high", "Low"), ("status", "done", "in_review", "Done")],
)
def test_a_clash_on_a_card_shows_both_values_and_a_second_save_overrules(
    owner, colleague, card, name, theirs, mine, as_read
):
    stale = field_of(owner, card, name)
    field_of(colleague, card, name).save(**{name: theirs})
    refused = stale.save(**{name: mine})
    assert f"Theirs: <strong>{as_read}</strong>" in refused.text
    assert owner.get("work-items", card)[name] == theirs
    form_in(refused, name).save()
    assert owner.get("work-items", card)[name] == mine


def test_a_script_still_posts_a_cards_details_together(owner, card):
    path = f"cards/{card['id']}/details/"
    owner.submit(path, priority="high", due_on="2031-03-04", labels="a, b")
    owner.submit(path, priority="", due_on="2031-03-04", labels="a, b")
    saved = owner.get("work-items", card)
    assert (saved["priority"], saved["due_on"], saved["labels"]) == ("", "2031-03-04", ["a", "b"])
    assert "Due: Enter a valid date." in owner.submit(path, due_on="soon").text


def test_a_cards_parent_is_set_changed_and_removed_on_its_page(owner, office, card):
    first = office.card()
    second = office.card()
    for typed, parent_id in ((first["key"], first["id"]), (second["key"].lower(), second["id"]), ("", None)):
        field_of(owner, card, "parent").save(parent=typed)
        assert owner.get("work-items", card)["parent"] == parent_id


def test_a_parent_that_is_refused_says_why_and_stays_typed(owner, office, card):
    grandchild = office.card(parent=office.card(parent=card["id"])["id"])
    elsewhere = owner.add("work-items", team=owner.add("teams", name="Finance")["id"], title="Pay")
    for typed, why in (
        (grandchild["key"], "its own ancestor"),
        (card["key"], "its own ancestor"),
        (elsewhere["key"], "This board has no card"),
        ("nonsense", "This board has no card"),
    ):
        refused = field_of(owner, card, "parent").save(parent=typed)
        assert why in refused.text
        assert form_in(refused, "parent").value("parent") == typed
    assert owner.get("work-items", card)["parent"] is None


def test_saving_a_column_keeps_a_colleagues_rename(owner, colleague, office):
    stale = column_rows(owner, office)[0]
    column_rows(colleague, office)[0].save(name="Backlog")
    stale.save(stage="doing")
    saved = owner.all("columns")[0]
    assert (saved["name"], saved["stage"]) == ("Backlog", "doing")


def test_two_renames_of_a_column_clash_in_its_row(owner, colleague, office):
    stale = column_rows(owner, office)[0]
    column_rows(colleague, office)[0].save(name="Backlog")
    refused = stale.save(name="Later")
    assert "Theirs: <strong>Backlog</strong>" in refused.text
    form_in(refused, "seat").save()
    assert column_names(owner)[0] == "Later"


def test_a_columns_arrow_pressed_in_two_tabs_moves_it_once(owner, office):
    for tab in (column_rows(owner, office)[3], column_rows(owner, office)[3]):
        tab.save(position="2")
    assert column_names(owner) == ["To do", "In progress", "Done", "In review"]


def test_a_script_still_moves_a_column_by_a_step(owner, office):
    owner.submit(f"columns/{owner.all('columns')[0]['id']}/change/", move="later")
    assert column_names(owner) == ["In progress", "To do", "In review", "Done"]


def test_one_renames_a_document_while_another_rewrites_it(owner, colleague, card):
    document = owner.add("documents", work_item=card["id"], title="Spec", body="One")
    path = f"documents/{document['id']}/edit/"
    stale = open_form(owner, path, "body")
    open_form(colleague, path, "body").save(title="Plan")
    stale.save(body="Two")
    (saved,) = owner.all("documents")
    assert (saved["title"], saved["body"], saved["version"]) == ("Plan", "Two", 2)


def test_two_rewrites_of_a_document_clash_and_both_become_versions(owner, card):
    document = owner.add("documents", work_item=card["id"], title="Spec", body="One")
    stale = open_form(owner, f"documents/{document['id']}/edit/", "body")
    owner.change("documents", document, body="Theirs")
    refused = stale.save(body="Mine")
    assert "Theirs: <strong>Theirs</strong>" in refused.text
    form_in(refused, "body").save()
    versions = owner.expect("GET", f"documents/{document['id']}/versions/")["results"]
    assert [version["body"] for version in versions] == ["Mine", "Theirs", "One"]


def test_a_new_document_warns_if_its_title_was_taken_meanwhile(owner, card):
    new = open_form(owner, f"cards/{card['id']}/documents/new/", "body")
    document = owner.add("documents", work_item=card["id"], title="Spec", body="Theirs")
    refused = new.save(title="Spec", body="Mine")
    assert "has saved version 1" in refused.text
    form_in(refused, "body").save()
    assert owner.get("documents", document)["body"] == "Mine"


def test_two_people_change_the_labels_and_each_change_holds(owner, colleague, card):
    owner.change("work-items", card, labels=["bug", "old", "web"])
    ours, theirs = field_of(owner, card, "labels"), field_of(colleague, card, "labels")
    theirs.save(labels="bug, web, billing")
    ours.save(labels="bug, old, urgent")
    assert owner.get("work-items", card)["labels"] == ["bug", "billing", "urgent"]


def test_the_choice_of_an_assignee_words_each_kind_of_seat(owner, propose):
    assert "Elsewhere (outside agent)" in owner.read(f"cards/{propose.card['id']}/")
