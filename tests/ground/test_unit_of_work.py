from contextlib import suppress

import pytest
from django.db import connection, transaction

from teamup.board.models import WorkItem
from teamup.ground.actors import Actor
from teamup.ground.db.unit_of_work import unit_of_work, update_later
from teamup.ground.journal.exports import export_batches
from teamup.ground.journal.verify import verify
from teamup.ground.journal.writer import public_keys, record
from teamup.ground.models import JournalEntry


@pytest.fixture
def card(acme, office):
    office.card()
    with acme.scope():
        yield WorkItem.objects.get()


def test_changes_and_entries_are_written_once_at_the_end(card):
    statements = []

    def note(execute, sql, *rest):
        statements.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note), unit_of_work():
        for title in ("One", "Two", "Three"):
            update_later(card, title=title)
            record(Actor.system(), "work_item.changed", card, title=title)
    writes = [sql.split()[0] for sql in statements if sql.startswith(("INSERT", "UPDATE"))]
    assert sorted(writes) == ["INSERT", "UPDATE", "UPDATE"]
    assert WorkItem.objects.get().title == "Three"


def test_no_query_sees_a_row_without_its_collected_changes(card):
    with unit_of_work():
        update_later(card, title="Changed")
        record(Actor.system(), "work_item.changed", card)
        assert card.team.work_items.filter(title="Changed").exists()
        assert JournalEntry.objects.filter(code="work_item.changed").exists()


def test_a_savepoint_that_rolls_back_drops_its_own_and_keeps_the_rest(card):
    with unit_of_work():
        update_later(card, title="Kept")
        record(Actor.system(), "test.before", card)
        with suppress(ZeroDivisionError), transaction.atomic():
            update_later(card, description="Dropped")
            record(Actor.system(), "test.inside", card)
            raise ZeroDivisionError
        record(Actor.system(), "test.after", card)
    assert list(WorkItem.objects.values_list("title", "description")) == [("Kept", "")]
    codes = JournalEntry.objects.filter(code__startswith="test.").order_by("position")
    assert [entry.code for entry in codes] == ["test.before", "test.after"]
    assert verify("".join(export_batches()).splitlines(), public_keys())
