"""Queries that run from SQL written once must give what Django's own give."""

from datetime import date

import pytest
from django.db import connection, connections, transaction
from django.db.models import Q
from django.db.utils import ConnectionHandler
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from teamup.board.models import Comment, Priority, WorkItem
from teamup.ground.models import Organization, User
from teamup.ground.tenancy import ScopeError, operator_scope
from teamup.members.models import Membership
from teamup.teams.models import Seat, Team
from tests.support.api import Office
from tests.support.cast import Company


def ordinary(rows):
    assert rows.query is not None
    assert rows.recipe is None
    return rows


def plain(rows):
    return [
        (
            vars(row) | {"_state": None},
            {name: one and one.pk for name, one in row._state.fields_cache.items()},
        )
        if isinstance(row, WorkItem)
        else row
        for row in rows
    ]


def test_any_chain_of_calls_gives_what_django_gives(acme, office, model):
    seat = office.seat()
    top = office.card(title="a'%s", priority="high", labels=["x"], due_on="2027-01-02")
    office.say(office.card(seat, "b", parent=top["id"]), "Hello")
    office.card(title="b", parent=top["id"], priority="low")
    Office(Company("globex").owner, model).card(title="b")
    with acme.scope():
        cards = list(WorkItem.objects.order_by("pk"))
    terms = st.sampled_from(
        [
            *(
                ("title", "b"),
                ("title", "a'%s"),
                ("number__gt", 1),
                ("number", "2"),
                ("number__in", [3, 1, 3]),
                ("number__in", []),
            ),
            *(
                ("parent", cards[0]),
                ("parent", None),
                ("parent_id", top["id"]),
                ("parent__title", "a'%s"),
                ("pk__in", {one.pk for one in cards[1:]}),
            ),
            *(
                ("seat__isnull", False),
                ("seat__name", "Writer"),
                ("children__title", "b"),
                ("comments__body", "Hello"),
                ("has_outside_text", False),
            ),
            *(
                ("priority", Priority.HIGH),
                ("priority", ""),
                ("priority__in", (Priority.LOW, "")),
                ("created_at__lte", cards[1].created_at),
            ),
            *(
                ("pk__in", "commented"),
                ("title__contains", "%"),
                ("title__contains", "_"),
                ("title__startswith", "a"),
                ("due_on", date(2027, 1, 2)),
                ("parent__in", [None, cards[0].pk]),
            ),
        ]
    )
    conditions = st.recursive(
        terms, lambda inner: st.tuples(st.sampled_from("&|~"), inner, inner), max_leaves=3
    )
    calls = st.one_of(
        st.tuples(st.sampled_from(["filter", "exclude"]), conditions),
        st.sampled_from(
            [("select_related", "seat__team"), ("select_related", "parent"), ("defer", "description")]
        ),
    )
    endings = st.sampled_from(
        [
            lambda rows: plain(rows.order_by("-number")),
            lambda rows: plain(rows.order_by("title", "pk")[:2]),
            lambda rows: plain(filter(None, [rows.first()])),
            lambda rows: sorted(rows.values_list("number", "labels", "due_on", "seat__name", "created_at")),
            lambda rows: sorted(rows.values_list("pk", flat=True)),
            lambda rows: rows.exists(),
            lambda rows: (
                rows.update(title="c", labels=["y"], parent=None),
                plain(ordinary(WorkItem.objects.order_by("pk"))),
            ),
        ]
    )
    prepared_count = 0

    def as_q(condition):
        if len(condition) == 2:
            name, value = condition
            return Q(
                **{
                    name: Comment.objects.filter(body="Hello").values("work_item")
                    if value == "commented"
                    else value
                }
            )
        left, right = map(as_q, condition[1:])
        return {"&": left & right, "|": left | right, "~": ~left}[condition[0]]

    @settings(derandomize=True, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck))
    @given(st.lists(calls, max_size=3), endings, st.booleans())
    def compare(chain, ending, is_operator):
        nonlocal prepared_count
        results = []
        for rows in (ordinary(WorkItem.objects.all()), WorkItem.objects.all()):
            with operator_scope() if is_operator else acme.scope(), transaction.atomic():
                for method, argument in chain:
                    rows = getattr(rows, method)(argument if isinstance(argument, str) else as_q(argument))
                prepared_count += rows.recipe is not None
                results.append(ending(rows))
                transaction.set_rollback(True)
        assert results[0] == results[1]

    compare()
    assert prepared_count > 150


def test_one_statement_serves_each_tenant_its_own_rows_and_none_without_one(acme, office, model):
    globex = Company("globex")
    office.card(title="Ours")
    Office(globex.owner, model).card(title="Theirs")
    titles = WorkItem.objects.filter(number=1).values_list("title", flat=True)
    for company, title in ((acme, "Ours"), (globex, "Theirs"), (acme, "Ours")):
        with company.scope():
            assert list(titles.all()) == [title]
    with pytest.raises(ScopeError):
        list(titles.all())


def test_no_kept_plan_reads_a_whole_organization_to_find_a_row_or_a_page(postgresql, acme, office):
    card = office.card()
    with acme.scope(), connection.cursor() as cursor:
        for _ in range(3):
            assert WorkItem.objects.values_list("title", "number").get(pk=card["id"])
            assert list(WorkItem.objects.order_by("position").values_list("title", "number")[:25])
        cursor.execute(
            "SELECT name, statement FROM pg_prepared_statements WHERE statement ~ '^SELECT \\S+title\" AS \\S+ \\S+number'"
        )
        ((name, statement),) = cursor.fetchall()
        assert "LIMIT 25" not in statement
        cursor.execute("SET enable_seqscan = off")
        cursor.execute(f"EXPLAIN EXECUTE {name}(%s, %s)", [card["id"], card["id"]])
        plan = str(cursor.fetchall())
        cursor.execute("RESET enable_seqscan")
    assert "teamup_workitem_pkey" in plan
    assert "workitem_organization_id" not in plan


@pytest.fixture
def copy_of_teams(acme, tmp_path):
    """A second database, under the alias "copy", with the organization and none of its teams."""
    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": tmp_path / "copy.sqlite3"}
    connections["copy"] = ConnectionHandler({"default": {}, "copy": sqlite})["copy"]
    with connections["copy"].schema_editor() as editor:
        for model in (Organization, User, Membership, Team, Seat):
            editor.create_model(model)
    Organization.objects.get().save(using="copy")
    yield
    connections["copy"].close()
    del connections["copy"]


def test_a_query_runs_on_the_database_that_it_names(acme, office, copy_of_teams):
    with acme.scope():
        copied = Team.objects.using("copy")
        assert not copied.exists()
        organization = Organization.objects.using("copy").get()
        team = copied.create(organization=organization, name="Copied", key="COP")
        Seat.objects.db_manager("copy").create(organization=organization, team=team, name="Lead", slug="lead")
        assert copied.update(description="Only here") == 1

        assert list(copied.values_list("name", "description")) == [("Copied", "Only here")]
        assert Seat.objects.using("copy").get().team.name == "Copied"
        assert [seat.name for seat in copied.get().seats.all()] == ["Lead"]
        assert list(Team.objects.values_list("name", "description")) == [("Product", "")]
