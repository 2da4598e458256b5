"""A reply that was paid for survives a transaction that fails, wherever in the step that happens."""

from contextlib import contextmanager
from decimal import Decimal
from itertools import count

import pytest
from django.db import OperationalError, connection, transaction

from tests.support.cast import work
from tests.support.model import call

pytestmark = pytest.mark.usefixtures("committed")
DEADLOCK = "DO $$ BEGIN RAISE deadlock_detected; END $$"
LOST_CONNECTION = "SELECT pg_terminate_backend(pg_backend_pid())"


class Listener:
    """A plugin that reads the database, and so has a savepoint of its own."""

    def on_event(self, run, event):
        run.conversation.items.count()


class LineCutter:
    """A plugin that makes one commit look as it does when the connection is lost before the server's answer."""

    # The kind of item that the model's reply adds in that transaction.
    cuts_after = None

    def on_event(self, run, event):
        if run.steps and event.kind == LineCutter.cuts_after:
            LineCutter.cuts_after = None
            transaction.on_commit(self.cut)

    def cut(self):
        raise OperationalError("server closed the connection unexpectedly")


@contextmanager
def failure_after_reply(model, number, fault):
    """Fails the statement of this number, counted from the model's next reply to the end of its step.

    It gives a list, which holds that statement if the step had so many.
    """
    failed = []
    requests_before = len(model.requests)
    numbers = count()

    def execute(run, sql, parameters, many, context):
        has_reply = len(model.requests) == requests_before + 1
        # The check of the next call's address comes after the step.
        if has_reply and "teamup_egressallowance" not in sql and next(numbers) == number:
            failed.append(sql)
            if connection.vendor == "postgresql":
                # By the server, which then refuses the rest of the transaction.
                return run(fault, None, False, context)
            raise OperationalError("database is locked")
        return run(sql, parameters, many, context)

    with connection.execute_wrapper(execute):
        yield failed


@pytest.mark.parametrize(
    ("fault", "plugins"),
    [(DEADLOCK, []), (DEADLOCK, [f"{__name__}.Listener"]), (LOST_CONNECTION, [f"{__name__}.Listener"])],
    ids=["a deadlock", "a deadlock, with a plugin", "a lost connection, with a plugin"],
)
def test_the_model_is_asked_once_and_charged_once_whichever_statement_fails(
    owner, office, model, settings, fault, plugins
):
    if fault == LOST_CONNECTION and connection.vendor != "postgresql":
        pytest.skip("Applies to PostgreSQL only.")
    settings.TEAMUP_RUN_PLUGINS = plugins
    budget = owner.add("budgets", unit="tokens", limit=10**9)
    seat = office.seat(autonomy="autonomous")
    for number in count():
        card = office.card(seat)
        model.requests.clear()
        model.will(call("comment", body="Hello", work_item=card["key"]), "That is all.")
        with failure_after_reply(model, number, fault) as failed:
            work()
        outcome = (owner.run_of(card)["status"], len(model.requests), office.comments(card))
        assert outcome == ("completed", 2, ["Hello"]), failed
        if not failed:
            break

    runs = number + 1
    assert runs > 10
    assert len(owner.all("charges")) == 2 * runs
    assert Decimal(owner.get("budgets", budget)["spent"]) == 240 * runs


@pytest.mark.parametrize("lost_after", ["call", "message"], ids=["a step that goes on", "the last step"])
def test_a_commit_that_went_through_unheard_is_not_made_again(
    owner, office, model, give, settings, lost_after
):
    settings.TEAMUP_RUN_PLUGINS = [f"{__name__}.LineCutter"]
    LineCutter.cuts_after = lost_after
    card = give(call("comment", body="Hello"), "That is all.", autonomy="autonomous")
    assert LineCutter.cuts_after is None
    outcome = (owner.run_of(card)["status"], len(model.requests), office.comments(card))
    assert outcome == ("completed", 2, ["Hello"])
    assert [charge["input_tokens"] for charge in owner.all("charges")] == [100, 100]
