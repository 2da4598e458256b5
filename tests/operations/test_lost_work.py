"""Work whose job is gone gets a new one, and a job whose work is done goes."""

import logging

import pytest
from django.db import OperationalError, connection

from teamup.ground.db import full_disk
from teamup.ground.jobs.registry import lost_work_finders
from teamup.ground.jobs.runner import run_job
from teamup.ground.logs import OutageRepeats
from teamup.ground.models import Job, JournalEntry, Organization
from teamup.ground.tenancy import operator_scope
from tests.support.cast import Company, work
from tests.support.model import call
from tests.support.receiver import CRM


def sweep():
    with operator_scope():
        for find in lost_work_finders:
            find()


def lose_jobs():
    assert Job.objects.exclude(kind="inbox.follow").delete()[0]


def test_a_run_and_its_effect_go_on_after_losing_each_job(owner, office, model, crm, receiver):
    model.will(call("crm__send", text="Hello"))
    card = office.card(office.seat(actions=CRM))
    lose_jobs()
    sweep()
    sweep()
    assert Job.objects.count() == 1
    work()
    owner.approve(owner.held()[0])
    lose_jobs()
    sweep()
    work()
    assert (owner.run_of(card)["status"], len(receiver.received)) == ("completed", 1)


def test_a_parent_that_missed_its_wake_up_goes_on(owner, office, model):
    helper = office.seat("Helper", autonomy="autonomous")
    model.will(call("delegate", agent=helper["slug"], task="Help"))
    card = office.card(office.seat(autonomy="autonomous", delegates=[helper["id"]]))
    while (job := Job.objects.filter(kind="runs.advance").first()) is not None:
        run_job(job.pk)
    lose_jobs()
    sweep()
    work()
    assert {run["status"] for run in owner.all("runs", work_item=card["id"])} == {"completed"}


def test_the_sweep_leaves_healthy_work_alone(owner, office, model, give):
    give(call("comment", body="Held"))
    office.card(office.seat("Queued"))
    before = set(Job.objects.values_list("pk", flat=True))
    sweep()
    assert set(Job.objects.values_list("pk", flat=True)) == before


def test_a_decided_proposals_reminder_goes_and_returns_with_an_undo(owner, crm, give):
    owner.policy(undo_seconds=30)
    give(call("crm__send", text="Hello"), actions=CRM)
    reminders = Job.objects.filter(kind="inbox.follow")
    assert reminders.count() == 1
    (proposal,) = owner.held()
    owner.approve(proposal)
    assert reminders.count() == 0
    owner.do("proposals", proposal, "undo")
    assert reminders.count() == 1


@pytest.mark.parametrize("table", ["assembler_run", "teamup_journalentry", "teamup_team"])
def test_a_deletion_that_is_cut_short_is_finished_by_a_job(committed, owner, give, table):
    neighbour = Company("globex")
    give(call("comment", body="Held"))

    def cut_short(execute, sql, *rest):
        if sql.startswith(f'DELETE FROM "{table}"'):
            raise KeyboardInterrupt
        return execute(sql, *rest)

    with connection.execute_wrapper(cut_short), pytest.raises(KeyboardInterrupt):
        owner.send("POST", "organization/delete/", {"slug": "acme"})
    assert owner.send("GET", "teams/").status_code in (401, 403)
    work()
    assert list(Organization.objects.all()) == [neighbour.organization]
    with operator_scope():
        assert JournalEntry.objects.filter(code="organization.deleted").count() == 1
        assert set(JournalEntry.objects.values_list("organization", flat=True)) == {
            None,
            neighbour.organization.pk,
        }


def test_a_full_disk_is_named(committed, owner, office, errors_logged, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("Applies to SQLite only.")
    monkeypatch.setattr(full_disk, "_noticed_at", float("-inf"))
    owner.http.raise_request_exception = False
    card = office.card()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        # SQLite raises it to the pages that it has.
        cursor.execute("PRAGMA max_page_count = 1")
        try:
            refusal = owner.refused(503, "POST", "comments/", {"work_item": card["id"], "body": "x" * 90_000})
        finally:
            cursor.execute("PRAGMA max_page_count = 1000000000")
    errors_logged.clear()
    assert refusal["code"] == "disk_full"
    assert owner.http.get("/readyz").text == "the database's disk is full\n"
    assert "disk is full" in owner.read("runs/")


def test_an_outage_gets_one_line_a_minute():
    repeats = OutageRepeats()
    lines = []
    for second in range(100, 200):
        error = OperationalError("database or disk is full")
        record = logging.makeLogRecord(
            {"msg": "It failed.", "exc_info": (type(error), error, None), "created": second}
        )
        if repeats.filter(record):
            lines.append(record.getMessage())
    assert lines == [
        "It failed. The database said: database or disk is full",
        "It failed. The database said: database or disk is full (59 more times since this was last logged)",
    ]
