"""Which card a row stands for, when a board gets more than one file."""

import pytest

from teamup.board.models import WorkItem
from teamup.intake.models import TableImport
from tests.intake.helpers import migrate_earlier_intake
from tests.support.cast import whole_database, work
from tests.support.files import workbook

WEB = "ID,Title\n1,Login\n2,Search"
MOBILE = "ID,Title\n1,Push\n2,Offline"
NEW = ["created", "created"]
SAME = ["unchanged", "unchanged"]


def titles(owner):
    return [card["title"] for card in owner.all("work-items")]


def parents(owner):
    cards = owner.all("work-items")
    names = {card["id"]: card["title"] for card in cards}
    return {card["title"]: names[card["parent"]] for card in cards if card["parent"]}


def preview(owner, staged):
    return owner.expect("GET", f"imports/{staged['id']}/preview/")


def export(owner, query=""):
    return owner.send("GET", f"work-items/export/{query}").getvalue()


def test_another_sheet_with_the_same_keys_overwrites_nothing_until_its_source_is_named(owner, stage, bring):
    sheets = {"Web": WEB, "Mobile": MOBILE}
    book = workbook(**{name: [row.split(",") for row in text.split("\n")] for name, text in sheets.items()})
    bring(book, "Plan.xlsx")
    staged = stage(book, "Plan.xlsx", choices={"sheet": "Mobile"})
    assert owner.refused(400, "POST", f"imports/{staged['id']}/start/")["code"] == "ambiguous"
    shown = preview(owner, staged)
    assert (shown["source"], shown["sources"], len(shown["questions"])) == (None, ["Plan.xlsx, Web"], 1)
    assert shown["changes"]["2"][0].items() >= {"field": "title", "old": "Login", "new": "Push"}.items()

    assert owner.change("imports", staged, source="Mobile")["source"] == "Mobile"
    owner.do("imports", staged, "start")
    work()
    assert titles(owner) == ["Login", "Search", "Push", "Offline"]
    for sheet in sheets:
        assert bring(book, "Plan.xlsx", choices={"sheet": sheet}) == SAME


@pytest.mark.parametrize(
    ("name", "text", "outcomes"),
    [
        ("web.csv", MOBILE, ["updated", "updated"]),
        ("web (1).csv", "ID,Title\n1,Login\n2,Find", ["unchanged", "updated"]),
    ],
)
def test_with_no_source_the_same_name_or_half_of_the_titles_are_enough(bring, name, text, outcomes):
    bring(WEB, "web.csv")
    assert bring(text, name) == outcomes


def test_titles_that_were_changed_on_the_board_raise_no_doubt(owner, bring):
    bring(WEB, "web.csv")
    for card in owner.all("work-items"):
        owner.change("work-items", card, title="Ours")
    assert bring(WEB, "web (1).csv") == SAME


def test_a_named_source_is_believed(owner, bring):
    assert bring(WEB, source="web") == bring(WEB, source="mobile") == NEW
    assert bring(MOBILE, "renamed.csv", source="mobile") == ["updated", "updated"]
    assert bring(WEB) == SAME
    assert titles(owner) == ["Login", "Search", "Push", "Offline"]


def test_a_file_that_fits_two_sources_alike_is_asked_about(owner, stage, bring):
    bring(WEB, source="web")
    bring(WEB, source="mobile")
    assert len(preview(owner, stage(WEB, "other.csv"))["questions"]) == 1


def test_a_file_that_grows_into_another_sources_keys_is_asked_about_once(owner, stage, bring):
    bring(WEB, "web.csv")
    bring("ID,Title\n3,Push", "mobile.csv")
    grown = f"{WEB}\n3,Profile"
    assert "mobile.csv" in preview(owner, stage(grown, "web.csv"))["questions"][0]
    assert bring(grown, "web.csv", source="web.csv") == [*SAME, "created"]
    assert bring(grown, "web.csv") == [*SAME, "unchanged"]


def test_one_file_updates_the_cards_of_two_partial_ones(owner, bring):
    bring(WEB, "epics.csv")
    bring("ID,Title,Parent\n3,Form,1", "stories.csv")
    assert bring("ID,Title,Parent\n1,Login,\n2,Search,\n3,Form,1", "all.csv") == [*SAME, "unchanged"]
    assert parents(owner) == {"Form": "Login"}


def test_a_parent_is_looked_for_in_the_rows_own_source(owner, bring):
    bring(f"{WEB}\n7,Billing", source="web")
    bring(MOBILE, source="mobile")
    bring("ID,Title,Parent\n3,Badge,1\n4,Wallet,7", source="mobile")
    assert parents(owner) == {"Badge": "Push"}


def test_cards_from_before_sources_were_kept_are_still_matched(acme, owner, stage, bring):
    bring(WEB, "web.csv")
    with acme.scope():
        WorkItem.objects.update(external_source="")
        TableImport.objects.update(source="", header=[])
    migrate_earlier_intake()
    assert "Earlier imports" in preview(owner, stage(MOBILE, "mobile.csv"))["questions"][0]
    assert bring(MOBILE, "mobile.csv", source="mobile") == NEW
    assert bring(WEB, "web (1).csv") == SAME
    # A script that begins to name its source keeps its cards.
    assert bring(WEB, "web.csv", source="web") == SAME
    assert bring(WEB, "renamed.csv", source="web") == SAME


def test_our_export_of_two_sources_imports_as_unchanged_and_whole_on_another_board(owner, bring):
    bring("ID,Title,Parent\n1,Login,\n2,Search,1", source="web")
    bring("ID,Title,Parent\n1,Push,\n2,Offline,1", source="mobile")
    exported = export(owner)
    assert bring(exported, "cards.csv") == SAME * 2
    assert parents(owner) == {"Search": "Login", "Offline": "Push"}
    other = owner.add("teams", name="Other")["id"]
    assert bring(exported, "cards.csv", team=other) == NEW * 2
    assert bring(exported, "cards.csv", team=other) == SAME * 2


@pytest.mark.parametrize("name", ["ours.csv", "ours (1).csv"])
def test_a_key_column_that_was_chosen_by_hand_is_remembered(owner, bring, name):
    bring("Ref,Title\nA,Login\nB,Search", choices={"columns": {"key": "Ref"}})
    bring("ID,Title\n7,Between", "other.csv")
    assert bring("Ref,Title\nA,Login\nB,Find", name) == ["unchanged", "updated"]
    assert titles(owner) == ["Login", "Find", "Between"]


def test_a_choice_for_one_file_is_not_forced_on_another(owner, stage, bring):
    bring("Ref,Title,Notes\nA,Login,x", choices={"columns": {"key": "Ref", "description": "", "labels": ""}})
    again = preview(owner, stage("Ref,Title,Notes,Tags\nA,Login,x,y"))["columns"]
    assert (again["description"], again["labels"]) == ("", "Tags")
    assert (
        preview(owner, stage("Issue key,Summary,Ref\nB-1,Dock,A", "jira.csv"))["columns"]["key"]
        == "Issue key"
    )


def test_a_row_with_no_key_finds_a_card_that_was_made_by_hand(owner, office, bring):
    card = office.card(title="Login", description="Ours")
    text = "Title,Description,Priority\nLogin,Theirs,High\nLogin,A second one,"
    assert bring(text) == ["conflict", "created"]
    assert owner.get("work-items", card).items() >= {"description": "Ours", "priority": "high"}.items()
    owner.change("work-items", card, title="Sign in")
    assert bring(text) == ["conflict", "unchanged"]


def test_a_file_that_gains_or_loses_its_keys_doubles_nothing(owner, bring):
    bring("Title,Description\nLogin,First")
    assert bring("ID,Title,Description\n1,Login,Second") == ["updated"]
    assert bring("Title,Description\nLogin,Third", "other.csv") == ["conflict"]
    assert [card["external_key"] for card in owner.all("work-items")] == ["1"]


@pytest.mark.parametrize(
    "text", ["ID,Title\nZebedee-1,Refund Zebedee\n2,Search", "Title\nRefund Zebedee\nSearch", "our export"]
)
def test_an_erased_card_is_left_out_and_the_report_says_why(owner, office, bring, text):
    if text == "our export":
        office.card(title="Refund Zebedee")
        office.card(title="Search")
        text = export(owner)
    bring(text)
    card = owner.change("work-items", owner.all("work-items")[0], title="Renamed")
    owner.do("work-items", card, "erase")
    assert bring(text, "again.csv") == ["skipped", "unchanged"]
    assert "Its card was erased here" in owner.read(f"imports/{owner.all('imports')[-1]['id']}/")
    assert titles(owner) == ["Search"]
    assert "Zebedee" not in whole_database()


def test_an_erased_key_is_free_in_another_source_and_is_nobodys_parent(owner, bring):
    bring(WEB, source="web")
    owner.do("work-items", owner.all("work-items")[0], "erase")
    assert bring(MOBILE, source="mobile") == NEW
    assert bring("ID,Title,Parent\n1,Login,\n3,Form,1", source="web") == ["skipped", "created"]
    assert parents(owner) == {}
