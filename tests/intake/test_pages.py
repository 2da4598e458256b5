"""The import's preview and the forms of sources, with one person and with two."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.cast import work
from tests.support.files import workbook
from tests.support.pages import form_in, open_form

TABLE = "Ref,Title,Text,Status\nA,Login,Words,Shipped"
# The places of these fields among the preview's `header` controls.
DESCRIPTION = 1
KEY = 2


@pytest.fixture
def colleague(acme):
    return acme.hire("admin")


@pytest.fixture
def upload(owner, office):
    def upload(content, name="ours.csv"):
        file = SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())
        owner.submit(f"teams/{office.team['id']}/import/", file=file)
        return f"imports/{owner.all('imports')[-1]['id']}/"

    return upload


def choose_header(form, place, header, **more):
    headers = form.values["header"]
    headers[place] = header
    return form.save(header=headers, **more)


def titles(owner):
    work()
    return [card["title"] for card in owner.all("work-items")]


def test_the_preview_asks_about_a_second_sheet_and_shows_old_beside_new(owner, upload):
    book = workbook(Web=[["ID", "Title"], [1, "Login"]], Mobile=[["ID", "Title"], [1, "Push"]])
    open_form(owner, upload(book, "Plan.xlsx"), having="header").save(start="")
    work()
    asked = open_form(owner, upload(book, "Plan.xlsx"), having="header").save(sheet="Mobile")
    refused = form_in(asked, having="header").save(start="")
    assert titles(owner) == ["Login"]
    assert "Which source is this file from?" in asked.text
    assert "<del>Login</del> → <ins>Push</ins>" in asked.text
    form_in(refused, having="source").save(source="Plan.xlsx, Mobile", start="")
    assert titles(owner) == ["Login", "Push"]


def test_the_preview_asks_when_a_file_of_the_same_name_has_other_titles(owner, upload, bring):
    bring("ID,Title\n1,Login\n2,Search")
    path = upload("ID,Title\n1,Push\n2,Offline")
    open_form(owner, path, having="header").save(start="")
    assert titles(owner) == ["Login", "Search"]
    open_form(owner, path, having="header").save(source="ours.csv", start="")
    assert titles(owner) == ["Push", "Offline"]


def test_the_preview_asks_even_when_only_one_row_matches(owner, upload, bring):
    bring("ID,Title\n1,Login\n2,Search")
    asked = open_form(owner, upload("ID,Title\n1,Push\n7,Offline"), having="header").save(start="")
    assert "Which source is this file from?" in asked.text
    assert titles(owner) == ["Login", "Search"]


@pytest.mark.parametrize(
    ("header", "shown"),
    [
        ("Title,Description", "2*3*4"),
        ("Summary,Description,Issue key", "2*3*4"),
        ("Title,Body,Assignees", "2<em>3</em>4"),
    ],
    ids=["a spreadsheet", "Jira", "GitHub"],
)
def test_a_description_is_markdown_only_if_its_product_writes_that(owner, bring, header, shown):
    bring(f"{header}\nBoxes,2*3*4")
    assert shown in owner.read(f"cards/{owner.all('work-items')[0]['id']}/")


def test_a_key_column_that_was_chosen_in_the_preview_is_remembered(owner, upload):
    table = f"{TABLE}\nB,Search,Words,Shipped"
    choose_header(open_form(owner, upload(table), having="header"), KEY, "Ref", start="")
    work()
    open_form(owner, upload(table.replace("Login", "Sign in")), having="header").save(start="")
    assert titles(owner) == ["Sign in", "Search"]


def test_two_people_choose_in_one_preview_and_neither_is_undone(owner, colleague, upload):
    path = upload(TABLE)
    mine, theirs, late = (open_form(person, path, having="header") for person in (owner, colleague, owner))
    choose_header(theirs, KEY, "Ref", column="done")
    choose_header(mine, DESCRIPTION, "Text")
    assert "Someone changed this meanwhile" in choose_header(late, KEY, "Text").text
    open_form(owner, path, having="header").save(start="")
    work()
    (card,) = owner.all("work-items")
    assert (card["external_key"], card["description"], card["status"]) == ("A", "Words", "done")


def test_nobody_imports_with_choices_that_they_have_not_seen(owner, colleague, upload):
    path = upload(TABLE)
    mine = open_form(owner, path, having="header")
    choose_header(open_form(colleague, path, having="header"), KEY, "Ref")
    again = mine.save(start="")
    assert titles(owner) == []
    assert "nothing was imported" in again.text
    form_in(again, having="header").save(start="")
    assert titles(owner) == ["Login"]


@pytest.mark.parametrize("pressed", [{"start": ""}, {}])
def test_the_second_person_in_a_preview_is_told_who_started_it(owner, colleague, upload, pressed):
    path = upload(TABLE)
    mine = open_form(owner, path, having="header")
    open_form(colleague, path, having="header").save(start="")
    late = choose_header(mine, KEY, "Ref", **pressed)
    assert late.status_code == 200
    assert "Sample Admin started it" in late.text
    assert titles(owner) == ["Login"]


def test_a_script_posts_only_the_choices_that_it_makes(owner, upload):
    owner.submit(upload(TABLE), field="key", header="Ref", status="Shipped", column="done", start="")
    work()
    assert [(card["external_key"], card["status"]) for card in owner.all("work-items")] == [("A", "done")]


@pytest.mark.parametrize(
    ("collection", "fields", "typed", "stored"),
    [
        ("schedules", {"cron": "0 9 * * 1"}, {"at": "10:30"}, {"cron": "30 10 * * 1"}),
        ("webhooks", {"title_template": "{a}"}, {"title_template": "{b}"}, {"title_template": "{b}"}),
        (
            "mailboxes",
            {"url": "imap://127.0.0.1:1", "username": "help", "password": "secret"},
            {"folder": "Help"},
            {"folder": "Help"},
        ),
    ],
)
def test_a_stale_page_of_a_source_keeps_a_colleagues_change(
    owner, colleague, office, collection, fields, typed, stored
):
    source = owner.add(collection, team=office.team["id"], name="Old", **fields)
    path = f"{collection}/{source['id']}/"
    seat = office.seat()["id"]
    mine, late = (open_form(owner, path, having="name") for _ in range(2))
    open_form(colleague, path, having="name").save(is_enabled=None, seat=seat, **typed)
    mine.save(name="New")
    assert "Someone changed this meanwhile" in late.save(name="Newer").text
    wanted = {"name": "New", "is_enabled": False, "seat": seat, **stored}
    assert owner.get(collection, source).items() >= wanted.items()


def test_a_schedules_day_and_time_are_not_merged_into_one_that_nobody_chose(owner, colleague, office):
    schedule = owner.add("schedules", team=office.team["id"], name="Digest", cron="0 9 * * 1")
    path = f"schedules/{schedule['id']}/"
    mine = open_form(owner, path, having="cron")
    open_form(colleague, path, having="cron").save(repeats="* * 5")
    assert "Every Friday" in mine.save(at="17:00").text
    assert owner.get("schedules", schedule)["cron"] == "0 9 * * 5"
