"""Searching and filtering a board, and the marks on its cards."""

from datetime import UTC, datetime

import pytest
import time_machine
from django.test import Client

from teamup.board.models import WorkItem
from teamup.ground.models import User
from tests.support.cast import PASSWORD


def titles(owner, **filters):
    return [card["title"] for card in owner.all("work-items", **filters)]


@pytest.mark.parametrize(
    ("zone", "hour", "overdue"),
    [("America/Los_Angeles", 2, ["Second"]), ("Pacific/Auckland", 20, ["Second", "Third", "Fourth"])],
)
def test_overdue_is_by_the_organizations_date(acme, owner, office, zone, hour, overdue):
    owner.expect("PATCH", "organization/profile/", {"time_zone": zone})
    for day, title in ((2, "Second"), (3, "Third"), (4, "Fourth"), (5, "Fifth")):
        office.card(title=title, due_on=f"2020-03-0{day}")
    board = f"teams/{office.team['id']}/board/"
    with time_machine.travel(datetime(2020, 3, 4, hour, tzinfo=UTC)):
        assert titles(owner, due="overdue") == overdue
        assert [card.title for card in owner.open(f"{board}?due=overdue").context["cards"]] == overdue
        assert owner.read(board).count('title="Overdue"') == len(overdue)


def test_a_card_shows_its_due_year_and_accounts_for_every_label(acme, owner, office):
    card = office.card(due_on="2031-03-04", labels=["one", "two", "three", "fourth", "fifth"])
    on_board = owner.read(f"teams/{office.team['id']}/board/")
    to_a_viewer = acme.hire("viewer").read(f"cards/{card['id']}/")
    for page in (on_board, to_a_viewer):
        assert all(shown in page for shown in ("4 Mar 2031", ">fourth<", ">fifth<"))
    assert 'title="fourth, fifth">+2<' in owner.read(f"teams/{office.team['id']}/list/")


@pytest.mark.parametrize(
    ("written", "asked"), [("Überweisung", "überWEISUNG"), ("возврат", "ВОЗВРАТ"), ("οδός", "ΟΔΌΣ")]
)
def test_search_and_labels_ignore_the_case_of_any_letter(owner, office, written, asked):
    office.card(title=f"A {written}", labels=[written])
    office.card(title="Other")
    assert titles(owner, q=asked) == titles(owner, label=asked) == [f"A {written}"]


def test_the_operators_search_ignores_the_case_of_any_letter(owner, office):
    owner.add("memories", team=office.team["id"], text="Éclairs are refunded.")
    operator = Client()
    operator.force_login(User.objects.create_superuser("operator@host.example", PASSWORD))
    assert operator.get("/admin/teamup/memory/?q=éclairs").context["cl"].result_count == 1


@pytest.mark.parametrize("sign", "%_*?[]\\^-")
def test_a_sign_in_a_search_stands_for_itself(owner, office, sign):
    office.card(title=f"é{sign}b")
    office.card(title="éxb")
    assert titles(owner, q=f"É{sign}B") == [f"é{sign}b"]


def test_every_lookup_that_ignores_case_does_so_for_any_letter(acme, office):
    office.card(title="Élan à 5%")
    with acme.scope():
        for lookup in ("iexact", "icontains", "istartswith", "iendswith"):
            for value, count in (("ÉLAN À 5%", 1), ("ELAN A 5%", 0)):
                assert WorkItem.objects.filter(**{f"title__{lookup}": value}).count() == count, (
                    lookup,
                    value,
                )


def test_a_very_long_search_finds_nothing(owner, office):
    office.card()
    assert titles(owner, q="é" * 4000 + "x" * 20_000, label="x" * 20_000) == []
